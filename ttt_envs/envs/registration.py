"""The environment ids."""

import gymnasium
import pettingzoo

from ttt_envs.game.variants import VARIANTS


def register() -> None:
    for variant in VARIANTS:
        gymnasium.register(
            f"ttt_envs/{variant.capitalize()}-v0",
            entry_point="ttt_envs.envs.single:TicTacToeEnv",
            vector_entry_point="ttt_envs.envs.vector:TicTacToeVectorEnv",
            kwargs={"game": variant},
            disable_env_checker=True,  # the tests run the full checker, and its wrapper slows every step
        )
        name = f"ttt_envs/{variant}-v0"
        pettingzoo.register("aec", name, "ttt_envs:env", kwargs={"game": variant})
        pettingzoo.register("parallel", name, "ttt_envs:parallel_env", kwargs={"game": variant})
