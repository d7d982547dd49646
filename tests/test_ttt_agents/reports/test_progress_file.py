from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ttt_agents.reports.progress_file import is_certified, read_progress
from ttt_envs import InputError


def read(text, encoding="utf-8"):
    Path("progress.csv").write_bytes(text.encode(encoding))
    return read_progress(Path("progress.csv"))


@pytest.mark.parametrize(
    "text",
    [
        "sep=;\nmoves;exploitability\n0;1\n12000;0\n",
        "moves,exploitability,optimal_move_rate,loss\n0,1,nan,\n500,,,0.3\n12000,0,None,\n",
        "\nMy moves and exploitability, second try\nmoves,exploitability\n0,1\n12000,0\n",
        'moves,exploitability,certified\n0,1,no\n"12,000",0,yes\n',
        "moves;exploitability;certified\r\n0;1,0;FALSCH\r\n6.000;0,5;FALSCH\r\n12.000;0,0;WAHR\r\n",
        "Moves\tExploitability\tOptimal move rate\n0\t1\t45%\n12\N{NARROW NO-BREAK SPACE}000\t0\t100 %\n\t\t\n",
        "# columns: moves, exploitability\nmoves,exploitability\n0,1\n# resumed\nmoves,exploitability\n1.2E+04,0\n",
        "# moves exploitability\n0.000000e+00 1.0\n1.200000e+04 0.0\n".replace("0.000000e+00", "0"),
        ",moves,exploitability\n1,12000.0,0.0\n0,0.0,1.0\n",
        "moves,exploitability\n0.000,1.000\n12000.000,0.000\n",
        "moves,exploitability,certified\n0,tensor(1.),\n12000,np.float64(-1e-17),\n12000,,True\n",
        "moves,exploitability,exact/exploitability,steps,time/total_timesteps\n0,1,1,0,0\n12000,0,0,6000,6000\n",
        "| moves | exploitability |\n| --- | --- |\n| 0 | 1 |\n| 12'000 | 0 |\n",
    ],
)
def test_ordinary_files_are_certified_at_12000_moves(text):
    progress = read(text)
    assert [point["moves"] for point in progress.points if is_certified(point)] == [12_000]
    assert (progress.points[0]["moves"], progress.points[0]["exploitability"], progress.remarks) == (0, 1, [])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1,0\n1000,0.75,0.5\n", "line 3: certified must be yes or no"),
        ("0,1,0\n1000,0.75,1\n", "line 3: the row says certified"),
        ("0,1,0,0\n", "line 2: the row has 4 cells"),
        ("0,1.0\n1,000,0\n", "line 3: exploitability must be a number, not '000'"),
        ("0,1.0\n1,500,0\n", "line 3: exploitability cannot be '500'"),
        ("0,1.0,0\n1000,0.", "cut off in line 3"),
        ("0,0.5,0\n480.000,0,1\n", "line 3: moves is '480.000', which is ambiguous"),
        ("10,1,0\n10,0,1\n", "line 3: line 2 has the same moves"),
        (",0,1\n", "line 2: moves is empty"),
        ("10,-1,0\n", "line 2: exploitability cannot be"),
        ("0.5,1,0\n", "line 2: moves is a count"),
        ('0,1,"no\n5,0,yes\n', "a quote"),
    ],
)
def test_doubt_and_contradiction_name_the_line(rows, message):
    with pytest.raises(InputError, match=message):
        read(f"moves,exploitability,certified\n{rows}")


def test_what_is_left_out_or_may_be_cut_off_gets_a_warning():
    assert "may be cut off" in read("moves,exploitability\n0,1\n1000,0").remarks[0]
    assert "line 3: 'Total 1' is not a row of figures" in read("moves,exploitability\n0,1\nTotal,1\n").remarks[0]


CHECKS = st.lists(
    st.tuples(
        st.integers(0, 3000) | st.integers(0, 2000).map(lambda count: 1000 * count),
        st.sampled_from([0, 0.5, 1, 0.125, 1.375]),
        st.integers(0, 10**7).map(lambda count: count / 1000),
    ),
    min_size=1,
    max_size=4,
    unique_by=lambda check: check[0],
)


@pytest.mark.slow
@settings(max_examples=1500)
@given(
    CHECKS,
    st.sampled_from(",;\t"),
    st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\xa0"), (".", "'")]),
    st.sampled_from(["", "Run 2\n\n", "# seed 1\n"]),
    st.booleans(),
    st.sampled_from(["utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from([("1", "0"), ("VRAI", "FAUX"), ("yes", "no")]),
    st.integers(0, 6),
)
def test_the_right_numbers_or_a_refusal(checks, delimiter, marks, title, quotes, encoding, flags, cut):
    def written(number):
        text = f"{number:,}".translate(str.maketrans({".": marks[0], ",": marks[1]}))
        return f'"{text}"' if quotes and delimiter in text else text

    if delimiter in marks and not quotes:
        # An unquoted separator adds a cell and a cut removes one, and no reader could detect both at once.
        cut = 0
    rows = [["moves", "seconds", "certified", "exploitability"]]
    rows += [[written(moves), written(seconds), flags[gap > 0], written(gap)] for moves, gap, seconds in checks]
    text = title + "".join(f"{delimiter.join(row)}\r\n" for row in rows)
    is_plain = marks == (".", "") and delimiter == "," and not cut
    try:
        progress = read(text[: len(text) - cut], encoding)
    except InputError as refusal:
        assert "line" in str(refusal)
        assert not is_plain
        return
    expected = [
        {"moves": moves, "seconds": seconds, "certified": not gap, "exploitability": gap}
        for moves, gap, seconds in sorted(checks)
    ]
    # The cut has taken digits from the exploitability, which no reader can detect. So leave that column out of the
    # comparison; the column `certified` must still be right.
    if cut > 2:
        for point in (*expected, *progress.points):
            point.pop("exploitability", None)
    assert progress.points == expected


@pytest.mark.parametrize("error", ["#DIV/0!", "#WERT!", "#NAME?", "#¡VALOR!", "####"])
def test_a_spreadsheets_error_in_the_first_column_is_no_comment(error):
    with pytest.raises(InputError, match="line 3: exploitability must be a number"):
        read(f"exploitability,moves\n1,0\n{error},10\n")
    assert [point["moves"] for point in read(f"loss,moves,exploitability\n#5,5,1\n{error},10,0\n").points] == [10]
