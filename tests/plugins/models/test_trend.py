"""The trend study's labels, inputs and metrics."""

import datetime as dt

import numpy as np
import pytest
from sklearn.metrics import precision_recall_fscore_support

import factorzoo as fz
from factorzoo.market import Market
from factorzoo.testing import simulate
from factorzoo_models.trend.ensemble import build_ensemble_features, create_ensemble_members, fit_and_predict
from factorzoo_models.trend.metrics import compute_bootstrap_interval, compute_f_measure, compute_metrics
from factorzoo_models.trend.paper_inputs import BASIC, WITH_INDICATORS, WITH_RULES, build_paper_features
from factorzoo_models.trend.sample import select_sample
from tests.training.harness import PRICE_FIELDS, copy_data, truncate_data

DATA = simulate(20, 260, seed=2).data
LAST_TRAINING_ROW = 179


def create_sample(data, **options):
    engine = fz.Engine(fz.Zoo().catalogue, lambda: Market(data))
    return select_sample(engine, train_end=data.dates[LAST_TRAINING_ROW].item(), **options)


def build_all_inputs(sample):
    paper_features = [build_paper_features(sample, inputs) for inputs in (BASIC, WITH_INDICATORS, WITH_RULES)]
    return [features.values for features in (*paper_features, build_ensemble_features(sample))]


def test_label_is_direction_between_next_two_opens():
    data = copy_data(DATA)
    data.arrays["open"][100:105, 0] = [10, 11, 11 * (1 - 1e-15), 10.5, 12]
    sample = create_sample(data)
    assert sample.labels[99:103, 0].tolist() == [1, 1, 0, 1]
    assert np.isnan(sample.labels[-2:]).all()
    assert (sample.split.valid[-1], sample.test_rows[0]) == (LAST_TRAINING_ROW - 2, LAST_TRAINING_ROW + 1)


def test_inputs_ignore_later_days():
    full, truncated = create_sample(DATA), create_sample(truncate_data(DATA, 200))
    for longer, shorter in zip(build_all_inputs(full), build_all_inputs(truncated), strict=True):
        np.testing.assert_array_equal(longer[:200], shorter)


def test_inputs_ignore_level_of_adjusted_prices():
    data = copy_data(DATA)
    for name in PRICE_FIELDS:
        data.arrays[name][:] *= np.linspace(0.1, 30, 20)
    for expected, actual in zip(
        build_all_inputs(create_sample(DATA)), build_all_inputs(create_sample(data)), strict=True
    ):
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_paper_features_are_scaled_on_training_period():
    sample = create_sample(DATA)
    features = build_paper_features(sample, WITH_INDICATORS)
    assert features.names[:7] == ("open", "high", "low", "close", "volume", "amount", "turnover")
    training_values = features.values[sample.training_period, 0]
    low, high = (DATA.arrays[name][sample.training_period, 0] for name in ("low", "high"))
    assert features.values[220, 0, 3] == pytest.approx(
        (DATA.arrays["close"][220, 0] - np.nanmin(low)) / (np.nanmax(high) - np.nanmin(low)), abs=1e-5
    )
    np.testing.assert_allclose(training_values[:, 4:].min(axis=0), [0] * 3 + [-1] * 7, atol=1e-5)
    np.testing.assert_allclose(training_values[:, 4:].max(axis=0), 1, atol=1e-5)
    rules = build_paper_features(sample, WITH_RULES, paper_table=True)
    assert rules.names[8] == "k_paper_rule"
    windows = rules.build_dataset(sample.labels, sample.test_rows, 20).windows()
    assert set(np.unique(windows[..., 7:])) == {-1, 1}


def test_stock_selection_uses_only_training_period():
    data = copy_data(DATA)
    least_traded = np.nansum(data.arrays["amount"][: LAST_TRAINING_ROW + 1], axis=0).argmin()
    data.arrays["amount"][LAST_TRAINING_ROW + 1 :, least_traded] *= 1e6
    columns = create_sample(data, max_stocks=5).columns
    assert len(columns) == 5
    assert least_traded not in columns


def test_ensemble_detects_synthetic_reversal_but_not_noise():
    def evaluate_ensemble(data):
        sample = create_sample(data)
        probabilities = fit_and_predict(sample, build_ensemble_features(sample), create_ensemble_members(), 0)
        return compute_metrics(sample.test_labels, [probabilities])

    noise_metrics = evaluate_ensemble(DATA)
    assert noise_metrics["low"] < 0.5 < noise_metrics["high"]
    data = copy_data(DATA)
    drift = np.cumprod(1 - 0.02 * np.nan_to_num(np.sign(data.arrays["close"] - data.arrays["open"])), axis=0)
    for name in PRICE_FIELDS:
        data.arrays[name][2:] *= drift[:-2]
    assert evaluate_ensemble(data)["gain_low"] > 0.15


@pytest.mark.parametrize("up_fraction", [0.0, 0.3, 0.9, 1.0])
def test_f_measure_matches_scikit_learn(up_fraction):
    is_up, is_predicted_up = np.random.default_rng(0).random((2, 500)) < [[0.6], [up_fraction]]
    precision, recall, *_ = precision_recall_fscore_support(
        is_up, is_predicted_up, average="weighted", zero_division=0
    )
    assert compute_f_measure(is_up, is_predicted_up) == pytest.approx(
        2 * precision * recall / (precision + recall)
    )


def test_bootstrap_interval_resamples_whole_days():
    """Fifty perfectly correlated stocks count as one observation per day."""
    low, high = compute_bootstrap_interval(np.tile([0.0, 50.0], 200), np.full(400, 50.0))
    assert (low, high) == pytest.approx((0.5 - 1.96 * 0.025, 0.5 + 1.96 * 0.025), abs=0.004)


def test_metrics_match_worked_example():
    labels = np.array([[1, 1, 0], [1, np.nan, 0]])
    metrics = compute_metrics(labels, [np.array([[0.9, 0.9, 0.1], [0.9, np.nan, 0.1]]), np.full((2, 3), 0.7)])
    expected = {"accuracy": 0.8, "worst_seed": 0.6, "best_seed": 1, "majority": 0.6, "called_up": 0.8}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)


def test_sample_rejects_dates_out_of_order():
    with pytest.raises(fz.FactorzooError, match="must be in that order"):
        create_sample(DATA, end=dt.date(2021, 2, 1))


def test_real_sample_has_expected_base_rate(real_data, tmp_path):
    zoo = fz.Zoo(tmp_path)
    zoo.import_bars(real_data / "sse50" / "daily.parquet")
    sample = select_sample(zoo.engine())
    assert sample.split.end == dt.date(2015, 12, 31)
    assert sample.dates[sample.test_rows[-1]] == np.datetime64("2017-12-29")
    assert np.nanmean(sample.test_labels) == pytest.approx(0.524, abs=0.002)
    closed_up = (sample.get_field("close") >= sample.get_field("open"))[sample.test_rows]
    has_label = ~np.isnan(sample.test_labels)
    assert (closed_up == sample.test_labels)[has_label].mean() < 0.52  # 0.89 if the label leaked
