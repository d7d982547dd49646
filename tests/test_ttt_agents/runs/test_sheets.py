import csv
import io

import pytest

from ttt_agents.storage.sheets import csv_text


@pytest.mark.parametrize("delimiter", ",;")
@pytest.mark.parametrize("text", ["=1+1", " @SUM(A1)", "\t-1+2", "a;=1+1", 'a; "+1', "a\n=1+1", "a;b;-c"])
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(text, delimiter):
    sheet = csv_text([{"name": "x", text: text}], ["name", text])
    cells = [cell for row in csv.reader(io.StringIO(sheet, newline=""), delimiter=delimiter) for cell in row]
    assert not any(cell.strip(' \t"').startswith(tuple("=+-@")) for cell in cells)


def test_numbers_and_plain_text_are_unchanged():
    assert csv_text([{"a": -0.5, "b": "x=1; y-2", "c": True}], "abcd", with_header=False) == "-0.5,x=1; y-2,1,\r\n"
