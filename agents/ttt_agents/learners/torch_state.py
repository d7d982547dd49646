"""Torch networks and optimisers as plain arrays."""

from collections.abc import Iterable

import torch

from ttt_agents.storage.tensors import Tensors, under_prefix, with_prefix


def training_state(network: torch.nn.Module, optimiser: torch.optim.Optimizer) -> Tensors:
    state = with_prefix("network", network.state_dict())
    for parameter, moments in optimiser.state_dict()["state"].items():
        state |= with_prefix(f"optimiser/{parameter}", moments)
    return state


def restore_training(network: torch.nn.Module, optimiser: torch.optim.Optimizer, state: Tensors) -> None:
    network.load_state_dict(_as_torch(under_prefix("network", state)))
    saved = optimiser.state_dict()
    for parameter in saved["param_groups"][0]["params"]:
        if moments := under_prefix(f"optimiser/{parameter}", state):
            saved["state"][parameter] = _as_torch(moments)
    optimiser.load_state_dict(saved)


def load_what_fits(network: torch.nn.Module, weights: Tensors) -> None:
    """Load the weights whose names and shapes match the network's, and leave its other weights unchanged."""
    shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    fitting = {name: array for name, array in weights.items() if shapes.get(name) == array.shape}
    network.load_state_dict(_as_torch(fitting), strict=False)


def linear_layers(layers: Iterable[torch.nn.Module]) -> torch.nn.Sequential:
    """The Linear layers alone, not copied, and so numbered 0, 1, 2 and so on as in a saved policy."""
    return torch.nn.Sequential(*(layer for layer in layers if isinstance(layer, torch.nn.Linear)))


def copied_weights(network: torch.nn.Module) -> Tensors:
    return {name: tensor.numpy().copy() for name, tensor in network.state_dict().items()}


def _as_torch(tensors: Tensors) -> dict[str, torch.Tensor]:
    return {name: torch.from_numpy(tensor) for name, tensor in tensors.items()}
