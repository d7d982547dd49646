"""AlphaZero: a network that learns to predict what its own search finds, in games against itself.

The learner uses only the rules and the rewards. It departs from the published algorithm (Silver and others, 2018):

- The network is two small dense layers, and not a deep residual one. It sees the board and the number of moves made,
  and no earlier boards. One image stands for all turned and mirrored boards, unless `symmetries` is false.
- A move gets 16 simulations, and not 800.
- A node's value is that of its best tried move, and not the mean of its simulations. It is discounted by 0.9, so that
  quick wins are preferred. A move that ends the game gets its reward from the rules as soon as its node is added.
- The policy target is not the share of visits, because 16 visits say little. It is a softmax of `inertia` times the
  network's logits plus `sharpness` times the search's move values.
- There is no Dirichlet noise, and moves are not drawn by visits. In each game one side plays its best, and the other
  *strays*: it draws its moves from the policy target, and makes a share of them at random, as a refuter might. That
  share is drawn evenly from 0 to 1.
- The value target is not the game's result, because one side strays. It is the mean of the search's move values under
  the policy target.
- In play, the move is not the most visited one. It is the tried move with the largest logit plus move value, where the
  value weighs 0.2 for each simulation.
- The optimiser is AdamW, and not SGD with momentum.
"""

from copy import deepcopy
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from ttt_agents.learners import torch_state
from ttt_agents.learners.base import Learner
from ttt_agents.learners.games import Games
from ttt_agents.learners.hunt import hunt
from ttt_agents.learners.replay import Replay
from ttt_agents.learners.settings import AlphaZeroSettings
from ttt_agents.policies.search import Network, as_network, network_inputs, search
from ttt_agents.policies.snapshot import Snapshot
from ttt_agents.policies.torch_export import ACTIVATIONS
from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix
from ttt_envs.game.rules import Array, mover
from ttt_envs.policies.protocol import sample

_TAKEN = -1e4  # the logit of a taken cell
# "Hard" examples come from the positions that a hunt blames for errors. After each hunt at most this many are searched,
# with this many simulations, and with priors flattened by this temperature.
_HARD_EXAMPLES, _HARD_SIMULATIONS, _HARD_TEMPERATURE = 512, 48, 4.0
# How many of the latest hard examples are kept, and their share of each training batch.
_HARD_BUFFER, _HARD_SHARE = 8000, 0.25


class AlphaZeroLearner(Learner):
    both_seats = True
    settings: AlphaZeroSettings

    def __init__(self, settings: AlphaZeroSettings, games: Games, seed: int) -> None:
        super().__init__(settings, games, seed)
        widths = [3 * self.game.cells, *settings.hidden]
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise(widths):
            layers += [nn.Linear(inputs, outputs), ACTIVATIONS[settings.activation]()]
        # One output for each cell's logit, and a last one for the value.
        self._network = nn.Sequential(*layers, nn.Linear(widths[-1], self.game.cells + 1))
        self._optimiser = torch.optim.AdamW(self._network.parameters(), settings.learning_rate, fused=True)
        # `_player` is the network that is judged and saved. With `averaging` it is a running average of the trained
        # network, which smooths out the noise of single updates.
        self._player = deepcopy(self._network).requires_grad_(False) if settings.averaging else self._network
        self._replay, self._hard_replay = Replay(settings.buffer_size), Replay(_HARD_BUFFER)
        # Two running totals: the positions that hunts have visited, and the blamed positions that were searched.
        self._hunted = np.zeros(2, dtype=np.int64)
        # In each game one side "strays": it makes a share of its moves at random. The other side so learns to answer
        # bad moves too, as it must in order to be unbeatable.
        self._straying_sides = self.rng.integers(2, size=games.size)
        self._straying_shares = self.rng.random(games.size)

    def learn(self) -> dict[str, float]:
        """One searched move in every game, perhaps a hunt, and then some steps of gradient descent."""
        settings, rules = self.settings, self.game.rules
        keys = rules.keys_of(self.games.observations())
        examples = self._searched(keys, settings.simulations)
        self._replay.add(**examples)

        _, ended = self.games.step(self._choose(keys, examples["policies"]))
        self._straying_sides[ended] = self.rng.integers(2, size=ended.sum())
        self._straying_shares[ended] = self.rng.random(ended.sum())

        if settings.hunt_every and self.games.steps // self.games.size % settings.hunt_every == 0:
            self._hunt()

        self._optimiser.param_groups[0]["lr"] = settings.learning_rate_at(self.games.steps)
        policy_loss, value_loss = np.mean([self._update() for _ in range(settings.gradient_steps)], axis=0)
        if settings.averaging:
            for average, trained in zip(self._player.parameters(), self._network.parameters(), strict=True):
                average.lerp_(trained.detach(), settings.averaging)
        figures = {"policy_loss": policy_loss, "value_loss": value_loss}
        if settings.hunt_every:
            figures |= {"hunt/visited": self._hunted[0], "hunt/searched": self._hunted[1]}
        return figures

    def policy(self) -> Snapshot:
        architecture = self.settings.architecture() | {"outputs": "logits", "symmetries": self.games.symmetries}
        weights = torch_state.copied_weights(torch_state.linear_layers(self._player))
        return Snapshot(self.game, architecture, weights)

    def state(self) -> Tensors:
        straying = {"straying_sides": self._straying_sides, "straying_shares": self._straying_shares}
        state = torch_state.training_state(self._network, self._optimiser)
        if self.settings.averaging:
            state |= with_prefix("average", self._player.state_dict())
        if self.settings.hunt_every:
            state |= with_prefix("hard_replay", self._hard_replay.state()) | {"hunted": self._hunted}
        return state | straying | with_prefix("replay", self._replay.state())

    def restore(self, state: Tensors) -> None:
        torch_state.restore_training(self._network, self._optimiser, state)
        if self.settings.averaging:
            torch_state.load_what_fits(self._player, under_prefix("average", state))
        if self.settings.hunt_every:
            self._hard_replay.restore(under_prefix("hard_replay", state))
            self._hunted = state["hunted"]
        self._replay.restore(under_prefix("replay", state))
        self._straying_sides, self._straying_shares = state["straying_sides"], state["straying_shares"]

    def start_from(self, policy: Snapshot, state: Tensors) -> None:
        for network in (self._network, self._player):
            torch_state.load_what_fits(torch_state.linear_layers(network), policy.tensors)

    def _as_network(self, layers: nn.Module) -> Network:
        return as_network(self.game.rules, partial(_predict, layers), self.games.symmetries)

    def _searched(self, keys: Array, simulations: int, temperature: float = 1.0) -> Tensors:
        """Search the positions `keys`, and return training examples with policy targets and value targets."""
        settings = self.settings
        found = search(self.game.rules, keys, self._as_network(self._network), simulations, temperature)
        policies = found.improved_policy(settings.inertia, settings.sharpness, settings.logit_range)
        return {"keys": keys, "policies": policies, "values": (policies * found.move_values).sum(axis=1)}

    def _hunt(self) -> None:
        """Find positions in which the network probably errs, search them, and add the results to both buffers."""
        player, width = self._as_network(self._player), self.settings.hunt_width
        blamed, visited = hunt(self.game.rules, player, width, self.games.symmetries, self.rng)
        blamed = self.rng.permutation(blamed)[:_HARD_EXAMPLES]
        self._hunted += (visited, len(blamed))
        if len(blamed):
            examples = self._searched(blamed, _HARD_SIMULATIONS, _HARD_TEMPERATURE)
            self._replay.add(**examples)
            self._hard_replay.add(**examples)

    def _choose(self, keys: Array, policies: Array) -> Array:
        """Each game's move. The straying side samples from `policies` or plays at random; the other plays greedily."""
        rules = self.game.rules
        cells = rules.free(keys)
        if self.settings.safe_straying and rules.variant.line_reward < 0:
            # Where completing a line loses, a random move would often end the game early, so prefer the other cells.
            safe = cells & ~rules.completing[rules.marks(keys, mover(keys))]
            cells = np.where(safe, safe, cells)
        moves_at_random = self.rng.random(len(keys)) < self._straying_shares
        strayed = sample(np.where(moves_at_random[:, None], rules.unpack(cells) != 0, policies), self.rng)
        return np.where(mover(keys) == self._straying_sides, strayed, policies.argmax(axis=1))

    def _batch(self) -> Tensors:
        size = self.settings.batch_size
        if not len(self._hard_replay):
            return self._replay.sample(size, self.rng)
        hard = self._hard_replay.sample(round(_HARD_SHARE * size), self.rng)
        usual = self._replay.sample(size - len(hard["keys"]), self.rng)
        return {name: np.concatenate([usual[name], hard[name]]) for name in usual}

    def _update(self) -> tuple[float, float]:
        rules, batch = self.game.rules, self._batch()
        outputs = self._network(torch.from_numpy(network_inputs(rules, batch["keys"])))
        logits = outputs[:, :-1].masked_fill(torch.from_numpy(rules.masks(batch["keys"]) == 0), _TAKEN)
        policy_loss = nn.functional.cross_entropy(logits, torch.from_numpy(batch["policies"]))
        value_loss = nn.functional.mse_loss(outputs[:, -1].tanh(), torch.from_numpy(batch["values"]))
        self._optimiser.zero_grad()
        (policy_loss + value_loss).backward()
        self._optimiser.step()
        return policy_loss.item(), value_loss.item()


def _predict(layers: nn.Module, inputs: Array) -> Array:
    with torch.no_grad():
        return np.asarray(layers(torch.from_numpy(inputs)).numpy())
