import copy
import pickle
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import reference
from gymnasium.utils.env_checker import check_env
from helpers import ROOT, always_zero, highest_cell, lowest_cell, make, make_vec, prefers, python, random_legal
from reference import VARIANTS
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env as check_for_sb3

import ttt_envs


@pytest.mark.filterwarnings("ignore:.*(image|CnnPolicy)")
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(
    "options", [{}, {"seat": "first"}, {"seat": "both"}, {"seat": "random", "noise": 0.5}, {"rows": 4}]
)
def test_both_checkers(variant, options):
    check_env(make(variant, **options).unwrapped)
    check_for_sb3(make(variant, **options))


def test_the_released_mixture_of_opponents_keeps_its_shares_and_repeats_with_a_seed():
    snippets = (ROOT / "tests/stored/8633294/manual/environments.md").read_text(encoding="utf-8").split("```")
    names = {"gym": gym}
    exec(next(each for each in snippets if "class MixedOpponents" in each).removeprefix("python"), names)
    env = names["MixedOpponents"](make("normal"), ["paper", lowest_cell], [0.25, 0.75])

    def openings():
        return [int(env.reset(seed=None if game else 3)[1]["action_mask"].argmin()) for game in range(400)]

    cells = openings()
    assert cells == openings() and set(cells) == {0, 4}
    assert cells.count(4) / len(cells) == pytest.approx(0.25, abs=0.07)


def test_plain_maskable_ppo_needs_no_wrapper():
    model = MaskablePPO("MlpPolicy", make("normal"), n_steps=128, seed=0).learn(128)
    steps = model.rollout_buffer
    assert steps.action_masks[np.arange(128), steps.actions.ravel().astype(int)].all()
    assert steps.action_masks.sum(axis=1).max() == 8


@pytest.mark.parametrize(("variant", "reward", "winner"), [("normal", -1, 2), ("misere", 1, 1)])
def test_the_reward_caused_by_the_reply_reaches_the_learner(variant, reward, winner):
    env = make(variant, seat="first", opponent=prefers(3, 4, 5))
    assert env.reset()[1]["winner"] == 0
    steps = [env.step(cell) for cell in (0, 1, 8)]
    assert [step[1:4] for step in steps] == [(0, False, False), (0, False, False), (reward, True, False)]
    assert steps[-1][4]["winner"] == winner and steps[-1][4]["action_mask"].all()
    assert np.array_equal(steps[-1][0], reference.observation(variant, "OO.XXX..O", 1))
    with pytest.raises(ValueError, match="reset"):
        env.step(2)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_unfinished_position_and_move(variant):
    env, every = make(variant, seat="both").unwrapped, make_vec(variant, 9, seat="both")
    for board in reference.unfinished(variant):
        observation, info = env.reset(options={"board": board})
        player = reference.to_move(board)
        assert np.array_equal(observation, reference.observation(variant, board)) and info["to_move"] == player
        assert info["action_mask"].tolist() == env.action_masks().tolist() == reference.mask(board).tolist()
        assert board[env.action_space.sample(info["action_mask"])] == "."
        every.reset(options={"board": board})
        observations, rewards, over, _, infos = every.step(np.arange(9))
        for cell in range(9):
            after = reference.play(variant, board, cell) if board[cell] == "." else board
            result = reference.result(variant, after) if board[cell] == "." else 2 * player - 3
            assert (rewards[cell], over[cell]) == ((result or 0) * (3 - 2 * player), result is not None)
            assert (infos["winner"][cell], infos["to_move"][cell]) == ([0, 1, 2][result or 0], 3 - player)
            assert observations[cell].tobytes() == reference.observation(variant, after, 3 - player).tobytes()


@pytest.mark.parametrize("size", [{}, {"cols": 4}])
def test_either_side_forfeits_on_a_taken_cell(size):
    env = make("normal", opponent=always_zero, **size)
    for cell, reward, winner in ((0, -1, 1), (5, 1, 2)):
        env.reset()
        *_, paid, terminated, truncated, info = env.step(cell)
        assert (paid, terminated, truncated, info["winner"]) == (reward, True, False, winner)
    strict = make("normal", opponent=always_zero, illegal="raise", **size)
    mask = strict.reset()[1]["action_mask"]
    for cell, culprit in ((0, "learner"), (5, "opponent")):
        with pytest.raises(ValueError, match=f"{culprit} chose a taken cell"):
            strict.step(cell)
        assert np.array_equal(strict.unwrapped.action_masks(), mask)


@pytest.mark.parametrize("action", [-1, 9, 1.5, None, True])
def test_what_is_no_cell_raises_and_changes_nothing(action):
    env = make("normal").unwrapped
    env.reset(seed=0)
    twin = copy.deepcopy(env)
    with pytest.raises(ValueError, match="not a cell"):
        env.step(action)
    np.testing.assert_equal(env.step(0), twin.step(0))


def test_start_positions():
    env = make("misere", seat="first", exploring_starts=1.0)
    for options in ({"moves": [4, 0]}, {"board": "X...O...."}):
        assert np.array_equal(env.reset(options=options)[0], reference.observation("misere", "X...O...."))
        assert env.step(8)[0].sum() == 4
    with pytest.raises(ValueError, match="second player is to move"):
        env.reset(options={"moves": [4]})
    either = make("misere", seat="random")
    assert [either.reset(options={"moves": moves})[1]["to_move"] for moves in ([4], [4, 0])] == [2, 1]


@pytest.mark.parametrize(("seat", "player"), [("first", 1), ("second", 2), ("both", None)])
def test_exploring_starts_are_uniform_over_the_learners_positions(seat, player):
    observations, _ = make_vec("notakto", 100_000, seat=seat, exploring_starts=1.0).reset(seed=0)
    counts, boards = Counter(map(bytes, observations)), reference.unfinished("notakto", player)
    assert set(counts) == {reference.observation("notakto", board).tobytes() for board in boards}
    assert list(counts.values()) == pytest.approx([100_000 / len(boards)] * len(boards), rel=0.25)


def test_chances_of_noise_seat_and_exploring():
    observations, _ = make_vec("normal", 50_000, noise=0.45).reset(seed=0)
    assert observations[..., 1].mean(axis=0).ravel() == pytest.approx([0.05] * 4 + [0.6] + [0.05] * 4, abs=0.01)
    observations, info = make_vec("normal", 50_000, seat="random", exploring_starts=0.3).reset(seed=0)
    assert ((observations.sum(axis=(1, 2, 3)) > 1).mean(), info["to_move"].mean()) == pytest.approx(
        (0.3, 1.5), abs=0.01
    )


@pytest.mark.parametrize("options", [{"render_mode": "rgb_array"}, {"opponent": lowest_cell}, {"cols": 4}])
def test_seeds_and_copies_continue_alike(options):
    def play_on(env):
        rng, steps = np.random.default_rng(0), []
        for _ in range(20):
            steps.append(env.step(random_legal(env.unwrapped.action_masks(), rng)))
            if steps[-1][2]:
                steps.append(env.reset())
        return steps

    envs = [make("misere", noise=0.5, seat="random", exploring_starts=0.5, **options) for _ in range(2)]
    for env in envs:
        env.reset(seed=3)
    envs += [copy.deepcopy(envs[0]), pickle.loads(pickle.dumps(envs[0]))]
    first, *others = map(play_on, envs)
    np.testing.assert_equal(others, [first] * 3)


def test_a_new_opponent_arrives_at_the_next_reset():
    env = make("normal", opponent=lowest_cell)
    env.reset()
    env.unwrapped.set_opponent(highest_cell)
    assert np.flatnonzero(env.step(4)[0][..., 1]).tolist() == [0, 1]
    assert np.flatnonzero(env.reset()[0][..., 1]).tolist() == [8]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seat": "third"}, "first, second, random, both"),
        ({"opponent": "perfekt"}, "Did you mean 'perfect'"),
        ({"opponent": "paper", "rows": 4}, "use 'perfect'"),
        ({"opponent": "paper", "seat": "both"}, "Leave the opponent out"),
        ({"noise": 2}, "noise is a chance"),
        ({"exploring_starts": -1}, "exploring_starts is a chance"),
        ({"illegal": "ignore"}, "forfeit, raise"),
        ({"rows": 6}, "limit is 16"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        make("normal", **options)


def test_the_default_opponent_on_a_larger_board_is_perfect():
    envs, rng = make_vec("normal", 200, cols=4), np.random.default_rng(0)
    info = envs.reset(seed=0)[1]
    for _ in range(20):
        _, rewards, over, _, info = envs.step(random_legal(info["action_mask"], rng))
        assert (rewards[over] == -1).all()
    assert ttt_envs.evaluate("random", ttt_envs.Game("normal", 3, 4)).loss == 1


def test_importing_and_playing_load_and_solve_nothing_unneeded():
    code = """
import sys, gymnasium, ttt_envs
from ttt_envs.game.graph import full_graph
for opponent in ("random", "lookahead"):
    env = gymnasium.make("ttt_envs/Normal-v0", rows=4, cols=4, line=4, opponent=opponent, render_mode="ansi")
    env.step(env.reset()[1]["action_mask"].argmax()), env.render()
print(full_graph.cache_info().currsize)
ttt_envs.evaluate("paper")
print([name for name in ("torch", "pygame") if name in sys.modules])
"""
    assert python(code).split() == ["0", "[]"]
