"""Recording any policy's answers as a table, so that a policy which is code can be saved as plain arrays."""

import numpy as np

from ttt_agents.policies.inference import board_numbers, with_symmetries
from ttt_agents.storage.tensors import Tensors
from ttt_envs.adapters.agent import Agent
from ttt_envs.adapters.scores import ScoredMoves
from ttt_envs.game.graph import is_large
from ttt_envs.game.rules import Array
from ttt_envs.game.turns import Turns
from ttt_envs.policies.protocol import GamePolicy, Traits, as_probabilities
from ttt_envs.scoring.exact.tables import PolicyTable


def record_moves(policy: GamePolicy, use_symmetries: bool) -> Tensors:
    """The tensors of a saved table. On a large board they hold only the positions that the policy can reach."""
    game, rules = policy.game, policy.game.rules
    boards: list[Array] = []
    answers: list[Array] = []

    def ask(observations: Array) -> Array:
        numbers, firsts, rows = np.unique(board_numbers(rules, observations), return_index=True, return_inverse=True)
        distinct = observations[firsts]
        chances = as_probabilities(policy(distinct, rules.masks(rules.keys_of(distinct))), game.cells)
        boards.append(numbers)
        answers.append(chances.astype(np.float32))
        return answers[-1][rows]

    def scores(turns: Turns) -> Array:
        return with_symmetries(rules, ask, turns.observations) if use_symmetries else ask(turns.observations)

    recorder = Agent(game, policy.name, Traits(masked=True, samples=False), ScoredMoves(scores, rounding=0).new_player)
    tabulate = PolicyTable.reachable if is_large(rules) else PolicyTable.everywhere
    for side in (0, 1):
        tabulate(recorder, side)  # called only to put the questions, which `ask` records
    known, firsts = np.unique(np.concatenate(boards), return_index=True)
    return {"boards": known, "values": np.concatenate(answers)[firsts]}
