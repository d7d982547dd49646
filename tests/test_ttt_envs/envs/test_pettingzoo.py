import copy
import pickle

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, render_test, seed_test, state_test
from reference import VARIANTS

import ttt_envs

pytestmark = pytest.mark.filterwarnings("ignore:.*all zeros")


def started(variant="normal", moves=(), **options):
    env = ttt_envs.env(variant, **options)
    env.reset()
    for cell in moves:
        env.step(cell)
    return env


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("size", [{}, {"rows": 3, "cols": 4}])
def test_pettingzoos_own_checks(variant, size):
    def make(kind="aec", **options):
        return pettingzoo.make(kind, f"ttt_envs/{variant}-v0", **size, **options)

    for _ in range(10):
        api_test(make())
    parallel_api_test(make("parallel"))
    seed_test(make)
    parallel_seed_test(lambda: make("parallel"))
    state_test(make(), make("parallel"))
    render_test(make)


def test_both_agents_are_visited_once_more_and_told_the_winner():
    env, visits = started("notakto", [0, 1, 2]), []
    for agent in env.agent_iter():
        observation, *rest = env.last()
        visits.append((agent, observation["action_mask"].sum(), *rest))
        env.step(None)
    info = {"winner": 2, "forfeited": False}
    assert visits == [("player_2", 0, 1, True, False, info), ("player_1", 0, -1, True, False, info)]


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize(("moves", "winner"), [([4, 4], 1), ([4, 0, 0], 2)])
def test_a_taken_cell_forfeits(variant, moves, winner):
    env = started(variant, moves)
    assert env.rewards == {f"player_{winner}": 1, f"player_{3 - winner}": -1}
    assert all(env.terminations.values()) and not any(env.truncations.values())
    assert [info["winner"] for info in env.infos.values()] == [winner] * 2
    assert [info["forfeited"] for info in env.infos.values()] == [winner == 2, winner == 1]
    with pytest.raises(ValueError, match="taken"):
        started(variant, moves, illegal="raise")


@pytest.mark.parametrize("action", [-1, 9, 1.5, 1.0, None, "1", True, [1], np.int64(9)])
def test_what_is_no_cell_raises_and_changes_nothing(action):
    env = started(moves=[4])
    before = pickle.dumps(env)
    with pytest.raises(ValueError, match="not a cell"):
        env.step(action)
    assert pickle.dumps(env) == before


def test_calls_out_of_order_are_explained():
    with pytest.raises(ValueError, match="reset"):
        ttt_envs.env().step(0)
    with pytest.raises(ValueError, match="only action is None"):
        started("notakto", [0, 1, 2]).step(5)


@pytest.mark.parametrize("mode", ["ansi", "rgb_array", "human"])
def test_copies_keep_the_game_and_leave_the_original_alone(mode):
    env = started(moves=[4, 0], render_mode=mode)
    frame = env.render()
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert np.array_equal(twin.render(), frame)
        for cell in (1, 2, 7):
            twin.step(cell)
        assert twin.rewards == {"player_1": 1, "player_2": -1}
    assert env.state().sum() == 2 and not any(env.terminations.values())
    env.close()


def test_starting_from_moves_or_a_board():
    env, played = ttt_envs.env("misere"), started("misere", [4, 0, 8])
    for options in ({"moves": [4, 0, 8]}, {"board": "X...O...O"}):
        env.reset(options=options)
        assert env.agent_selection == "player_2"
        np.testing.assert_equal(env.last(), played.last())
    with pytest.raises(ValueError, match="unfinished"):
        env.reset(options={"board": "OOOXX...."})


def test_observing_has_no_side_effects():
    env = started(moves=[4])
    for agent in env.agents:
        for array in env.observe(agent).values():
            array[:] = 1
    np.testing.assert_equal(env.last(), started(moves=[4]).last())
    assert not env.observe("player_1")["action_mask"].any()
    assert np.array_equal(env.state(), env.observe("player_1")["observation"])


def test_the_parallel_form_takes_the_movers_action_only():
    env = ttt_envs.parallel_env("notakto")
    assert env.reset()[1]["player_2"] == {"winner": 0, "forfeited": False, "to_move": 1}
    env.step({"player_1": 0, "player_2": None})
    with pytest.raises(ValueError, match="player_2 is to move"):
        env.step({"player_1": 1})
    env.step({"player_2": 1})
    _, rewards, terminations, _, infos = env.step({"player_1": 2, "player_2": 2})
    assert rewards == {"player_1": -1, "player_2": 1} and all(terminations.values())
    assert (env.agents, infos["player_1"]["winner"]) == ([], 2)


def test_last_before_reset_is_explained():
    with pytest.raises(ValueError, match="reset"):
        ttt_envs.env().last()


def test_a_wrapper_may_cut_a_game_short_as_in_tictactoe_v3():
    visits = []
    for env in (started(moves=[4]), pettingzoo.make("aec", "classic/tictactoe-v3")):
        env.reset()
        env.step(4)
        env.unwrapped.truncations = dict.fromkeys(env.agents, True)
        with pytest.raises(ValueError, match="None"):
            env.step(0)
        visits.append([(env.last()[1:4], env.step(None), agent) for agent in env.agent_iter()])
    assert visits[0] == visits[1] and len(visits[0]) == 2
