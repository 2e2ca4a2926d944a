"""Each model against a synthetic signal that it should learn, or against a reference implementation."""

import sys

import numpy as np
import pytest
import torch
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from sklearn.svm import SVC

import factorzoo as fz
from factorzoo.training import Dataset
from factorzoo_models.networks import Attention
from tests.training.harness import (
    FAST_PARAMS,
    MODELS,
    create_builtin_model,
    create_market_data,
    get_out_of_sample_ic,
)


@pytest.mark.parametrize("model", ["lightgbm", "xgboost", "lstm", "lstm_ic"])
def test_trees_and_networks_beat_ridge_on_nonlinear_signal(harness, model):
    data = create_market_data(200, 60, lambda x: x[0] * x[1] + 0.3 * x[0])
    ridge_ic = get_out_of_sample_ic(harness.train_model(data, "ridge", end_row=149))
    report = harness.train_model(data, model, end_row=149)
    assert 0.1 < ridge_ic < 0.3
    assert get_out_of_sample_ic(report) > ridge_ic + 0.2
    assert report.importance.index[-1] == "c"


@pytest.mark.parametrize("model", ["lstm", "attention_lstm", "lstm_classifier", "svm"])
def test_sequence_models_learn_signal_from_earlier_days(harness, model):
    data = create_market_data(160, 60, lambda x: 2 * np.roll(x[0], 2, axis=0))
    params = FAST_PARAMS[model] | ({} if model == "svm" else {"epochs": 4})
    report = harness.train_model(data, model, end_row=119, scale="zscore", params=params)
    assert get_out_of_sample_ic(report) > 0.6


@pytest.mark.parametrize("seed", range(6))
def test_ic_loss_gives_positive_ic_for_every_seed(harness, seed):
    """With this `ic_weight`, about half of the seeds first learn to rank the stocks in reverse."""
    params = FAST_PARAMS["lstm_ic"] | {"ic_weight": 100, "epochs": 1}
    data = create_market_data(90, 30, lambda x: x[0])
    report = harness.train_model(data, "lstm_ic", end_row=69, seed=seed, params=params)
    assert get_out_of_sample_ic(report) > 0.4


def test_ic_loss_matches_worked_example():
    model = create_builtin_model("lstm_ic", ic_weight=2)
    model.network = model.build(1)
    output, labels = torch.tensor([3.0, 1.0, 2.0]), torch.tensor([-1.0, 0.0, 1.0])  # MSE 6, IC -0.5
    assert float(model.loss(output, labels)) == pytest.approx(6 - 2 * 0.5)
    model.network.eval()
    assert float(model.loss(output, labels)) == pytest.approx(6 + 2 * 0.5)
    assert float(model.loss(torch.ones(1), torch.zeros(1))) == 1


@pytest.mark.parametrize("model", MODELS)
def test_training_is_deterministic_for_given_seed(harness, model):
    data = create_market_data(70, 20, lambda x: x[0])
    rng_state = torch.random.get_rng_state()
    harness.train_model(data, model, end_row=59, seed=7)
    checksums = harness.read_fit_checksums()
    assert torch.equal(torch.random.get_rng_state(), rng_state)
    torch.rand(3)
    harness.train_model(data, model, end_row=59, seed=7)
    assert harness.read_fit_checksums() == checksums
    assert {name.rpartition(".")[2] for name in checksums} <= {"json", "txt", "safetensors"}
    if model not in ("equal_weight", "ridge"):
        harness.train_model(data, model, end_row=59, seed=8)
        assert harness.read_fit_checksums() != checksums


def test_equal_weight_applies_declared_directions(harness):
    data = create_market_data(70, 10)
    data.arrays["x2"][65, 0] = np.nan
    data.arrays["x1"][65, 1] = data.arrays["x2"][65, 1] = np.nan
    harness.train_model(data, "equal_weight", end_row=59)
    table = np.array([data.arrays[f"x{index}"][65] for index in range(3)])
    counts = np.isfinite(table).sum(axis=1, keepdims=True)
    percentiles = (rankdata(table, axis=1, nan_policy="omit") - 0.5) / counts
    expected = np.array([1, -1, 1]) @ np.nan_to_num(percentiles - 0.5) * np.sqrt(12) / 3
    expected[1] = np.nan  # it has fewer than half of the features
    np.testing.assert_allclose(harness.compute_values(data)[65], expected, atol=1e-6)


def test_ridge_matches_scikit_learn():
    rng = np.random.default_rng(0)
    values = rng.normal(2, [1, 5, 0.1, 0], (300, 100, 4))
    data = Dataset.from_arrays(values, values @ [1, -1, 3, 0] + rng.standard_normal((300, 100)))
    model = create_builtin_model("ridge", penalty=0.3)
    model.fit(data, data, 0)
    table = data.table()[:, :3].astype(float)
    table /= table.std(axis=0)
    expected = Ridge(alpha=0.3 * len(data)).fit(table, data.labels).predict(table)
    np.testing.assert_allclose(model.predict(data), expected, atol=1e-4)


@pytest.mark.parametrize("strength", [0.3, 3.0])
def test_linear_svm_matches_polynomial_kernel_of_degree_one(strength):
    rng = np.random.default_rng(0)
    values = rng.random((60, 40, 5))
    score = strength * (values[..., 0] - np.roll(values[..., 1], 1, axis=0)) + rng.normal(0.03, 0.3, (60, 40))
    data = Dataset.from_arrays(values, score > 0, history=4)
    model = create_builtin_model("svm", history=4)
    model.fit(data, data, 0)
    inputs = data.windows().reshape(len(data), -1)
    expected = SVC(kernel="poly", degree=1, C=1).fit(inputs, data.labels).decision_function(inputs)
    probability = model.predict(data)
    margins = np.log(probability / (1 - probability))
    assert np.abs(margins - expected).max() < 0.05 * expected.std()
    assert np.mean((margins > 0) == (expected > 0)) > 0.995


def test_attention_matches_paper_formulas():
    torch.manual_seed(0)
    layer, states = Attention(4), torch.randn(6, 3, 4)
    keys, query, pooled, last = (child.weight.detach().numpy() for child in layer.children())
    for example in range(3):
        hidden = states[:, example].numpy().T
        weights = np.exp(query @ np.tanh(keys @ hidden))[0]
        expected = np.tanh(pooled @ (hidden @ (weights / weights.sum())) + last @ hidden[:, -1])
        np.testing.assert_allclose(layer(states)[example].detach(), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "lstm"])
def test_early_stopping_restores_best_round(name):
    values = np.random.default_rng(0).standard_normal((30, 30, 2))
    train, valid = (Dataset.from_arrays(values, sign * values[..., 0]) for sign in (1, -1))
    params = {"history": 1} if name == "lstm" else {}
    model = create_builtin_model(name, patience=3, **params)
    fit = model.fit(train, valid, 0)
    assert len(fit.valid_loss) == 4
    assert np.mean((model.predict(valid) - valid.labels) ** 2) == pytest.approx(fit.valid_loss[0], rel=1e-4)


@pytest.mark.parametrize(("model", "module"), [("lstm_ic", "torch"), ("xgboost", "xgboost")])
def test_error_gives_install_command_when_extra_is_missing(harness, monkeypatch, model, module):
    data = create_market_data(70, 10)
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(fz.FactorzooError, match=rf'pip install "\.\[{module}\]"'):
        harness.train_model(data, model, end_row=59)
