from pathlib import Path

import pytest
from helpers import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st

from ttt_agents.settings.raw import RawConfig, parse_overrides
from ttt_agents.sweeps.grid import expand
from ttt_agents.training.config_reader import read_config
from ttt_envs.errors import InputError

CLEAN = "variant: misere\nsteps: 100000\nppo:\n  learning_rate: 0.0003\n"


def read(content, *assignments):
    Path("mine.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_config(RawConfig.of("mine.yaml"), parse_overrides(assignments))


@pytest.mark.parametrize(
    "content",
    [
        *(
            CLEAN.replace("misere", "Misère").encode(code)
            for code in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")
        ),
        f"\ufeff{CLEAN}".encode("utf-16-be"),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "  \n\n")),
        *(CLEAN.replace("100000", steps) for steps in ("1e5", "100_000", "1.0E+5", "'100000'", "0100000")),
        CLEAN.replace("0.0003", "3e-4"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        CLEAN.replace("misere", "MISERE"),
        f"---\n{CLEAN}...\n",
        '{"variant": "misere", "steps": 1e5, "ppo": {"learning_rate": 3e-4}}',
        "variant: misere\nsteps: 100000\ndqn: &net {learning_rate: 3e-4}\nppo: {<<: *net}\n",
    ],
)
def test_files_as_people_save_them_equal_the_clean_one(content):
    assert read(content).resolved() == read(CLEAN).resolved()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
def test_the_shortest_files_are_not_taken_for_another_encoding(encoding):
    for label in ("é", "½", "5 €", "ÉTÉ", "µ=0.1", "“best”", "coding=cp1252 é"):
        for ending in ("", "\n", "\r\nseed: 1\r\n"):
            assert read(f"label: {label}{ending}".encode(encoding)).label == label


def test_values_arrive_and_the_resolved_config_reads_back():
    config = read(CLEAN.replace("misere", "reverse-misere") + "label: 'no: #1 é'\n")
    assert (config.variant, config.steps, config.ppo.learning_rate) == ("notakto", 100_000, 3e-4)
    assert read(config.to_yaml()) == config


@pytest.mark.parametrize("label", ["1.10", "007", "1e3", "no", "True", "2024-01-31", "1:30", "=", "0x_"])
def test_text_that_looks_like_something_else_keeps_its_spelling(label):
    config = read(f"label: {label}")
    assert config.label == read(config.to_yaml()).label == read(CLEAN, f"label={label}").label == label


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 1\nseed: 2\n", "line 2: the key 'seed' was already given on line 1"),
        ("ppo:\n\tentropy: 1\n", "line 2: tabs"),
        ("seed: 1\nvarient: misere\n", "line 2: Unknown key 'varient'. Did you mean 'variant'"),
        ("ppo:\n  entrpy: 1\n", "line 2: ppo: Unknown key 'entrpy'. Did you mean 'entropy'"),
        ("```yaml\nseed: 1\n```\n", "line 1: backticks"),
        ("variant:\n", "line 1: variant: The value is missing"),
        ("variant: miser\n", "Did you mean 'misere'"),
        ("seat: third\n", "first, second, random"),
        ("opponents: [papr]\n", "Did you mean 'paper'"),
        ("opponents: []\n", "opponents"),
        ("opponents:\n- {name: self, noise: 2}\n", "line 2: opponents.0.noise"),
        ("cols: 4\nopponents: paper\n", "use 'perfect'"),
        ("rows: 5\ncols: 4\n", "The limit is 16"),
        ("steps: 1.5\n", "steps: '1.5' is not a whole number"),
        ("steps: 1e999999999\n", "steps"),
        ("exploring_starts: .nan\n", "exploring_starts"),
        ("games: 1e9\n", "games: .*262144"),
        ("format: 2\n", "format 2, but this release reads up to 1"),
        ("seed: !!python/object/apply:os.getpid []\n", "line 1: the tag"),
        ("", "holds no settings"),
        ("- a\n", "holds no settings"),
        ("seed: 1\n---\nseed: 2\n", "second document"),
        ("label: &loop [*loop]\n", "alias"),
        (b"\x89PNG\r\n\x1a\n\x00\x00", "not plain text"),
        (b"label: \x81\n", "Save it as UTF-8"),
        pytest.param("#" * 300_000, "256 KiB", id="size"),
        pytest.param("label: " + "[" * 100_000, "20 levels", id="nesting"),
        pytest.param(BOMB, "20,000 values", id="aliases"),
        pytest.param(BOMB.replace("[*", "{<<: [*").replace("]\n", "]}\n").replace("x]}", "x]"), "20,000", id="merges"),
        pytest.param("label: [" + "1," * 100_000, "20,000 values", id="values"),
        ("dqn: &net {}\nppo: {<<: *net, epochs: 1, epochs: 2}", "line 2: the key 'epochs' was already given"),
    ],
)
def test_faults_are_refused_with_the_file_and_the_place(content, message):
    with pytest.raises(InputError, match=f"^mine.yaml.*{message}"):
        read(content)


def test_set_overrides_any_setting():
    config = read(CLEAN, "ppo.hidden=[8, 8]", "steps=2e3", "opponents.0.noise=0.5", "symmetries=false")
    assert (config.ppo.hidden, config.ppo.learning_rate, config.steps) == ([8, 8], 3e-4, 2000)
    assert (config.opponents[0].noise, config.symmetries) == (0.5, False)


@pytest.mark.parametrize("assignment", ["steps", "stps=1", "steps=-1", "steps.x=1", "opponents.9.noise=0", "label=[a"])
def test_a_bad_override_is_named(assignment):
    with pytest.raises(InputError, match=r"^--set"):
        read(CLEAN, assignment)


KEYS = st.sampled_from(["variant", "rows", "algo", "seed", "opponents", "name", "ppo", "hidden", "format", "label"])
VALUES = st.recursive(
    st.sampled_from([None, True, -1, 3, 1e30, "", "self", "dqn", "\0", "x" * 999]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=300)
@given(st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_settings_are_refused_clearly_or_survive_storing(data):
    try:
        config = read_config(RawConfig.of(data))
    except InputError as error:
        assert str(error).startswith("The config")
        assert len(str(error).splitlines()) <= 2
    else:
        assert read(config.to_yaml()).resolved() == config.resolved()


@pytest.mark.parametrize("path", sorted((ROOT / "configs").rglob("*.yaml")), ids=lambda path: path.stem)
def test_every_shipped_config_is_valid_and_says_what_it_is_for(path):
    assert path.read_text(encoding="utf-8").startswith("# ")
    assert expand(RawConfig.of(path)) if path.parent.name == "sweeps" else read_config(RawConfig.of(path))


@pytest.mark.parametrize("variant", ["normal", "misere", "notakto"])
def test_each_variants_config_spells_out_the_defaults(variant):
    assert read_config(RawConfig.of(ROOT / "configs" / f"{variant}.yaml")) == read_config(
        RawConfig.of({"variant": variant})
    )


def test_set_takes_a_bare_opponent_and_a_hash_in_a_label():
    config = read(CLEAN, "opponents.0=random", "opponents.0.weight=2", "label=lr #2")
    assert (config.opponents[0].name, config.opponents[0].weight, config.label) == ("random", 2, "lr #2")


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("n_envs: 8\ntotal_timesteps: 1e4\nseat: both", "games: 8\nsteps: 10000\nseat: random"),
        (
            "ppo: {ent_coef: 0.1, n_steps: 4, n_epochs: 2, net_arch: [8]}",
            "ppo: {entropy: 0.1, rollout_steps: 4, epochs: 2, hidden: [8]}",
        ),
        (
            "ppo: {policy_kwargs: {net_arch: {pi: [8], vf: [4]}, activation_fn: nn.Tanh}}",
            "ppo: {hidden: [8], value_hidden: [4], activation: tanh}",
        ),
        (
            "algo: dqn\nsteps: 1e4\ndqn: {exploration_fraction: 0.1, target_update_interval: 5}",
            "algo: dqn\nsteps: 1e4\ndqn: {exploration_steps: 1000, target_update_steps: 5}",
        ),
    ],
)
def test_sb3s_names_are_accepted_beside_ours(theirs, ours):
    assert read(theirs).resolved() == read(ours).resolved()


def test_either_name_overrides_the_other_but_a_file_may_not_give_both():
    assert read("ppo: {entropy: 0.1}", "ppo.ent_coef=0.2").ppo.entropy == 0.2
    assert read("ppo: {ent_coef: 0.1}", "ppo={net_arch: {pi: [3]}, entropy: 0.3}").ppo.entropy == 0.3
    with pytest.raises(InputError, match=r"line 3: ppo\.ent_coef is another name for ppo\.entropy"):
        read("ppo:\n  entropy: 0.1\n  ent_coef: 0.2")


@pytest.mark.parametrize("name", ["configs/ladder/3x4-misere.yaml", "ladder/3x4-misere"])
def test_shipped_configs_open_by_name_unless_the_user_has_such_a_file(name):
    assert read_config(RawConfig.of(name)).cols == 4
    Path(name).parent.mkdir(parents=True)
    Path(name).write_text("cols: 5")
    assert read_config(RawConfig.of(name)).cols == 5
