"""The file names and keys of a stored model, which are part of workspace format 1."""

import json

import numpy as np
import pytest
from safetensors.numpy import load_file

from tests.training.harness import create_market_data

DATA = create_market_data(70, 10)
LSTM_KEYS = {
    *("lstm.weight_ih_l0", "lstm.weight_hh_l0", "lstm.bias_ih_l0", "lstm.bias_hh_l0"),
    *("head.weight", "head.bias"),
}


def train_into_directory(harness, model="ridge", **options):
    """Train `model`, and return the training's directory."""
    return harness.train_model(DATA, model, end_row=59, **options).path.parent


def read_json(path):
    return json.loads(path.read_bytes())


def test_metadata_has_format_1_keys(harness):
    directory = train_into_directory(harness, seed=3)
    metadata = harness.read_metadata()
    assert list(metadata.pop("checksums")) == ["features.json", "fit1/model/weights.json", "fit1/scaler.json"]
    assert metadata == {
        "stamp": directory.name,
        "model": "ridge",
        "method": "ridge",
        "params": {"penalty": 0.1},
        "features": ["a", "b", "c"],
        "directions": [1, -1, 0],
        "history": 1,
        "universe": "all",
        "horizon": 1,
        "label": "rank",
        "scale": "rank",
        "seed": 3,
        "train_start": "2021-01-04",
        "train_ends": [str(DATA.dates[59])],
    }


def test_feature_definitions_have_format_1_keys(harness):
    harness.write_registry("factors:\n  slow: {use: a, smooth: 3, transform: [winsorize, rank]}\n")
    definitions = read_json(train_into_directory(harness, features=["slow"]) / "features.json")
    assert definitions.keys() == {"dates", "features"}
    feature = definitions["features"]["slow"]
    assert feature.keys() == {"settings", "code", "trace"}
    assert feature["settings"] == {"slow": ["a", {}, 3, None, [["winsorize", 3.0], ["rank", None]]]}
    assert len(feature["trace"]) == len(definitions["dates"])


def test_definition_of_trained_feature_has_format_1_keys(harness):
    harness.train_model(DATA, name="base", end_row=29)
    definitions = read_json(train_into_directory(harness, features=["base"]) / "features.json")
    feature = definitions["features"]["base"]
    method_name, params, *_ = feature["settings"]["base"]
    assert method_name == "trained_model"
    assert params.keys() == {
        *("stamp", "model", "method", "params", "history", "universe", "horizon", "label", "scale", "seed"),
        *("train_start", "train_ends", "train_end"),
    }
    assert params["train_end"] == str(DATA.dates[29])
    assert len(feature["code"]) == 1  # the features' plugin; the core has no fingerprint


def test_scaler_weights_and_predictions_have_format_1_keys(harness):
    directory = train_into_directory(harness)
    assert read_json(directory / "fit1" / "scaler.json") == {"gain": [1, 1, 1], "offset": None}
    assert read_json(directory / "fit1" / "model" / "weights.json").keys() == {"weights", "intercept"}
    with np.load(directory / "predictions.npz") as predictions:
        dtype_kinds = {name: array.dtype.kind for name, array in predictions.items()}
    assert dtype_kinds == {"dates": "M", "assets": "U", "keys": "S", "values": "f"}


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("svm", {"weights.json"}),
        ("lightgbm", {"lightgbm.txt"}),
        ("xgboost", {"xgboost.json"}),
        ("lstm", {"network.safetensors", "inputs.txt"}),
    ],
)
def test_model_files_have_format_1_names(harness, model, expected):
    directory = train_into_directory(harness, model)
    assert {path.name for path in (directory / "fit1" / "model").iterdir()} == expected


def test_network_weights_have_format_1_keys(harness):
    directory = train_into_directory(harness, "attention_lstm")
    weights = load_file(directory / "fit1" / "model" / "network.safetensors")
    attention_keys = {f"attention.{name}.weight" for name in ("keys", "query", "pooled", "last")}
    assert weights.keys() == LSTM_KEYS | attention_keys
