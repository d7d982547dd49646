"""How fast the environments step. Every action is chosen before the clock starts."""

import tracemalloc
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from typing import Any

import gymnasium as gym
import numpy as np
import pettingzoo

import ttt_envs
from benchmarks.timing import Table, Trial, race, rate, timed
from ttt_envs.game.rules import Array

_ENV_ID = "ttt_envs/Normal-v0"
_STEPS_PER_TRIAL = 1 << 20


def turns() -> Table:
    games = _random_games(1000)
    trials = {
        "ttt-envs AEC": _per_move(partial(_aec_loop, ttt_envs.env()), games),
        "tictactoe_v3": _per_move(partial(_aec_loop, pettingzoo.make("aec", "classic/tictactoe-v3")), games[:100]),
    }
    if find_spec("pyspiel"):
        import pyspiel

        loop = partial(_open_spiel_loop, pyspiel.load_game("tic_tac_toe"))
        trials["OpenSpiel, observing as numpy arrays"] = _per_move(partial(loop, True), games)
        trials["OpenSpiel, observing as lists"] = _per_move(partial(loop, False), games)
    seconds = race(trials)
    rows = [[name, rate(each), f"{each / seconds['ttt-envs AEC']:.1f}"] for name, each in seconds.items()]
    return ["loop", "moves/s", "its time over ours"], rows


def single() -> Table:
    envs = {
        "CartPole-v1": gym.make("CartPole-v1"),
        "3x3 against `paper`": gym.make(_ENV_ID),
        "4x4 against `random`": gym.make(_ENV_ID, rows=4, cols=4, line=4, opponent="random"),
    }
    seconds = race({name: _single_trial(env) for name, env in envs.items()})
    rows = [[name, rate(each), f"{seconds['CartPole-v1'] / each:.1f}"] for name, each in seconds.items()]
    return ["`gym.make`", "steps/s", "times CartPole's"], rows


def batches() -> Table:
    rows = []
    for size in (256, 4096, 65_536):
        ours, share_played = _vector_trial(gym.make_vec(_ENV_ID, size), min(1000, _STEPS_PER_TRIAL // size))
        trials = {"ours": ours, "copy": _copy_trial(size)}
        seconds = race(trials | ({"pgx": _pgx_trial(size)} if find_spec("pgx") else {}), rounds=201)
        pgx = ["-"] * 3
        if "pgx" in seconds:
            lead = seconds["pgx"] / seconds["ours"]
            pgx = [rate(seconds["pgx"]), f"{lead:.1f}", f"{lead / share_played:.1f}"]
        rows.append([f"{size:,}", rate(seconds["ours"]), f"{seconds['ours'] * 1e9:.0f}", *pgx, rate(seconds["copy"])])
    header = ["games", "our steps/s", "ns per step", "pgx moves/s", "ours over pgx", "call for call", "copying"]
    return header, rows


def large_batches() -> Table:
    envs = {"3x3 against `paper`": gym.make_vec(_ENV_ID, 4096)}
    for name in ("random", "lookahead", "perfect"):
        envs[f"4x4 against `{name}`"] = gym.make_vec(_ENV_ID, 4096, rows=4, cols=4, line=4, opponent=name)
    seconds = race({name: _vector_trial(env, 60)[0] for name, env in envs.items()})
    return ["4,096 games", "steps/s"], [[name, rate(each)] for name, each in seconds.items()]


def memory() -> Table:
    env, rows = gym.make_vec(_ENV_ID, 4096), []
    actions, _ = _legal_actions(env, 100)
    for repeats in (10, 100):
        env.reset(seed=0)
        tracemalloc.start()
        for action in islice(cycle(actions), len(actions) * repeats):
            env.step(action)
        rows.append([f"{100 * repeats:,}", f"{tracemalloc.get_traced_memory()[1] / 1024:,.0f}"])
        tracemalloc.stop()
    return ["steps of 4,096 games", "peak KiB allocated"], rows


def _random_games(count: int) -> list[list[int]]:
    rng, games = np.random.default_rng(0), []
    for _ in range(count):
        position, order = ttt_envs.Game().position(), rng.permutation(9).tolist()
        while position.result is None:
            position = position.play(order[9 - len(position.legal_moves)])
        games.append(order[: 9 - position.board.count(".")])
    return games


def _per_move(loop: Callable[[list[list[int]]], None], games: list[list[int]]) -> Trial:
    return partial(timed, partial(loop, games), sum(map(len, games)))


def _aec_loop(env: Any, games: list[list[int]]) -> None:
    """Resets and the two steps that close a game are on the clock, but do not count as moves."""
    for game in games:
        env.reset()
        moves = iter(game)
        for _ in env.agent_iter():
            _, _, terminated, truncated, _ = env.last()
            env.step(None if terminated or truncated else next(moves))


def _open_spiel_loop(rules: Any, as_arrays: bool, games: list[list[int]]) -> None:
    """Replays the games on OpenSpiel's C++ state, without its Python wrapper for reinforcement learning."""
    for game in games:
        state = rules.new_initial_state()
        for cell in game:
            observation, mask = state.observation_tensor(), state.legal_actions_mask()
            if as_arrays:
                np.array(observation), np.array(mask)
            state.apply_action(cell)
            state.is_terminal(), state.rewards()


def _single_trial(env: Any, steps: int = 5000) -> Trial:
    """Random legal actions, as numpy integers like those that SB3 passes. Resets are on the clock."""
    info, actions = env.reset(seed=0)[1], []
    for _ in range(steps):
        actions.append(env.action_space.sample(info.get("action_mask")))
        *_, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            info = env.reset()[1]

    def play() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return partial(timed, play, steps)


def _legal_actions(env: Any, steps: int) -> tuple[list[Array], int]:
    """Random legal actions for the games that seed 0 gives, and how many of them are played, not ignored."""
    rng, actions, played = np.random.default_rng(0), [], 0
    info, terminated = env.reset(seed=0)[1], np.zeros(env.num_envs, dtype=bool)
    for _ in range(steps):
        played += int((~terminated).sum())
        actions.append((rng.random(info["action_mask"].shape) + info["action_mask"]).argmax(axis=1))
        _, _, terminated, _, info = env.step(actions[-1])
    return actions, played


def _vector_trial(env: Any, steps: int) -> tuple[Trial, float]:
    """The trial, and the share of its steps that do more than reset a game."""
    actions, played = _legal_actions(env, steps)

    def play() -> None:
        for action in actions:
            env.step(action)

    def trial() -> float:
        env.reset(seed=0)
        return timed(play, played)

    return trial, played / (env.num_envs * len(actions))


def _copy_trial(size: int) -> Trial:
    env, steps = gym.make_vec(_ENV_ID, size), _STEPS_PER_TRIAL // size
    env.reset(seed=0)
    *arrays, info = env.step(np.zeros(size, dtype=int))
    outputs = [*arrays, *info.values()]

    def copy() -> None:
        for _ in range(steps):
            [output.copy() for output in outputs]

    return partial(timed, copy, steps * size)


def _pgx_trial(size: int) -> Trial:
    import jax
    import pgx

    env = pgx.make("tic_tac_toe")
    step, start = jax.jit(jax.vmap(env.step)), jax.jit(jax.vmap(env.init))(jax.random.split(jax.random.key(0), size))
    # No game can end before its fifth move, so all of these are real moves.
    orders = np.random.default_rng(0).random((9, size)).argsort(axis=0)[:5]
    actions = [jax.device_put(cells.astype(np.int32)) for cells in orders]
    repeats = max(2, min(200, _STEPS_PER_TRIAL // size // 5))

    def play() -> None:
        for _ in range(repeats):
            state = start
            for action in actions:
                state = step(state, action)
            jax.block_until_ready(state)

    return partial(timed, play, repeats * len(actions) * size)
