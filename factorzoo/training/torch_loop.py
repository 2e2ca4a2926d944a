"""The torch training loop, for the CPU and for a CUDA GPU. Importing this module loads torch."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

import numpy as np
import torch

from factorzoo._utils.arrays import Ints
from factorzoo._utils.errors import FactorzooError
from factorzoo.protocols.model import Dataset, ExampleIndex, Fit, Floats32
from factorzoo.training.fit_progress import report_share

_MAX_GRADIENT_NORM = 3.0
_INFERENCE_BATCH_SIZE = 1024
_IMPORTANCE_SAMPLE_SIZE = 2048


class TrainableModel(Protocol):
    """The members of `TorchModel` that the loop uses."""

    network: torch.nn.Module
    epochs: int
    patience: int
    batch: int | None

    def loss(self, output: torch.Tensor, labels: torch.Tensor) -> torch.Tensor: ...

    def optimizer(self, parameters: Iterable[torch.nn.Parameter]) -> torch.optim.Optimizer: ...

    def after_epoch(self, train: Dataset) -> None: ...


def get_device() -> torch.device:
    """Return the CUDA GPU if there is one, else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def use_seed(seed: int) -> Iterator[None]:
    """Make torch deterministic inside the block, and restore the caller's random state on exit."""
    gpus = [torch.cuda.current_device()] if get_device().type == "cuda" else []
    if gpus:  # cuDNN's LSTM is deterministic only with a fixed cuBLAS workspace
        os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    cudnn = torch.backends.cudnn
    original_flags = cudnn.deterministic, cudnn.benchmark
    cudnn.deterministic, cudnn.benchmark = True, False
    try:
        with torch.random.fork_rng(gpus):
            torch.default_generator.manual_seed(seed)
            if gpus:
                torch.cuda.manual_seed(seed)
            yield
    finally:
        cudnn.deterministic, cudnn.benchmark = original_flags


class BatchLoader:
    """Gathers a batch's windows in one indexing step.

    On a GPU, the features are copied there once if they take less than a third of its free memory.
    """

    def __init__(self, data: Dataset, device: torch.device) -> None:
        self._data = data
        self._device = device
        self._buffer = np.empty(0, np.float32)
        self._gpu_values: torch.Tensor | None = None
        if device.type == "cuda":
            free_bytes, _ = torch.cuda.mem_get_info()
            if data.values.nbytes < free_bytes // 3:
                self._gpu_values = self._to_device(data.values).flatten(0, 1)

    def load_batch(self, examples: ExampleIndex) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the windows and the labels of `examples`.

        The next call overwrites the windows: allocating a buffer per batch would double the time.
        """
        labels = self._to_device(self._data.labels[examples])
        if self._gpu_values is not None:
            indices = self._to_device(self._data.compute_window_indices(examples))
            return self._gpu_values[indices].transpose(0, 1), labels
        size = len(labels) * self._data.history * len(self._data.features)
        if len(self._buffer) < size:
            self._buffer = np.empty(size, np.float32)
        return self._to_device(self._data.windows(examples, self._buffer)), labels

    def _to_device(self, array: Floats32 | Ints) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device)


def shuffle_batches(
    data: Dataset, batch_size: int | None, rng: np.random.Generator
) -> Sequence[ExampleIndex]:
    """Return one epoch's batches: `batch_size` examples from any days, or whole days if it is None."""
    if batch_size is None:
        days = data.by_day()
        return [days[index] for index in rng.permutation(len(days))]
    order = rng.permutation(len(data))
    return [order[batch] for batch in _split_batches(data, batch_size)]


def train_network(model: TrainableModel, train: Dataset, valid: Dataset, seed: int) -> Fit:
    """Train `model.network`, and restore the weights of the epoch with the lowest validation loss."""
    network = model.network
    rng = np.random.default_rng(seed)
    optimizer = model.optimizer(list(network.parameters()))
    train_loader, valid_loader = BatchLoader(train, get_device()), BatchLoader(valid, get_device())
    valid_batches = valid.by_day() if model.batch is None else _split_batches(valid, _INFERENCE_BATCH_SIZE)
    train_losses: list[float] = []
    valid_losses: list[float] = []
    best_state: dict[str, torch.Tensor] = {}
    for epoch in range(model.epochs):
        batches = shuffle_batches(train, model.batch, rng)
        loss_sum = _train_epoch(model, optimizer, train_loader, batches, epoch)
        train_losses.append(_validate_loss(loss_sum / len(train), epoch))
        model.after_epoch(train)
        loss_sum = _sum_validation_loss(model, valid_loader, valid_batches)
        valid_losses.append(_validate_loss(loss_sum / len(valid), epoch))
        best_epoch = int(np.argmin(valid_losses))
        if epoch == best_epoch:
            best_state = {name: value.clone() for name, value in network.state_dict().items()}
        elif epoch - best_epoch >= model.patience:
            break
    network.load_state_dict(best_state)
    windows, _ = valid_loader.load_batch(rng.permutation(len(valid))[:_IMPORTANCE_SAMPLE_SIZE])
    return Fit(train_losses, valid_losses, _compute_importance(network, windows))


def compute_outputs(network: torch.nn.Module, data: Dataset) -> Floats32:
    """Return the output of `network` for each example."""
    loader = BatchLoader(data, get_device())
    outputs = np.empty(len(data), np.float32)
    network.eval()
    with torch.no_grad():
        for examples in _split_batches(data, _INFERENCE_BATCH_SIZE):
            windows, _ = loader.load_batch(examples)
            outputs[examples] = network(windows).reshape(-1).cpu().numpy()
    return outputs


def _train_epoch(
    model: TrainableModel,
    optimizer: torch.optim.Optimizer,
    loader: BatchLoader,
    batches: Sequence[ExampleIndex],
    epoch: int,
) -> float:
    """Take one optimizer step per batch. Return the loss, summed over the examples."""
    model.network.train()
    parameters = list(model.network.parameters())
    loss_sum = torch.zeros((), device=get_device())  # on the device, so that no batch synchronizes a GPU
    for batch_index, examples in enumerate(batches):
        loss, example_count = _compute_batch_loss(model, loader, examples)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(parameters, _MAX_GRADIENT_NORM, foreach=True)
        optimizer.step()
        loss_sum += loss.detach() * example_count
        report_share((epoch + batch_index / len(batches)) / model.epochs)
    return float(loss_sum)


def _sum_validation_loss(model: TrainableModel, loader: BatchLoader, batches: Sequence[slice]) -> float:
    model.network.eval()
    with torch.no_grad():
        batch_losses = (_compute_batch_loss(model, loader, examples) for examples in batches)
        return sum(float(loss) * example_count for loss, example_count in batch_losses)


def _compute_batch_loss(
    model: TrainableModel, loader: BatchLoader, examples: ExampleIndex
) -> tuple[torch.Tensor, int]:
    """Return the batch's loss and its number of examples."""
    windows, labels = loader.load_batch(examples)
    return model.loss(model.network(windows).reshape(len(labels)), labels), len(labels)


def _split_batches(data: Dataset, batch_size: int) -> list[slice]:
    return [slice(start, start + batch_size) for start in range(0, len(data), batch_size)]


def _validate_loss(loss: float, epoch: int) -> float:
    if not math.isfinite(loss):
        raise FactorzooError(
            f"The loss became {loss} in epoch {epoch + 1}. Lower the model's `learning_rate`."
        )
    return loss


def _compute_importance(network: torch.nn.Module, windows: torch.Tensor) -> list[float]:
    """Return each feature's mean absolute gradient of the output, times its standard deviation."""
    windows = windows.detach().requires_grad_()
    # cuDNN differentiates an LSTM only in training mode, which would enable dropout.
    was_enabled = torch.backends.cudnn.enabled
    torch.backends.cudnn.enabled = False
    try:
        (gradient,) = torch.autograd.grad(network(windows).sum(), windows)
    finally:
        torch.backends.cudnn.enabled = was_enabled
    return (gradient.abs().mean(dim=(0, 1)) * windows.detach().std(dim=(0, 1), correction=0)).tolist()
