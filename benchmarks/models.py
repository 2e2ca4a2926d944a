"""Training speed: the fraction of a LightGBM job spent outside LightGBM, and batch loading for an LSTM.

python benchmarks/models.py                        both, at a size that takes about a minute
python benchmarks/models.py --huge DIR             63 features x 5,000 stocks x 1,500 days. The first
                                                   call creates the workspace DIR; later calls time it
python benchmarks/models.py --trend-choice DIR     the candidates for the trend study's ensemble, on the
                                                   bars of the workspace DIR up to 2015
"""

import argparse
import datetime as dt
import json
import tempfile
import time
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from harness import HEADER, print_row, time_best_run, time_process

import factorzoo as fz
from factorzoo.testing import simulate
from factorzoo.training import Dataset, create_model

HISTORY = 20
WINDOWS = [*range(3, 15), 15, 20, 25, 30, 40, 50, 60, 80, 100]
REGISTRY = f"""
factors:
  "{{method}}_{{window}}":
    each: {{method: [past_return, volatility, liquidity], window: {WINDOWS}}}
    use: "{{method}}"
    with: {{window: "{{window}}"}}
    tags: [bench]
"""
TIMING_FILE = "timing.json"


def create_workspace(root, stock_count, day_count):
    fz.Zoo(root).import_bars(simulate(stock_count, day_count, signal=0.002, start="2018-01-02").bars())
    (root / "registry.yaml").write_text(REGISTRY, encoding="utf-8")


class CallTimer:
    """Accumulates the time spent in the patched functions. Nested calls count once."""

    def __init__(self):
        self.seconds = 0.0
        self._depth = 0

    def patch_function(self, owner, name):
        function = getattr(owner, name)

        def call_with_timer(*arguments, **keywords):
            start_time = time.perf_counter()
            self._depth += 1
            try:
                return function(*arguments, **keywords)
            finally:
                self._depth -= 1
                if self._depth == 0:
                    self.seconds += time.perf_counter() - start_time

        setattr(owner, name, call_with_timer)


def train_with_timer(root):
    """Train on four fifths of the days and score the rest. Write the time spent in LightGBM to a file."""
    import lightgbm

    timer = CallTimer()
    timer.patch_function(lightgbm, "train")
    timer.patch_function(lightgbm.Dataset, "construct")
    timer.patch_function(lightgbm.Booster, "predict")
    zoo = fz.Zoo(root)
    dates = zoo.engine().market.dates
    report = zoo.train("lightgbm", name="blend", tag="bench", train_end=dates[len(dates) * 4 // 5].item())
    timing = {"seconds": timer.seconds, "rounds": len(report.fit_results[0].diagnostics.valid_loss)}
    (root / TIMING_FILE).write_text(json.dumps(timing), encoding="utf-8")


def benchmark_lightgbm(root, size_label):
    seconds, memory = time_process(__file__, "--child", root)
    timing = json.loads((root / TIMING_FILE).read_text(encoding="utf-8"))
    overhead = 1 - timing["seconds"] / seconds
    job = f"Train LightGBM, {size_label}, {timing['rounds']} rounds: {overhead:.0%} outside it"
    print_row(job, seconds, "LightGBM's own calls", timing["seconds"], memory)


def benchmark_preprocessing(root):
    """Time the conversion of computed factors to one table of ranks."""
    import pandas as pd

    from factorzoo.training.features import RawFeatures

    engine = fz.Zoo(root).engine()
    names, market = engine.catalogue.select((), "bench"), engine.market
    arrays = list(engine.arrays(names))

    def rank_with_factorzoo():
        values = RawFeatures(names, arrays, market).scale_in_place("rank")
        return Dataset.from_arrays(values, np.where(market.traded, 0, np.nan)).table()

    def rank_with_pandas():
        ranks = (pd.DataFrame(values).rank(axis=1, pct=True).fillna(0.5) for values in arrays)
        return np.column_stack([table.to_numpy(np.float32)[market.traded] for table in ranks])

    seconds = time_best_run(rank_with_factorzoo, 2)
    print_row(
        "Rank and gather 63 features", seconds, "pandas, on wide frames", time_best_run(rank_with_pandas, 1)
    )


class SlicingSamples:
    """A map-style torch dataset that returns one window per call, as a slice of gapless data."""

    def __init__(self, data):
        self.values_by_stock = np.ascontiguousarray(data.values.swapaxes(0, 1))
        self.cells = list(zip(data.stocks.tolist(), data.days.tolist(), strict=True))
        self.labels = data.labels

    def __len__(self):
        return len(self.cells)

    def __getitem__(self, example):
        stock, day = self.cells[example]
        return self.values_by_stock[stock, day + 1 - HISTORY : day + 1], self.labels[example]


class LookupSamples(SlicingSamples):
    """Like Qlib's sampler, it looks up a window's rows in an index table in which a missing day is NaN."""

    def __init__(self, data):
        super().__init__(data)
        stock_count, day_count, feature_count = self.values_by_stock.shape
        self.flat_values = self.values_by_stock.reshape(-1, feature_count)
        self.row_indices = np.arange(len(self.flat_values), dtype=float).reshape(stock_count, day_count)

    def __getitem__(self, example):
        stock, day = self.cells[example]
        rows = np.nan_to_num(self.row_indices[stock, day + 1 - HISTORY : day + 1], nan=-1).astype(int)
        return self.flat_values[rows], self.labels[example]


def benchmark_batch_loading(model_name, day_count, stock_count, feature_count):
    """Time the loading of one epoch's batches, against a whole epoch and against a per-sample DataLoader."""
    import torch

    from factorzoo.training.torch_loop import BatchLoader, get_device, shuffle_batches

    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, (day_count, stock_count)).astype(float)
    labels[: HISTORY - 1] = np.nan
    values = rng.standard_normal((day_count, stock_count, feature_count), np.float32)
    data = Dataset.from_arrays(values, labels, history=HISTORY)
    model = create_model(fz.Zoo().catalogue.get_model(model_name), {"epochs": 1})

    def load_with_factorzoo():
        loader = BatchLoader(data, get_device())
        for batch in shuffle_batches(data, model.batch, rng):
            loader.load_batch(batch)

    def load_with_data_loader(samples):
        batches = [np.arange(len(data))[batch].tolist() for batch in shuffle_batches(data, model.batch, rng)]
        for _ in torch.utils.data.DataLoader(samples, batch_sampler=batches):
            pass

    warm_up_data = Dataset.from_arrays(data.values[:1, :8], np.ones((1, 8)), history=HISTORY)
    model.fit(warm_up_data, warm_up_data, 0)
    epoch_seconds = time_best_run(lambda: model.fit(data, warm_up_data, 0), 1)
    seconds = time_best_run(load_with_factorzoo)
    job = (
        f"Load {len(data):,} windows of {HISTORY} x {feature_count} for {model_name}: "
        f"{seconds / epoch_seconds:.1%} of a {epoch_seconds:.2g} s epoch"
    )
    lookup_samples, slicing_samples = LookupSamples(data), SlicingSamples(data)
    lookup_seconds = time_best_run(lambda: load_with_data_loader(lookup_samples), 2)
    print_row(job, seconds, "per-sample DataLoader, looking rows up as Qlib does", lookup_seconds)
    slicing_seconds = time_best_run(lambda: load_with_data_loader(slicing_samples))
    print_row(job, seconds, "per-sample DataLoader, slicing gapless data", slicing_seconds)


def predict_with_candidates(sample, features):
    """Return the test predictions of each candidate: four models, and each mean of a ridge and trees."""
    from factorzoo_models.linear import Ridge
    from factorzoo_models.trees import Lightgbm
    from factorzoo_models.trend.ensemble import fit_and_predict

    shared_params = {"patience": None, "learning_rate": 0.02, "feature_share": 0.3}
    ridge_models = {"ridge 0.1": Ridge(0.1), "ridge 1": Ridge(1.0)}
    tree_models = {
        "small trees": Lightgbm(rounds=150, leaves=8, leaf_share=0.02, **shared_params),
        "large trees": Lightgbm(rounds=300, leaves=31, leaf_share=0.005, **shared_params),
    }
    predictions = {
        name: fit_and_predict(sample, features, [model], 0)
        for name, model in (ridge_models | tree_models).items()
    }
    for ridge_name, tree_name in product(ridge_models, tree_models):
        predictions[f"{ridge_name} + {tree_name}"] = (predictions[ridge_name] + predictions[tree_name]) / 2
    return predictions


def print_trend_candidates(root):
    """Print each candidate's accuracy in each year from 2012 to 2015, trained on the earlier years."""
    from factorzoo_models.trend.ensemble import build_ensemble_features
    from factorzoo_models.trend.sample import select_sample

    full_engine = fz.Zoo(root).engine()
    market = full_engine.market.select_subset(fz.between(full_engine.market.dates, end=dt.date(2015, 12, 31)))
    engine = fz.Engine(full_engine.catalogue, lambda: market)
    years = range(2012, 2016)
    accuracies = defaultdict(list)
    for year in years:
        sample = select_sample(engine, dt.date(2009, 1, 1), dt.date(year - 1, 12, 31), dt.date(year, 12, 31))
        labels = sample.test_labels
        has_label = ~np.isnan(labels)
        accuracies["", "always up"].append(labels[has_label].mean())
        for inputs, market_wide in {"per stock": False, "per stock and market-wide": True}.items():
            features = build_ensemble_features(sample, market_wide=market_wide)
            for name, probabilities in predict_with_candidates(sample, features).items():
                accuracies[inputs, name].append(((probabilities >= 0.5) == labels)[has_label].mean())
    header = ["Inputs", "Model", *map(str, years), "Mean"]
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for (inputs, name), yearly_accuracies in accuracies.items():
        cells = " | ".join(f"{accuracy:.3f}" for accuracy in yearly_accuracies)
        print(f"| {inputs} | {name} | {cells} | {np.mean(yearly_accuracies):.4f} |")


def run_default_benchmarks(only):
    print(HEADER)
    if only in (None, "lightgbm"):
        with tempfile.TemporaryDirectory() as directory:
            root = Path(directory)
            create_workspace(root, 1000, 600)
            benchmark_lightgbm(root, "63 x 1,000 x 600")
            benchmark_preprocessing(root)
    if only in (None, "batches"):
        benchmark_batch_loading("lstm_ic", 29, 5000, 63)
        benchmark_batch_loading("attention_lstm", 519, 60, 14)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for option in ("--huge", "--trend-choice", "--child"):
        parser.add_argument(option, type=Path, metavar="DIR")
    parser.add_argument("--only", choices=["lightgbm", "batches"])
    arguments = parser.parse_args()
    if arguments.child:
        train_with_timer(arguments.child)
    elif arguments.trend_choice:
        print_trend_candidates(arguments.trend_choice)
    elif arguments.huge and not arguments.huge.exists():
        create_workspace(arguments.huge, 5000, 1500)
    elif arguments.huge:
        print(HEADER)
        benchmark_lightgbm(arguments.huge, "63 x 5,000 x 1,500")
    else:
        run_default_benchmarks(arguments.only)


if __name__ == "__main__":
    main()
