import numpy as np
import pytest
from agents_as_written import perfect_cells
from helpers import highest_cell, lowest_cell, make, make_vec
from stable_baselines3 import PPO

import ttt_envs
from ttt_envs import Game, InputError, act, as_policy, assess, evaluate


@pytest.mark.parametrize("keys", [("player_1", "player_2"), ("first", "second")])
def test_each_seat_is_judged_by_its_own_agent(keys):
    pair = dict(zip(keys, ("perfect", lowest_cell), strict=True))
    seats = assess(pair).seats
    assert seats["first"].lead == evaluate("perfect", seat="first")
    assert seats["first"].lead.certified
    assert seats["second"].lead == evaluate(lowest_cell, seat="second")
    assert evaluate("random", opponent=pair, seat="first") == evaluate("random", opponent=lowest_cell, seat="first")
    assert assess(dict(zip(keys, ("paper", perfect_cells), strict=True))).certified


def test_a_pair_plays_in_environments_and_in_ones_own_loop():
    pair = {"player_1": highest_cell, "player_2": lowest_cell}
    games = make_vec("normal", 64, opponent=pair, seat="random")
    games.reset(seed=0)
    others = games.step(np.full(64, 4))[0][..., 1].reshape(64, 9)
    assert {tuple(np.flatnonzero(row)) for row in others} == {(0,), (7, 8)}
    env = ttt_envs.env()
    env.reset()
    for expected in (8, 0, 7):
        assert act(pair, env.last()[0]) == expected
        env.step(expected)


def test_any_other_dict_is_refused():
    with pytest.raises(InputError, match="player_1"):
        as_policy({"X...O....": 2})


def test_act_gives_a_notakto_model_its_own_layout():
    model = PPO("MlpPolicy", make("notakto", layout="signed-fixed"), seed=0)
    policy = as_policy(model, "notakto")
    for position in Game("notakto").positions():
        observation = {"observation": position.observation(), "action_mask": position.mask()}
        assert act(model, observation) == act(policy, observation)
