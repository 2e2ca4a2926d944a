"""Stored models: new days, corrections, changed features, corruption and interruptions."""

import errno
import shutil
import weakref
from dataclasses import replace

import numpy as np
import pytest

import factorzoo as fz
from factorzoo.store.models import PREDICTIONS_FILE, delete_model
from factorzoo.training import Features
from tests.training.harness import FEATURE_PLUGIN, MODELS, copy_data, create_market_data, truncate_data


@pytest.fixture
def predicted_day_counts(monkeypatch):
    """The number of days in each call of `Features.predict`."""
    counts = []
    original_predict = Features.predict

    def count_and_predict(self, model, mask, rows):
        counts.append(len(rows))
        return original_predict(self, model, mask, rows)

    monkeypatch.setattr(Features, "predict", count_and_predict)
    return counts


def compute_without_cache(harness, data):
    for path in harness.zoo.workspace.root.rglob(PREDICTIONS_FILE):
        path.unlink()
    return harness.compute_values(data)


@pytest.mark.parametrize("model", MODELS)
def test_new_day_is_scored_without_retraining(harness, model):
    data = create_market_data(80, 20, lambda x: x[0])
    harness.train_model(truncate_data(data, 79), model, end_row=59)
    checksums = harness.read_fit_checksums()
    values = harness.compute_values(data)
    assert harness.read_fit_checksums() == checksums
    assert np.isfinite(values[60:]).all()
    harness.train_model(data, model, end_row=59)
    np.testing.assert_array_equal(values, harness.compute_values(data))


def test_scoring_predicts_only_new_and_changed_days(harness, predicted_day_counts):
    data = create_market_data(90, 20)
    for values in data.arrays.values():
        values[:89, 7] = np.nan  # listed on the last day
    earlier = fz.Market(data).select_subset(slice(89), [stock for stock in range(20) if stock != 7]).data
    harness.train_model(earlier, "svm", end_row=59)
    predicted_day_counts.clear()
    harness.compute_values(earlier)
    assert predicted_day_counts == []
    before = harness.compute_values(data)
    assert predicted_day_counts == [1]
    corrected = copy_data(data)
    corrected.arrays["x0"][70, 3] += 1
    after = harness.compute_values(corrected)
    assert predicted_day_counts == [1, 3]
    assert np.argwhere(np.abs(after - before) > 0).tolist() == [[70, 3], [71, 3], [72, 3]]
    np.testing.assert_array_equal(after, compute_without_cache(harness, corrected))


def test_correction_before_train_end_changes_first_windows(harness):
    data = create_market_data(70, 20)
    harness.train_model(data, "lstm", end_row=59)
    before = harness.compute_values(data)
    corrected = copy_data(data)
    corrected.arrays["x0"][58] *= -1
    has_changed = np.abs(harness.compute_values(corrected) - before) > 0
    assert np.flatnonzero(has_changed.any(axis=1)).tolist() == [60]


def test_prediction_is_missing_after_its_bar_is_removed(harness):
    data = create_market_data(70, 20)
    harness.train_model(data, end_row=59)
    data.arrays["close"][65, 2] = np.nan
    assert np.argwhere(np.isnan(harness.compute_values(data)[60:])).tolist() == [[5, 2]]


def test_scoring_fails_when_feature_settings_change(harness):
    data = create_market_data(90, 20)
    entries = (
        "factors:\n  slow: {use: a, smooth: %d}\n  mix: {use: weighted_blend, with: {weights: {slow: 1}}}\n"
    )
    harness.write_registry(entries % 3)
    harness.train_model(data, end_row=59, features=["mix", "b"])
    before = harness.compute_values(data)
    harness.write_registry(entries % 4)
    with pytest.raises(fz.FactorzooError, match=r"definition of its feature 'mix' has changed.*Retrain"):
        harness.compute_values(data)
    harness.write_registry(entries % 3 + "  other: {use: c}\n")
    np.testing.assert_array_equal(harness.compute_values(data), before)


def test_scoring_fails_when_feature_code_changes_its_values(harness):
    data = create_market_data(90, 20)
    harness.train_model(data, end_row=59)
    before = harness.compute_values(data)
    harness.plugin_path.write_text(FEATURE_PLUGIN + "\nUNRELATED = 1\n")
    np.testing.assert_array_equal(harness.compute_values(data), before)
    harness.plugin_path.write_text(FEATURE_PLUGIN.replace('bars.array("x1")', '-bars.array("x1")'))
    with pytest.raises(fz.FactorzooError, match=r"feature 'b' has different values.*Retrain"):
        harness.compute_values(data)
    harness.train_model(data, end_row=59)
    np.testing.assert_allclose(harness.compute_values(data), before, atol=1e-6)


def test_stored_model_keeps_its_parameters_when_entry_is_deleted(harness):
    data = create_market_data(70, 20)
    harness.write_registry("models:\n  custom: {use: lstm, with: {hidden: 4, epochs: 1}}\n")
    harness.train_model(data, "custom", end_row=59)
    before = harness.compute_values(data)
    harness.write_registry("")
    np.testing.assert_array_equal(compute_without_cache(harness, data), before)


def test_trained_model_is_factor_and_can_be_feature(harness):
    data = create_market_data(160, 20, lambda x: x[0])
    harness.train_model(data, end_row=59)
    description = harness.zoo.show("blend")
    assert (description["direction"], description["inputs"]) == (1, {"factors": ["a", "b", "c"]})
    assert description["parameters"]["train_end"] == str(data.dates[59])
    report = harness.train_model(data, name="stack", end_row=119, features=["blend"])
    assert report.metadata.train_start == data.dates[60].item()
    with pytest.raises(fz.FactorzooError, match="depends on, the model 'blend'"):
        harness.train_model(data, end_row=139, features=["stack"])
    harness.train_model(data, "equal_weight", end_row=59)
    with pytest.raises(fz.FactorzooError, match="feature 'blend' has changed"):
        harness.compute_values(data, "stack")


def test_infinite_feature_fails_training_and_warns_in_scoring(harness, caplog):
    data = create_market_data(70, 20)
    harness.train_model(data, end_row=59)
    data.arrays["x1"][[30, 65], 4] = -np.inf
    with pytest.raises(fz.FactorzooError, match=f"'b' is infinite.* 600004.SH on {data.dates[30]}"):
        harness.train_model(data, "lstm", end_row=59)
    assert np.isfinite(harness.compute_values(data)[60:]).all()
    assert f"600004.SH on {data.dates[65]}" in caplog.text


def test_scoring_warns_when_feature_is_missing(harness, caplog):
    data = create_market_data(70, 20)
    harness.train_model(truncate_data(data, 69), end_row=59)
    data.arrays["x1"][69] = np.nan
    harness.compute_values(data)
    assert f"such as b on {data.dates[69]}" in caplog.text


def test_universe_selects_examples_but_all_stocks_are_scored(harness):
    members = np.zeros((70, 20), bool)
    members[:, 5:15] = True
    fit_calls = harness.register_spy()
    data = replace(create_market_data(70, 20), membership={"hs300": members})
    harness.train_model(data, "spy", end_row=59, universe="hs300")
    assert set(fit_calls[0][0].stocks) == set(range(5, 15))
    assert np.isfinite(harness.compute_values(data)[60:]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"name": "../up"}, "cannot be a name"),
        ({"name": "lms"}, "already among the factors"),
        ({"name": "ridge"}, "already among the models"),
        ({"name": "Blend"}, "share a directory"),
        ({"model": "lightgmb"}, "Did you mean 'lightgbm'"),
        ({"features": []}, "--feature or --tag"),
        ({"horizon": 0}, "`horizon` must be an integer from 1 to 250, got 0"),
        ({"seed": -1}, "`seed` must be an integer"),
        ({"label": "ranks"}, "Did you mean 'rank'"),
        ({"model": "svm", "label": "rank"}, "is a classifier"),
        ({"params": {"penalty": -1}}, "penalty"),
        ({"params": {"depth": 3}}, "Unknown parameter"),
        ({"model": "lstm_ic", "params": {"batch": 64}}, "across one day"),
        ({"train_end": "2030-01-01"}, "within the dates of the bars"),
        ({"end_row": 25, "horizon": 20}, "Too few days to train on"),
        ({"end_row": None}, "Too few days to walk forward"),
        ({"horizon": 100}, "no training examples"),
        ({"universe": "csi500"}, "import members"),
    ],
)
def test_invalid_request_is_rejected_without_changing_files(harness, options, message):
    data = create_market_data(70, 10)
    harness.train_model(data, end_row=59)
    files = sorted(harness.models_directory.rglob("*"))
    with pytest.raises(fz.FactorzooError, match=message):
        harness.train_model(data, **{"end_row": 59} | options)
    assert sorted(harness.models_directory.rglob("*")) == files


def test_training_fails_when_model_predicts_nan(harness):
    harness.register_spy()
    harness.get_spy_class().predict = lambda self, data: np.full(len(data), np.nan)
    with pytest.raises(fz.FactorzooError, match="one finite number per example"):
        harness.train_model(create_market_data(70, 10), "spy", end_row=59)
    assert not any(harness.models_directory.iterdir())


def test_earlier_model_survives_full_disk(harness, monkeypatch):
    data = create_market_data(70, 10)
    report = harness.train_model(data, end_row=59)
    before = harness.compute_values(data)

    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        harness.train_model(data, "equal_weight", end_row=49)
    names = {path.name for path in (harness.models_directory / "blend").iterdir()}
    assert names == {"model.json", report.metadata.training_id}
    np.testing.assert_array_equal(compute_without_cache(harness, data), before)


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\xff\xfe", b'{"stamp": "../.."}'])
def test_corrupt_metadata_affects_only_its_model(harness, content):
    data = create_market_data(70, 10)
    harness.train_model(data, end_row=59)
    harness.train_model(data, name="valid", end_row=59)
    (harness.models_directory / "blend" / "model.json").write_bytes(content)
    assert {"blend", "valid", "lms"} < set(harness.zoo.list().index)
    assert np.isfinite(harness.compute_values(data, "valid")[60:]).all()
    with pytest.raises(fz.FactorzooError, match=r"corrupt\. Train the model again"):
        harness.compute_values(data)
    harness.train_model(data, end_row=59)
    np.testing.assert_array_equal(harness.compute_values(data), harness.compute_values(data, "valid"))


def test_corrupt_predictions_are_recomputed_and_corrupt_weights_rejected(harness):
    data = create_market_data(70, 10)
    training_directory = harness.train_model(data, "lightgbm", end_row=59).path.parent
    before, stored = harness.compute_values(data), (training_directory / PREDICTIONS_FILE).read_bytes()
    for content in (b"", stored[:200], stored[:-400] + b"\x01" * 8 + stored[-392:]):
        (training_directory / PREDICTIONS_FILE).write_bytes(content)
        np.testing.assert_array_equal(harness.compute_values(data), before)
    weights_path = training_directory / "fit1" / "model" / "lightgbm.txt"
    weights_path.write_bytes(weights_path.read_bytes()[:500])
    with pytest.raises(fz.FactorzooError, match=r"lightgbm\.txt is missing or corrupt"):
        harness.compute_values(data)


def test_model_loads_after_workspace_is_moved(harness, tmp_path):
    data = create_market_data(70, 10)
    harness.train_model(data, end_row=59, name="合成")
    before = harness.compute_values(data, "合成")
    new_root = shutil.move(harness.zoo.workspace.root, tmp_path / "别处")
    harness.zoo = fz.Zoo(new_root, plugins=[harness.plugin_path])
    np.testing.assert_array_equal(harness.compute_values(data, "合成"), before)
    metadata = harness.read_metadata("合成")
    assert (metadata["features"], metadata["train_ends"]) == (["a", "b", "c"], [str(data.dates[59])])


def test_delete_model_deletes_only_exact_name(harness):
    harness.train_model(create_market_data(70, 10), end_row=59)
    assert not any(delete_model(harness.zoo.workspace, name) for name in ("other", "..", "", "blend/."))
    assert delete_model(harness.zoo.workspace, "blend")
    assert "blend" not in harness.zoo.catalogue.items["factors"]
    assert not any(harness.models_directory.iterdir())


def test_delete_model_keeps_user_files(harness):
    notes_path = harness.models_directory / "blend" / "notes" / "idea.txt"
    notes_path.parent.mkdir(parents=True)
    notes_path.write_text("user notes")
    harness.train_model(create_market_data(70, 10), end_row=59)
    delete_model(harness.zoo.workspace, "blend")
    assert [path for path in notes_path.parents[1].rglob("*") if path.is_file()] == [notes_path]


def test_scoring_fails_when_model_history_changes(harness):
    data = create_market_data(70, 10)
    harness.register_spy(history=3)
    harness.train_model(data, "spy", end_row=59)
    harness.get_spy_class().history = 4
    with pytest.raises(fz.FactorzooError, match="trained on 3 days of history"):
        harness.compute_values(data)


def test_scoring_frees_each_feature_after_reading_it(harness):
    data = create_market_data(70, 10)
    live_arrays = weakref.WeakValueDictionary()
    live_counts = []

    @fz.bar_factor(lookback=0)
    def tracked(bars, offset: int = 0):
        values = bars.array("x0") + offset
        live_arrays[id(values)] = values
        live_counts.append(len(live_arrays))
        return values

    harness.zoo.register(tracked)
    names = [f"tracked_{offset}" for offset in range(20)]
    entries = [f"  {name}: {{use: tracked, with: {{offset: {index}}}}}" for index, name in enumerate(names)]
    harness.write_registry("\n".join(["factors:", *entries]))
    harness.train_model(data, end_row=59, features=names)
    live_counts.clear()
    assert np.isfinite(harness.compute_values(data)[60:]).all()
    assert len(live_counts) >= len(names)
    assert max(live_counts) <= 4
