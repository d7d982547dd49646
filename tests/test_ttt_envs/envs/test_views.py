"""Layouts and types in every environment, and the fast paths held to the plain ones."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
import reference
from agents_as_written import encoded
from gymnasium.utils.env_checker import check_env
from helpers import always_zero, make, make_vec, random_legal, slow_except
from stable_baselines3 import PPO

import ttt_agents
import ttt_envs
from ttt_envs import Game
from ttt_envs.envs.opponent_sampler import OpponentSampler
from ttt_envs.envs.states import states_of
from ttt_envs.game.graph import full_graph
from ttt_envs.game.layouts import NUMERIC_LAYOUTS


def as_board(variant, planes, player):
    own, other = "XO" if variant == "notakto" or player == 2 else "OX"
    return "".join(own if mine else other if theirs else "." for mine, theirs in planes.reshape(-1, 2))


@pytest.mark.parametrize("layout", NUMERIC_LAYOUTS)
@pytest.mark.parametrize(("variant", "cols"), [("normal", 3), ("notakto", 3), ("misere", 4)])
def test_every_environment_shows_its_boards_in_the_layout(layout, variant, cols):
    shown, rng = {"layout": layout, "dtype": "float32", "cols": cols}, np.random.default_rng(0)

    def check(board, space, planes, player):
        assert board.dtype == np.float32 and board in space
        assert board.tolist() == encoded(layout, variant, as_board(variant, planes, player), (3, cols), player)

    seats = {"opponent": "random", "seat": "random"}
    env, plain = make(variant, **shown, **seats), make(variant, cols=cols, **seats)
    games, plain_games = make_vec(variant, 4, **shown, **seats), make_vec(variant, 4, cols=cols, **seats)
    sb3, plain_sb3 = (ttt_agents.make_vec_env(variant, 1, seed=0, **seats, **each) for each in (shown, {"cols": cols}))
    for seed in range(4):
        (board, info), (planes, _), over = env.reset(seed=seed), plain.reset(seed=seed), False
        while not over:
            cell = random_legal(info["action_mask"], rng)
            (board, _, over, _, info), planes = env.step(cell), plain.step(cell)[0]
            check(board, env.observation_space, planes, info["to_move"])
    info, _ = games.reset(seed=0)[1], plain_games.reset(seed=0)
    sb3.reset(), plain_sb3.reset()
    for _ in range(10):
        cells = random_legal(info["action_mask"], rng)
        (boards, *_, info), all_planes = games.step(cells), plain_games.step(cells)[0]
        for board, planes, player in zip(boards, all_planes, info["to_move"], strict=True):
            check(board, games.single_observation_space, planes, player)
        cells = random_legal(sb3.action_masks(), rng)
        (board,), _, _, (last,) = sb3.step(cells)
        (planes,), _, _, (plain_last,) = plain_sb3.step(cells)
        board, planes = last.get("terminal_observation", board), plain_last.get("terminal_observation", planes)
        check(board, sb3.observation_space, planes, last["to_move"])
    turns, position = ttt_envs.env(variant, **shown), Game(variant, 3, cols).position([0, 4, 7])
    turns.reset(options={"moves": [0, 4, 7]})
    for player, agent in enumerate(turns.agents, 1):
        space = turns.observation_space(agent)["observation"]
        check(turns.observe(agent)["observation"], space, position.observation(player), player)
    assert turns.state() in turns.state_space


def test_gymnasiums_checker_and_copies():
    check_env(make("misere", layout="signed", dtype=np.float32).unwrapped, skip_render_check=True)
    for env in (make("normal", layout="digits"), make_vec("normal", 2, layout="digits", cols=4)):
        env.reset(seed=0)
        for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
            assert twin.reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()


@pytest.mark.parametrize("layout", ["channels", "signed-fixed", "digits-grid", "planes-fixed"])
@pytest.mark.filterwarnings("error")
def test_a_model_is_scored_in_its_environments_layout_without_being_told(layout):
    batch = PPO("MlpPolicy", ttt_agents.make_vec_env(n_envs=1, layout=layout), seed=0)
    flat = PPO("MlpPolicy", gym.wrappers.FlattenObservation(make("normal", layout=layout)), seed=0)
    batch.save("model")
    boards = reference.unfinished("normal")[::30]
    inputs = np.array([encoded(layout, "normal", board) for board in boards])
    for model, policy in (
        (batch, ttt_envs.as_policy(batch)),
        (flat, ttt_envs.as_policy(flat)),
        (batch, ttt_agents.load("model")),
    ):
        expected = model.predict(inputs.reshape(-1, *model.observation_space.shape), deterministic=True)[0]
        assert np.array_equal(reference.ask(policy, "normal", boards), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layout": "xo"}, "numeric layout"),
        ({"dtype": "text"}, "float32"),
        ({"layout": "signed", "dtype": "uint8"}, "-1"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        make("normal", **options)


@pytest.mark.parametrize("cols", [3, 4])
@pytest.mark.parametrize(
    ("opponent", "seat", "cells", "reward"),
    [
        (always_zero, "second", [0], -1),
        (always_zero, "second", [4], 1),
        (None, "both", [4, 4], -1),
        ("random", "first", [4, 4], -1),
    ],
)
def test_forfeited_marks_the_learners_own_forfeit(cols, opponent, seat, cells, reward):
    options = {"opponent": opponent, "seat": seat, "cols": cols}
    env, games = make("normal", **options), make_vec("normal", 1, **options)
    assert not env.reset()[1]["forfeited"] and not games.reset()[1]["forfeited"].any()
    for cell in cells:
        steps = env.step(cell), games.step([cell])
    assert steps[0][1] == reward
    assert steps[0][-1]["forfeited"] == steps[1][-1]["forfeited"][0] == (reward < 0)
    if seat != "both":
        sb3 = ttt_agents.make_vec_env(n_envs=1, **options)
        sb3.reset()
        infos = [sb3.step(np.array([cell]))[-1][0] for cell in cells]
        assert infos[-1]["forfeited"] == (reward < 0)


@pytest.mark.parametrize(
    "game",
    slow_except([Game("normal"), Game("misere", 3, 4), Game("notakto", 4, 4, 4)], quick=[Game("normal")]),
    ids=str,
)
@pytest.mark.parametrize(
    "options", [{"opponent": "lookahead"}, {"opponent": "random", "seat": "random"}, {"seat": "both"}]
)
@pytest.mark.parametrize("source", [np.random.PCG64, np.random.MT19937])
def test_a_lone_game_in_plain_python_equals_the_batchs(game, options, source):
    quick, plain = ttt_envs.TicTacToeEnv(game, **options), ttt_envs.TicTacToeEnv(game, "ansi", **options)
    quick.np_random, plain.np_random = (np.random.Generator(source(0)) for _ in range(2))
    rng = np.random.default_rng(0)
    for number in range(120):
        np.testing.assert_equal(quick.reset(), plain.reset())
        assert quick._quick_reply is not None and plain._quick_reply is None
        if number == 60 and "opponent" in options:
            quick.set_opponent("perfect"), plain.set_opponent("perfect")
        over = False
        while not over:
            cell = random_legal(quick.action_masks() | (rng.random() < 0.03), rng)
            np.testing.assert_equal(step := quick.step(cell), plain.step(cell))
            over = step[2]


@pytest.mark.parametrize("name", ["random", "lookahead", "perfect"])
def test_an_even_choice_among_bits_equals_sampling_in_every_position(name):
    game = Game("normal", 3, 4)
    graph, read = full_graph(game.rules), states_of(game)
    states, sampler = read.at(graph.keys[graph.turns(1)], 0), OpponentSampler(read, ttt_envs.make_policy(name, game), 0)
    assert np.array_equal(
        sampler.reply(states, np.random.default_rng(0)), sampler._ask(states, np.random.default_rng(0))
    )
