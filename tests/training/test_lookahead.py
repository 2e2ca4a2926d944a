"""No data after a day may affect that day's prediction."""

import datetime as dt
import json

import numpy as np
import pytest

import factorzoo as fz
from factorzoo.cross_section import rank_ic
from factorzoo.market import Market
from factorzoo.testing import simulate
from factorzoo.training import labels_from, split_at, walk_forward
from tests.training.harness import (
    MODELS,
    PRICE_FIELDS,
    copy_data,
    create_market_data,
    get_out_of_sample_ic,
    truncate_data,
)


def replace_data_after(data, row):
    """Replace the prices and features after `row`, with suspensions and limit-up opens on the next day."""
    changed, other = copy_data(data), create_market_data(*data.arrays["open"].shape, seed=99)
    for name, values in changed.arrays.items():
        if name.startswith("x"):
            values[row + 1 :] = 50 * other.arrays[name][row + 1 :] + 7
        else:
            values[row + 1 :] = values[row] * other.arrays[name][row + 1 :] / other.arrays[name][row]
            values[row + 1, :5] = np.nan
            values[row + 1 :, 5:10] *= 1.2
    return changed


@pytest.mark.parametrize("model", MODELS)
def test_predictions_ignore_later_data(harness, model):
    data = create_market_data(170, 24, lambda x: x[0])
    harness.train_model(data, model)
    before = harness.compute_values(data)
    changed = replace_data_after(data, 155)
    harness.train_model(changed, model)
    after = harness.compute_values(changed)
    assert np.isfinite(before[155]).all()
    np.testing.assert_array_equal(after[:156], before[:156])
    assert not np.allclose(after[157:], before[157:])


@pytest.mark.parametrize(
    ("model", "scale"), [("ridge", "minmax"), ("ridge", "zscore"), ("lightgbm", "rank"), ("lstm", "minmax")]
)
def test_scaler_and_model_ignore_test_period(harness, model, scale):
    data = create_market_data(130, 24, lambda x: x[0])
    harness.train_model(data, model, end_row=99, horizon=20, scale=scale)
    before = harness.read_fit_checksums()
    assert {"fit1/scaler.json"} < before.keys()
    harness.train_model(replace_data_after(data, 99), model, end_row=99, horizon=20, scale=scale)
    assert harness.read_fit_checksums() == before
    harness.train_model(replace_data_after(data, 50), model, end_row=99, horizon=20, scale=scale)
    assert harness.read_fit_checksums() != before


def test_min_max_scaler_is_fitted_on_training_examples(harness):
    fit_calls, data = harness.register_spy(), create_market_data(130)
    report = harness.train_model(data, "spy", end_row=99, scale="minmax")
    train, _ = fit_calls[0]
    np.testing.assert_allclose(
        [train.table().min(axis=0), train.table().max(axis=0)], [[-1] * 3, [1] * 3], 1e-5
    )
    gain = json.loads((report.path.parent / "fit1" / "scaler.json").read_text())["gain"]
    assert gain[0] == pytest.approx(2 / np.ptp(data.arrays["x0"][: train.days[-1] + 1]))


def test_rows_with_overlapping_labels_are_purged(harness):
    fit_calls = harness.register_spy()
    harness.train_model(create_market_data(200), "spy", end_row=149, horizon=20)
    train, valid = fit_calls[0]
    # Day 128's label ends at the open of day 149. The last fifth of days 0-128 starts on 103.
    assert (valid.days[0], valid.days[-1]) == (103, 128)
    assert (train.days[0], train.days[-1]) == (0, 81)
    assert (len(train.values), len(valid.values)) == (82, 129)


def test_up_label_is_missing_for_missing_return(harness):
    fit_calls = harness.register_spy()
    rising = create_market_data(60, signal=lambda x: 10)
    harness.train_model(rising, "spy", end_row=59, horizon=5, label="up")
    train, valid = fit_calls[0]
    assert valid.days[-1] == 53
    assert set(train.labels) == set(valid.labels) == {1}
    up = labels_from(np.array([[np.nan, -1e-15, 0.0, -0.001, 0.01]]), "up")
    np.testing.assert_array_equal(up, [[np.nan, 1, 1, 0, 1]])


def test_labels_follow_trading_rules(harness):
    fit_calls, data = harness.register_spy(), create_market_data(100)
    for name in PRICE_FIELDS:
        data.arrays[name][31, 0] = np.nan
        data.arrays[name][41:, 1] *= 1.15
    harness.train_model(data, "spy", end_row=99, horizon=5, label="return")
    train, _ = fit_calls[0]
    labels = dict(
        zip(zip(train.days.tolist(), train.stocks.tolist(), strict=True), train.labels, strict=True)
    )
    unlabelled = {(day, stock) for day in range(60) for stock in range(40)} - labels.keys()
    assert unlabelled == {(30, 0), (31, 0), (40, 1)}
    opens = data.arrays["open"]
    assert labels[10, 3] == pytest.approx(opens[16, 3] / opens[11, 3] - 1)
    assert labels[25, 0] == pytest.approx(data.arrays["close"][30, 0] / opens[26, 0] - 1)


def test_default_label_is_standardized_rank_within_day(harness):
    fit_calls, data = harness.register_spy(), create_market_data(60, 5)
    harness.train_model(data, "spy", end_row=59)
    ranks = (data.arrays["open"][2] / data.arrays["open"][1]).argsort().argsort()
    np.testing.assert_allclose(fit_calls[0][0].labels[:5], (ranks - 2) / np.sqrt(2), atol=1e-6)


def test_labels_select_examples_without_changing_windows(harness):
    fit_calls, data = harness.register_spy(history=4), create_market_data(160)
    harness.train_model(data, "spy", end_row=99)
    baseline_values = harness.compute_values(data)
    data_with_jumps = copy_data(data)
    jumps = np.random.default_rng(1).random((160, 40)) < 0.2  # a limit-up open removes the previous label
    for name in PRICE_FIELDS:
        data_with_jumps.arrays[name][:] *= np.cumprod(np.where(jumps, 1.13, 1), axis=0)
    harness.train_model(data_with_jumps, "spy", end_row=99)
    (full, _), (subset, _) = fit_calls
    assert len(subset) < 0.85 * len(full)
    np.testing.assert_array_equal(subset.windows(), full.windows(subset.days * 40 + subset.stocks))
    np.testing.assert_array_equal(harness.compute_values(data_with_jumps), baseline_values)

    report = harness.train_model(data_with_jumps, "lstm", end_row=99)
    assert abs(get_out_of_sample_ic(report)) < 0.07  # three standard errors


@pytest.mark.parametrize("model", MODELS)
def test_ic_is_insignificant_on_random_walk(harness, model):
    data = simulate(60, 260, seed=3).data
    features = ["reversal", "volatility", "rsi", "k", "ma", "macd_rule"]
    harness.train_model(data, model, end_row=119, features=features)
    values = harness.compute_values(data)
    assert np.isnan(values[:120]).all()
    trading = fz.Trading(Market(data))
    ic = rank_ic(values, np.where(trading.eligible, trading.forward_returns(1), np.nan))[120:-2]
    assert abs(ic.mean()) < 3 * ic.std() / np.sqrt(len(ic)) < 0.05


def test_walk_forward_keeps_fits_and_values_when_days_are_appended(harness):
    data = create_market_data(400, 12)
    short_report = harness.train_model(truncate_data(data, 290))
    before = harness.compute_values(truncate_data(data, 290))
    long_report = harness.train_model(data)
    assert short_report.metadata.train_ends == [dt.date(2021, 6, 30), dt.date(2021, 12, 31)]
    assert long_report.metadata.train_ends == [*short_report.metadata.train_ends, dt.date(2022, 6, 30)]
    np.testing.assert_array_equal(harness.compute_values(data)[:290], before)
    first_row = np.flatnonzero(np.isfinite(before).any(axis=1))[0]
    assert data.dates[first_row] == np.datetime64("2021-07-01")


def test_each_day_is_scored_by_last_earlier_fit(harness):
    data = create_market_data(300, 12, lambda x: x[0])
    harness.train_model(data)
    end_row = int(np.searchsorted(data.dates, np.datetime64("2021-12-31")))
    harness.train_model(data, name="second", end_row=end_row)
    walk_forward_values, second_values = harness.compute_values(data), harness.compute_values(data, "second")
    np.testing.assert_array_equal(walk_forward_values[end_row + 1 :], second_values[end_row + 1 :])
    harness.train_model(data, name="first", train_end="2021-06-30")
    np.testing.assert_array_equal(
        walk_forward_values[: end_row + 1], harness.compute_values(data, "first")[: end_row + 1]
    )


@pytest.mark.parametrize("seed", range(10))
def test_no_label_crosses_split_boundary(seed):
    rng = np.random.default_rng(seed)
    dates, horizon = create_market_data(900, 1).dates, int(rng.integers(1, 120))
    labelled_rows = np.flatnonzero(rng.random(900) < 0.8)
    splits = walk_forward(dates, labelled_rows, horizon, int(rng.integers(1, 13)))
    for split in [*splits, split_at(dates, labelled_rows, dates[700].item(), horizon)]:
        assert split.train[-1] + 1 + horizon < split.valid[0]
        assert dates[split.valid[-1] + 1 + horizon] <= np.datetime64(split.end)
        assert np.isin([*split.train, *split.valid], labelled_rows).all()


def test_feature_absent_in_training_is_ignored_in_scoring(harness, caplog):
    data = create_market_data(130)
    data.arrays["x2"][:100] = np.nan
    harness.train_model(data, "lstm", end_row=99)
    assert "no value in the training period: c" in caplog.text
    other = copy_data(data)
    other.arrays["x2"][:] *= -1
    np.testing.assert_array_equal(harness.compute_values(other), harness.compute_values(data))
