"""Training through the public interfaces: from imported files to a factor, a report and a study."""

import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import orders_frame, simulate
from tests.support import build_command_line, create_workspace, run_factorzoo

BLOCKING_PLUGIN = """
import pathlib, time
import factorzoo as fz

class BlockingModel:
    def fit(self, train, valid, seed): pass
    def predict(self, data): return data.table()[:, 0]
    def load(self, directory): pass
    def save(self, directory):
        (directory / "partial").write_text("written")
        time.sleep(100)

@fz.hookimpl
def register_models():
    return [BlockingModel()]
"""


def test_train_command_creates_factor_that_scores_new_day_and_can_be_removed(tmp_path):
    bars = simulate(30, 200).bars()
    last_date = bars["date"].max()
    zoo = fz.Zoo(tmp_path / "zoo")
    zoo.import_bars(bars[bars["date"] < last_date])
    arguments = "train lightgbm --tag technical --feature reversal --name blend --train-end 2021-07-30"
    output = run_factorzoo(
        *arguments.split(), "--horizon", 5, "--param", "rounds=10", "-o", "report", cwd=tmp_path
    )
    assert all(text in output for text in ("15 features", "in sample: training", "out of sample"))
    page = (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("Leading features (in sample)", "Learning curves"))
    summary = pd.read_csv(tmp_path / "report" / "summary.csv", index_col=0)
    reported_ic = summary.loc["out of sample", "rank_ic"]
    tearsheet = zoo.tearsheet("blend", universe="all", horizon=5)
    assert tearsheet.summary["rank_ic"].item() == pytest.approx(reported_ic)

    before = zoo.compute("blend")["blend"].dropna()
    assert before.index[0][0] == pd.Timestamp("2021-08-02")
    zoo.import_bars(bars[bars["date"] == last_date])
    after = zoo.compute("blend")["blend"].dropna()
    assert len(after.loc[last_date]) == (bars["date"] == last_date).sum()
    pd.testing.assert_series_equal(after.drop(last_date, level="date"), before)
    zoo.remove("blend")
    assert "blend" not in zoo.list().index


def test_predictions_change_after_close_or_orders_are_corrected(tmp_path):
    simulation = simulate(12, 50)
    zoo = create_workspace(tmp_path, simulation, range(50))
    options = {"features": ["lms", "ma"], "horizon": 1, "train_end": simulation.data.dates[39].item()}
    zoo.train("ridge", name="blend", scale="zscore", **options)

    def find_first_changed_date():
        nonlocal values
        before, values = values, zoo.compute("blend")["blend"].dropna()
        zoo.train("ridge", name="retrained", scale="zscore", **options)
        np.testing.assert_array_equal(values, zoo.compute("retrained")["retrained"].dropna())
        return values.index[values != before][0][0]

    values = zoo.compute("blend")["blend"].dropna()
    bars = simulation.bars()
    bar = bars[(bars["date"] == simulation.data.dates[44]) & (bars["close"] < bars["high"])].head(1)
    zoo.import_bars(bar.assign(close=bar["high"]))
    assert find_first_changed_date() == simulation.data.dates[44]
    zoo.import_orders(orders_frame(simulation.orders(42, 600)))
    assert find_first_changed_date() == simulation.data.dates[42]


def test_earlier_model_survives_killed_training(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(12, 100))
    options = {"name": "blend", "features": "rsi", "horizon": 1, "train_end": "2021-04-30"}
    zoo.train("ridge", **options)
    before = zoo.compute("blend")
    model_directory = tmp_path / "zoo" / "models" / "blend"
    (tmp_path / "blocking.py").write_text(BLOCKING_PLUGIN)
    arguments = (
        "--plugin blocking.py train blocking_model --feature k --name blend --horizon 1 "
        "--train-end 2021-03-31"
    )
    with subprocess.Popen(build_command_line(*arguments.split()), cwd=tmp_path) as child:
        while not any(model_directory.rglob("partial")):
            assert child.poll() is None
            time.sleep(0.05)
        child.kill()
    pd.testing.assert_frame_equal(zoo.compute("blend"), before)
    zoo.train("ridge", **options)
    assert len(list(model_directory.iterdir())) == 2


def test_show_loads_no_heavy_library_with_trained_model(tmp_path):
    zoo = create_workspace(tmp_path, simulate(12, 100))
    zoo.train("lightgbm", name="blend", features="rsi", horizon=1, train_end="2021-04-30")
    heavy_libraries = {"torch", "lightgbm", "xgboost", "sklearn", "pandas", "numba", "scipy", "plotly"}
    script = (
        "import sys, factorzoo as fz; fz.Zoo(sys.argv[1]).show('blend'); "
        f"print({heavy_libraries} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).strip() == "set()"


def test_trend_study_writes_tables_and_page(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(10, 200))
    study = zoo.study("trend", output=tmp_path / "out", seeds=2, epochs=1)
    summary = pd.read_csv(tmp_path / "out" / "summary.csv", index_col=[0, 1])
    assert summary["paper_accuracy"].tolist()[:5] == [0.523, 0.536, 0.548, 0.529, 0.503]
    assert summary["accuracy"].between(0.4, 0.6).all()  # a random walk
    assert (summary["accuracy"].between(summary["low"], summary["high"])).all()
    assert study.attention.shape == (20, 3)
    np.testing.assert_allclose(study.attention.sum(), 1, rtol=1e-5)
    page = study.path.read_text(encoding="utf-8")
    assert all(text in page for text in ("Experiment 1", "Experiment 2", "majority", "Attention weight"))
