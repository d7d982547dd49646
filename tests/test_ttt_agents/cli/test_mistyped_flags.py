"""What a command says about a flag's bad value."""

from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((name, "tabular") for name in ("q-learning", "Q_Learning", "qlearning", "q", "tabluar")),
        ("deep-q-learning", "dqn"),
        ("MaskablePPO", "ppo"),
        ("mcts", "alphazero"),
    ],
)
def test_another_name_for_a_learner_leads_to_ours(ttt, typed, meant):
    error = ttt("train", "--algo", typed, status=2).err
    assert error.startswith(f"Error: --algo: Unknown algo {typed!r}. Did you mean {meant!r}? Choose from: ppo, dqn, t")


@pytest.mark.parametrize(
    ("arguments", "beginning"),
    [
        ("--algo sac", "--algo: Unknown algo 'sac'. Choose"),
        ("--variant chess", "--variant: Unknown variant"),
        ("--steps many", "--steps: 'many' is not"),
        ("--seed -1", "--seed: The value should"),
        ("--set ppo.entropy=x", "--set ppo.entropy=x: The value should"),
        ("--set ppo.entrpy=1", "--set ppo.entrpy=1: Unknown key 'entrpy'"),
        ("--set opponents=[]", "--set opponents=[]: ppo needs"),
        ("--set n_envs=x", "--set n_envs=x: games: 'x' is not"),
        ("--rows 9", "--rows: A 9x3 board"),
        ("paper-only --rows 5 --cols 4", "--rows and --cols: A 5x4 board"),
        ("--set games=1", "The command's settings: games must"),
        ("mine.yaml", "mine.yaml, line 1: steps: 'many' is not"),
    ],
)
def test_the_key_is_named_once(ttt, arguments, beginning):
    Path("mine.yaml").write_text("steps: many")
    assert ttt("train", *arguments.split(), status=2).err.startswith(f"Error: {beginning}")


@pytest.mark.parametrize(
    ("typed", "advice"),
    [("miser", "Did you mean 'misere'?"), ("paper-onyl", "Did you mean 'paper-only'?"), ("agent.py", "ttt evaluate")],
)
def test_a_slip_in_trains_argument_leads_to_what_was_meant(ttt, typed, advice):
    assert advice in ttt("train", typed, status=2).err


def test_a_mistyped_layout_is_refused_even_if_no_agent_needs_one(ttt):
    assert "Did you mean 'signed'?" in ttt("evaluate", "paper", "--layout", "singed", status=2).err
