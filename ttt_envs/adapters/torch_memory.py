"""Noticing that a torch module has a memory, and the lines that let it keep one through each game."""

from contextlib import suppress
from itertools import combinations, product
from typing import Any

import torch
from torch import nn

from ttt_envs.adapters.model_inputs import Inputs
from ttt_envs.adapters.torch_outputs import Parts, keys_of_scores, parts_of
from ttt_envs.adapters.torch_wrappers import best_legal, further_parameters, game_code, is_mask, layout_code, pasted
from ttt_envs.game.game import Game
from ttt_envs.policies.global_state import seeded_globals


def find_memory(module: nn.Module, boards: torch.Tensor, count: int, game: Game) -> dict[str, str]:
    """For each parameter that takes the module's own state back, the key of that state in its output.

    The evidence is that its scores change. `boards` holds `count` boards. Where logits and state have one shape, the
    later is taken for the state.
    """
    names = [name for name, default in further_parameters(module).items() if default is None and not is_mask(name)]
    if not names:
        return {}

    def ask(**state: Any) -> Parts:
        with seeded_globals(0):
            return parts_of(module(boards.clone(), **state))

    blank = ask()
    keys = [key for key, part in blank.items() if part is not None]
    for size in range(min(len(names), len(keys) - 1), 0, -1):
        for chosen_names, state_keys in product(combinations(names, size), combinations(keys[::-1], size)):
            memory = dict(zip(chosen_names, state_keys[::-1], strict=True))
            with suppress(Exception):  # most pairings make no sense to the module
                scores = keys_of_scores({key: blank[key] for key in keys if key not in state_keys}, count, game)[0]
                later = ask(**{name: blank[key] for name, key in memory.items()})
                is_state = all(_may_be_state(blank[key], later[key], count) for key in state_keys)
                if is_state and not _same(later[scores], blank[scores]) and _same(ask()[scores], blank[scores]):
                    return memory
    return {}


def per_game_lines(inputs: Inputs, boards: str, scores: str, memory: dict[str, str], game: Game) -> str:
    """`boards` is the Python for the module's input, and `scores` the key of its logits."""
    kept = ", ".join(f"{name}=output{key}" for name, key in memory.items())
    arguments = f"{game_code(game)}, layout={layout_code(inputs.layout)}"
    return pasted(
        "def new_player():",
        "    memory = {}",
        "    def move(board, mask):",
        f"        boards = {boards}",
        "        with torch.no_grad():",
        "            output = network.eval()(boards, **memory)",
        f"        memory.update({kept})",
        f"        return {best_legal(f'output{scores}')}",
        "    return move",
        f"policy = ttt_envs.as_policy(new_player, {arguments}, per_game=True)",
    )


def _may_be_state(before: Any, after: Any, count: int) -> bool:
    """One number for each board that stays as it was is a value, whatever a temperature, say, makes of it."""
    return not (isinstance(before, torch.Tensor) and before.numel() == count and _same(before, after))


def _same(one: torch.Tensor, other: torch.Tensor) -> bool:
    return torch.allclose(one, other, rtol=0, atol=0, equal_nan=True)
