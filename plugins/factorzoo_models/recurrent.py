"""The LSTM models. Their networks are in `networks`, which loads torch and so is imported on first use."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from factorzoo.training import Dataset, Fit, Floats32, TorchModel
from factorzoo_models.linear import sigmoid

if TYPE_CHECKING:
    import torch

_HiddenSize = Annotated[int, Field(ge=1, le=4096)]
_DropoutRate = Annotated[float, Field(ge=0, lt=1)]


@dataclass
class Lstm(TorchModel):
    """An LSTM over each stock's last `history` days of features, after Kaiyuan Securities' report.

    The loss is MSE - `ic_weight` x |IC|, where the IC is across one day's stocks, which form one batch.
    |IC| equally rewards a network that ranks the stocks in reverse. So its output layer is negated whenever
    its IC on the training days is negative, and the validation loss uses the signed IC.
    The history, the weight of 1, the network's size and Adam are not from the report.
    """

    hidden: _HiddenSize = 32
    dropout: _DropoutRate = 0.1
    ic_weight: NonNegativeFloat = 0.0

    def __post_init__(self) -> None:
        if self.ic_weight and self.batch is not None:
            raise ValueError(
                f"`batch` must be null when `ic_weight` is {self.ic_weight}, since the IC is taken across "
                f"one day's stocks; got {self.batch}"
            )
        self._epoch_ics: list[torch.Tensor] = []

    def build(self, features: int) -> torch.nn.Module:
        from factorzoo_models.networks import LstmNetwork

        self._lstm_network = LstmNetwork(features, self.hidden, self.dropout, attention=False)
        return self._lstm_network

    def loss(self, output: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        from factorzoo_models.networks import compute_correlation

        mean_squared_error = super().loss(output, labels)
        if not self.ic_weight:
            return mean_squared_error
        ic = compute_correlation(output, labels)
        if not self.network.training:
            return mean_squared_error - self.ic_weight * ic
        self._epoch_ics.append(ic.detach())
        return mean_squared_error - self.ic_weight * ic.abs()

    def after_epoch(self, train: Dataset) -> None:
        if sum(self._epoch_ics) < 0:
            self._lstm_network.negate_output()
        self._epoch_ics.clear()

    def fit(self, train: Dataset, valid: Dataset, seed: int, /) -> Fit:
        import torch

        from factorzoo_models.networks import compute_correlation

        diagnostics = super().fit(train, valid, seed)
        if self.ic_weight:  # each epoch's ICs came from changing weights, so check the final weights too
            output, labels = torch.from_numpy(self.predict(train)), torch.from_numpy(train.labels)
            if sum(compute_correlation(output[day], labels[day]) for day in train.by_day()) < 0:
                self._lstm_network.negate_output()
        return diagnostics


@dataclass
class LstmClassifier(TorchModel):
    """Lin and Kang's LSTM for up or down, with or without attention (注意力机制).

    Over the LSTM's outputs H: M = tanh(W H), a = softmax(w'M), r = H a', h* = tanh(Wp r + Wx h_last),
    then dropout, a dense layer and a softmax over up and down. Without attention h* is h_last.
    The 20 days, the dropout of 0.5 and SGD on batches of 64 are from the paper; the network's size, the
    learning rate, the momentum of 0.9 and early stopping are not. It predicts the probability of up.
    """

    epochs: PositiveInt = 15
    learning_rate: PositiveFloat = 0.03
    batch: PositiveInt | None = 64
    hidden: _HiddenSize = 32
    dropout: _DropoutRate = 0.5
    attention: bool = True

    classifier: ClassVar[bool] = True

    def build(self, features: int) -> torch.nn.Module:
        from factorzoo_models.networks import LstmNetwork

        self._lstm_network = LstmNetwork(features, self.hidden, self.dropout, attention=self.attention)
        return self._lstm_network

    def loss(self, output: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
        import torch

        # A softmax over two classes equals the logistic function of the difference between their scores.
        return torch.nn.functional.binary_cross_entropy_with_logits(output, labels)

    def optimizer(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer:
        import torch

        return torch.optim.SGD(parameters, self.learning_rate, momentum=0.9, fused=True)

    def predict(self, data: Dataset, /) -> Floats32:
        return sigmoid(super().predict(data))

    def compute_mean_attention(self, data: Dataset, /) -> Floats32:
        """Return the attention weight of each day in the window, oldest first, averaged over `data`."""
        daily_sums = (
            self._lstm_network.compute_attention_weights(data.windows(day)).sum(axis=0)
            for day in data.by_day()
        )
        return np.asarray(sum(daily_sums) / len(data))
