"""A saved network as a torch module that needs nothing else to play. docs/export.md is its manual."""

from typing import Any

import torch

from ttt_agents.storage.tensors import Tensors
from ttt_envs.errors import InputError
from ttt_envs.game.rules import Rules
from ttt_envs.game.symmetry import symmetries

ACTIVATIONS: dict[str, type[torch.nn.Module]] = {"relu": torch.nn.ReLU, "tanh": torch.nn.Tanh}


class PolicyModule(torch.nn.Module):
    """From a batch of planes to a score for each cell, with -inf for a taken cell. The argmax is the move.

    So that the module can be exported, it uses only operations that ONNX has, and never branches on a board.
    An image of a board is one of its rotations or reflections.
    """

    sources: torch.Tensor  # for each image, the cell of the original that each of its cells shows
    destinations: torch.Tensor  # for each image, the cell in which each cell of the original appears
    place_values: torch.Tensor  # what each cell adds to the number of each image
    move_counts: torch.Tensor

    def __init__(self, rules: Rules, architecture: dict[str, Any], tensors: Tensors) -> None:
        super().__init__()
        self.board_shape, self.cells = rules.observation_shape, rules.cells
        self.counts_moves = architecture["kind"] == "policy-value"
        self.layers = _layers(architecture, tensors)
        every_image = symmetries(rules).sources
        sources = torch.tensor(every_image if architecture["symmetries"] else every_image[:1])
        destinations = sources.argsort(dim=1)
        self.register_buffer("sources", sources)
        self.register_buffer("destinations", destinations)
        # The buffers hold integers, which `half()` leaves alone. Half precision is too coarse to tell images apart.
        self.register_buffer("place_values", (2**destinations).T.contiguous())
        self.register_buffer("move_counts", torch.arange(rules.cells))
        self.eval()

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        if observations.shape[1:] != self.board_shape:
            raise InputError(
                f"This module takes a batch of planes, each of shape {self.board_shape}, "
                f"and not a tensor of shape {tuple(observations.shape)}."
            )
        planes = observations.flatten(1, 2).float()
        own, other = planes[:, :, 0], planes[:, :, 1]
        marks, images = own + other, self._least_images(own, other)
        sources = self.sources[images]
        inputs = torch.stack([own.gather(1, sources), other.gather(1, sources)], dim=2).flatten(1)
        if self.counts_moves:
            flags = marks.sum(dim=1, keepdim=True) == self.move_counts
            inputs = torch.cat([inputs, flags.to(inputs.dtype)], dim=1)
        outputs: torch.Tensor = self.layers(inputs.to(next(self.layers.parameters()).dtype))
        scores = outputs.gather(1, self.destinations[images])  # this leaves out AlphaZero's value, which comes last
        return scores.masked_fill(marks > 0, -torch.inf)

    def _least_images(self, own: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
        """The image of each board that `Symmetries.canonical` would pick.

        The two planes are compared in turn, because a float32 cannot hold one exact number for both.
        """
        # This is no matrix product, because `torch.autocast` would compute that in half precision.
        own_numbers, other_numbers = ((plane[:, :, None] * self.place_values).sum(dim=1) for plane in (own, other))
        is_beaten = own_numbers > own_numbers.amin(dim=1, keepdim=True)
        return other_numbers.masked_fill(is_beaten, torch.inf).argmin(dim=1)


def _layers(architecture: dict[str, Any], tensors: Tensors) -> torch.nn.Sequential:
    layers = torch.nn.Sequential()
    for index in range(len(architecture["hidden"]) + 1):
        if index:
            layers.append(ACTIVATIONS[architecture["activation"]]())
        weights = {name: torch.tensor(tensors[f"{index}.{name}"], dtype=torch.float32) for name in ("weight", "bias")}
        outputs, inputs = weights["weight"].shape
        linear = torch.nn.Linear(inputs, outputs, device="meta")  # "meta" skips the random initialisation
        linear.load_state_dict(weights, assign=True)
        layers.append(linear)
    return layers
