"""A base class that makes a `Model` of a torch network. torch is loaded only when the model is used."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, PositiveFloat, PositiveInt

from factorzoo.protocols.model import Dataset, Fit, Floats32

if TYPE_CHECKING:
    import torch

_INSTALL_COMMAND = 'pip install ".[torch]"'
_WEIGHTS_FILE = "network.safetensors"
_FEATURE_COUNT_FILE = "inputs.txt"


@dataclass
class TorchModel:
    """Implements `fit`, `predict`, `save` and `load` for the network that a subclass's `build` returns.

    A subclass may also override `loss`, `optimizer` and `after_epoch`. `batch` is the number of shuffled
    examples per batch, or None for one day's stocks. Training stops after `patience` epochs without a lower
    validation loss, and restores the best epoch.
    """

    history: Annotated[int, Field(ge=1, le=1000)] = 20
    epochs: PositiveInt = 30
    patience: PositiveInt = 4
    learning_rate: PositiveFloat = 0.002
    batch: PositiveInt | None = None

    requires: ClassVar[Mapping[str, str]] = {"torch": _INSTALL_COMMAND, "safetensors": _INSTALL_COMMAND}

    def build(self, features: int) -> torch.nn.Module:
        """Return a network that maps windows, example x `history` x `features`, to one number per example."""
        raise NotImplementedError(f"{type(self).__name__} must define build(features)")

    def loss(self, output: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        """Return one batch's loss. ``self.network.training`` is False for validation batches."""
        return (output - labels).square().mean()

    def optimizer(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        """Return the optimizer of the network's `parameters`."""
        import torch

        return torch.optim.Adam(parameters, self.learning_rate, fused=True)

    def after_epoch(self, train: Dataset) -> None:
        """Run after each epoch's training, before its validation."""

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        from factorzoo.training.torch_loop import train_network, use_seed

        with use_seed(seed):
            self._initialize_network(len(train.features))
            return train_network(self, train, valid, seed)

    def predict(self, data: Dataset, /) -> Floats32:
        from factorzoo.training.torch_loop import compute_outputs

        return compute_outputs(self.network, data)

    def save(self, directory: Path, /) -> None:
        from safetensors.torch import save

        weights = {
            name: value.cpu().clone().contiguous() for name, value in self.network.state_dict().items()
        }
        (directory / _WEIGHTS_FILE).write_bytes(save(weights))
        (directory / _FEATURE_COUNT_FILE).write_text(str(self._feature_count), encoding="utf-8")

    def load(self, directory: Path, /) -> None:
        from safetensors.torch import load

        from factorzoo.training.torch_loop import use_seed

        feature_count = int((directory / _FEATURE_COUNT_FILE).read_text(encoding="utf-8"))
        with use_seed(0):  # building draws initial weights, which must not advance the caller's generator
            self._initialize_network(feature_count)
        self.network.load_state_dict(load((directory / _WEIGHTS_FILE).read_bytes()))

    def _initialize_network(self, feature_count: int) -> None:
        from factorzoo.training.torch_loop import get_device

        self._feature_count = feature_count
        self.network: torch.nn.Module = self.build(feature_count).to(get_device())
