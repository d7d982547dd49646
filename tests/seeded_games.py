"""Digests of seeded games and runs. tests/stored/format-1/seeded-games.json holds those of that release."""

import json
import sys
import tempfile
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np

import ttt_agents
import ttt_envs
from ttt_agents.sb3.vec_env import TicTacToeVecEnv
from ttt_envs.envs.batch import Batch
from ttt_envs.envs.observations import ObservationFormat

BOARDS = {"3x3": {}, "3x4": {"cols": 4}, "4x4": {"rows": 4, "cols": 4, "line": 4}}
SETTINGS = {
    "plain": {},
    "random": {"opponent": "random", "seat": "first"},
    "lookahead": {"opponent": "lookahead", "seat": "random", "noise": 0.2},
    "exploring": {"opponent": "perfect", "seat": "random", "exploring_starts": 0.5},
    "both": {"seat": "both", "exploring_starts": 0.3},
    "live": {"opponent": lambda boards, masks: masks / masks.sum(axis=1, keepdims=True), "noise": 0.1},
}
GAMES = [
    f"{variant} {board} {settings}"
    for variant in ("Normal", "Misere", "Notakto")
    for board in BOARDS
    for settings in SETTINGS
    if board != "4x4" or variant == "Notakto" or settings in ("random", "lookahead")
]
RUNS = {
    "tabular": {},
    "tabular on one seat": {"variant": "misere", "seat": "second", "symmetries": False, "opponents": ["self", "paper"]},
    "tabular on 3x4": {"variant": "notakto", "cols": 4},
}


def digest(arrays):
    return zlib.crc32(b"".join(np.asarray(array, dtype=np.float64).tobytes() for array in arrays))


def _cells(masks, rng):
    """Mostly legal."""
    return (rng.random(masks.shape) + masks * (rng.random((*masks.shape[:-1], 1)) < 0.97)).argmax(axis=-1)


def _sb3_games(variant, options):
    if options.get("seat") != "both":
        return ttt_agents.make_vec_env(variant, 7, seed=3, **options)
    # `make_vec_env` refuses both seats, but the stored digest covers those games too.
    game = ttt_envs.Game(variant.lower(), **{size: options[size] for size in options.keys() & {"rows", "cols", "line"}})
    batch = Batch(game, 7, opponent=None, seat="both", exploring_starts=options["exploring_starts"])
    return TicTacToeVecEnv(batch, ObservationFormat.of(game, "planes", None), 3)


def games_digest(name):
    variant, board, settings = name.split()
    env_id, options, rng = f"ttt_envs/{variant}-v0", BOARDS[board] | SETTINGS[settings], np.random.default_rng(0)
    env, seen = gym.make(env_id, **options), []
    observation, info = env.reset(seed=1)
    for _ in range(150):
        observation, reward, over, _, info = env.step(_cells(info["action_mask"], rng))
        seen += [observation, reward, over, info["action_mask"], info["winner"], info["to_move"]]
        if over:
            observation, info = env.reset()
    seen.append(env.np_random.random())
    for mode in ("NextStep", "SameStep"):
        envs = gym.make_vec(env_id, 33, autoreset_mode=mode, **options)
        info = envs.reset(seed=2)[1]
        for _ in range(30):
            *arrays, info = envs.step(_cells(info["action_mask"], rng))
            seen += [*arrays, info["action_mask"], info["winner"], info["to_move"]]
    games = _sb3_games(variant, options)
    games.reset()
    for _ in range(30):
        seen += games.step(_cells(games.action_masks(), rng))[:3]
    return digest(seen)


def run_digest(name):
    with tempfile.TemporaryDirectory() as folder:
        config = {"algo": "tabular", "goal": "budget", "steps": 30_000, "games": 200, "seed": 4} | RUNS[name]
        run = ttt_agents.train(config, folder)
        rows = [line.split(",") for line in Path(folder, "progress.csv").read_text().splitlines()[1:]]
    return digest(
        [[int(row[0]), int(row[1])] for row in rows] + [score.expected_return for score in run.scores.values()]
    )


if __name__ == "__main__":
    json.dump(
        {name: games_digest(name) for name in GAMES} | {name: run_digest(name) for name in RUNS}, sys.stdout, indent=1
    )
