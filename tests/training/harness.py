"""Markets with features and returns that a test controls, and a model that records its datasets."""

import json
from dataclasses import replace

import numpy as np

import factorzoo as fz
from factorzoo.market import ArrayData, Market, sessions
from factorzoo.training import create_model, train_model

PRICE_FIELDS = ("open", "high", "low", "close")
FEATURES = ["a", "b", "c"]
FEATURE_PLUGIN = """
import factorzoo as fz

@fz.bar_factor(lookback=0, direction=1)
def a(bars):
    return bars.array("x0")

@fz.bar_factor(lookback=0, direction=-1)
def b(bars):
    return bars.array("x1")

@fz.bar_factor(lookback=0)
def c(bars):
    return bars.array("x2")
"""
FAST_PARAMS = {
    "lightgbm": {"rounds": 40, "learning_rate": 0.2},
    "xgboost": {"rounds": 40, "learning_rate": 0.2},
    **{name: {"epochs": 2, "history": 3, "hidden": 8, "learning_rate": 0.02} for name in ("lstm", "lstm_ic")},
    **{name: {"epochs": 1, "history": 3, "hidden": 8} for name in ("attention_lstm", "lstm_classifier")},
    "svm": {"history": 3},
}
MODELS = ["equal_weight", "ridge", *FAST_PARAMS]


def create_market_data(day_count=200, stock_count=40, signal=lambda x: 0, seed=0):
    """Create prices and three random fields, `x`.

    Day t's `signal(x)` is added to the return between the opens of t + 1 and t + 2.
    """
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((3, day_count, stock_count))
    returns = 0.005 * rng.standard_normal((day_count, stock_count))
    returns[2:] += 0.005 * np.broadcast_to(signal(x), returns.shape)[:-2]
    prices = 10 * np.cumprod(1 + returns, axis=0)
    arrays = {name: prices.copy() for name in PRICE_FIELDS}
    dates = sessions()[sessions() >= np.datetime64("2021-01-04")][:day_count]
    assets = [f"{600000 + index}.SH" for index in range(stock_count)]
    return ArrayData(dates, assets, arrays | {f"x{index}": x[index] for index in range(3)})


def copy_data(data):
    """Return a copy of `data` with writable arrays."""
    return replace(data, arrays={name: values.copy() for name, values in data.arrays.items()})


def truncate_data(data, day_count):
    return Market(data).select_subset(slice(day_count)).data


def get_out_of_sample_ic(report):
    return report.summary.loc["out of sample", "rank_ic"]


def create_builtin_model(name, **params):
    return create_model(fz.Zoo().catalogue.get_model(name), params)


class ModelHarness:
    """A workspace that holds only models. Each call takes the market data as an argument."""

    def __init__(self, directory):
        directory.mkdir(exist_ok=True)
        self.plugin_path = directory / "features.py"
        self.plugin_path.write_text(FEATURE_PLUGIN)
        self.zoo = fz.Zoo(directory / "zoo", plugins=[self.plugin_path])

    @property
    def models_directory(self):
        return self.zoo.workspace.root / "models"

    def create_engine(self, data):
        return fz.Engine(self.zoo.catalogue, lambda: Market(data), workspace=self.zoo.workspace)

    def train_model(self, data, model="ridge", *, name="blend", end_row=None, **options):
        """Train up to and including `end_row`, or walk forward if it is None."""
        defaults = {
            "features": FEATURES,
            "horizon": 1,
            "params": FAST_PARAMS.get(model),
            "train_end": None if end_row is None else data.dates[end_row].item(),
        }
        return train_model(self.create_engine(data), model, name=name, **defaults | options)

    def compute_values(self, data, name="blend"):
        return next(self.create_engine(data).arrays([name]))

    def write_registry(self, text):
        self.zoo.workspace.root.mkdir(exist_ok=True)
        (self.zoo.workspace.root / "registry.yaml").write_text(text)

    def read_metadata(self, name="blend"):
        return json.loads((self.models_directory / name / "model.json").read_bytes())

    def read_fit_checksums(self, name="blend"):
        """Return the checksum of each fit's model files and scaler, by path."""
        checksums = self.read_metadata(name)["checksums"]
        return {path: checksum for path, checksum in checksums.items() if path.startswith("fit")}

    def register_spy(self, history=1):
        """Register the model ``spy``. Return the list to which each fit appends its two datasets."""
        fit_calls = []

        class Spy:
            def fit(self, train, valid, seed):
                fit_calls.append((train, valid))

            def predict(self, data):
                return data.windows().sum(axis=(1, 2))

            def save(self, directory):
                pass

            def load(self, directory):
                pass

        Spy.history = history
        self.zoo.register(Spy())
        return fit_calls

    def get_spy_class(self):
        return type(self.zoo.catalogue.get_model("spy").instance)
