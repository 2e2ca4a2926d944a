"""Batching and error handling in the torch training loop."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import factorzoo as fz
from factorzoo.training import Dataset
from factorzoo.training.torch_loop import BatchLoader, get_device, shuffle_batches
from tests.training.harness import create_builtin_model


@pytest.mark.parametrize("use_gpu_gather", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_windows_and_batches_match_reference_slices(seed, use_gpu_gather):
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((12, 5, 3), np.float32)
    history = int(rng.integers(1, 8))
    labels = np.where(rng.random((12, 5)) < 0.6, rng.random((12, 5)), np.nan)
    data = Dataset.from_arrays(values, labels, history=history)
    padded = np.pad(values, [(history - 1, 0), (0, 0), (0, 0)], mode="edge")
    expected = np.array([padded[day : day + history, stock] for day, stock in np.argwhere(labels >= 0)])
    np.testing.assert_array_equal(data.windows(), expected)
    np.testing.assert_array_equal(data.table(), expected[:, -1])

    loader = BatchLoader(data, get_device())
    if use_gpu_gather:  # exercises that code path on any device
        loader._gpu_values = torch.from_numpy(values).to(get_device()).flatten(0, 1)
    all_examples = np.arange(len(data))
    for batch_size in (None, 7):
        batches = shuffle_batches(data, batch_size, rng)
        batched_examples = np.concatenate([all_examples[batch] for batch in batches])
        np.testing.assert_array_equal(np.sort(batched_examples), all_examples)
        for batch in batches:
            windows, batch_labels = loader.load_batch(batch)
            np.testing.assert_array_equal(windows.cpu(), expected[batch])
            np.testing.assert_array_equal(batch_labels.cpu(), data.labels[batch])
            if batch_size is None:
                assert len(set(data.days[batch])) == 1


def test_training_fails_when_loss_is_not_finite():
    data = Dataset.from_arrays(np.ones((5, 4, 1)), np.full((5, 4), 1e30))
    with pytest.raises(fz.FactorzooError, match=r"loss became .* in epoch 1"):
        create_builtin_model("lstm").fit(data, data, 0)


def test_importing_training_does_not_load_torch():
    script = "import sys, factorzoo.training; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
