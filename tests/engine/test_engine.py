import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import factorzoo as fz
from factorzoo.testing import orders_frame, simulate
from tests.support import create_workspace

SIMULATION = simulate(12, 70, seed=3)
ORDER_ROWS = [row for row in range(20, 60) if row not in (33, 34)]
REGISTRY = """
factors:
  lms5: {use: lms, smooth: 5}
  pair: {use: weighted_blend, with: {weights: {lms: 2, island_mean: -1}}}
  mixed: {use: weighted_blend, with: {weights: {lms: 1, reversal: -1}, scale: rank, parts: final}}
  nested: {use: weighted_blend, with: {weights: {mixed: 1}, scale: none}}
  ranked: {use: lms, transform: [winsorize, rank]}
  pure: {use: reversal, transform: {neutralize: [size, industry]}}
  ma_rank: {use: ma, transform: rank}
"""


@pytest.fixture
def zoo(tmp_path):
    zoo = create_workspace(tmp_path, SIMULATION, ORDER_ROWS)
    (tmp_path / "registry.yaml").write_text(REGISTRY)
    return zoo


def compute_wide(zoo, name, **options):
    return zoo.compute(name, **options)[name].unstack()


def zscore(frame):
    return frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1, ddof=0), axis=0)


def rank(frame):
    return (frame.rank(axis=1) - 0.5).div(frame.count(axis=1), axis=0)


def smooth_daily_values(daily, window):
    calendar = pd.DatetimeIndex(SIMULATION.data.dates[20:60].astype("datetime64[ns]"))
    return daily.reindex(calendar).rolling(window, min_periods=(window + 1) // 2).mean()


def assert_close(actual, expected):
    actual, expected = actual.align(expected)
    assert np.isfinite(expected.to_numpy()).sum() > 50
    assert_allclose(actual, expected, atol=1e-10)


def count_computed_days(zoo, *names):
    return zoo.engine().run(names).computed_days


def test_smoothing_counts_calendar_days_and_needs_half_of_them(zoo):
    daily = compute_wide(zoo, "lms", daily=True)
    assert len(daily) == len(ORDER_ROWS)
    assert_close(compute_wide(zoo, "lms"), smooth_daily_values(daily, 20))
    assert_close(compute_wide(zoo, "lms5"), smooth_daily_values(daily, 5))


def test_engine_blends_then_smooths_then_transforms(zoo):
    blend = 2 * zscore(compute_wide(zoo, "lms", daily=True)) - zscore(
        compute_wide(zoo, "island_mean", daily=True)
    )
    assert_close(compute_wide(zoo, "pair", daily=True), blend)
    assert_close(compute_wide(zoo, "pair"), smooth_daily_values(blend, 20))
    lms = compute_wide(zoo, "lms").dropna(how="all")
    median = lms.median(axis=1)
    half_width = 3 * 1.4826 * lms.sub(median, axis=0).abs().median(axis=1)
    assert_close(
        compute_wide(zoo, "ranked"), rank(lms.clip(median - half_width, median + half_width, axis=0))
    )
    final = rank(compute_wide(zoo, "lms")) - rank(compute_wide(zoo, "reversal"))
    assert_close(compute_wide(zoo, "mixed"), final)
    assert_close(compute_wide(zoo, "nested"), final)


def test_transform_divides_price_factor_by_close(zoo):
    close = SIMULATION.bars().pivot(index="date", columns="asset", values="close")
    assert_close(compute_wide(zoo, "ma_rank"), rank(compute_wide(zoo, "ma") / close))


def test_neutralize_transform_matches_regression(zoo):
    day = (
        zoo.compute(["pure", "reversal", "size"])
        .loc[str(SIMULATION.data.dates[50])]
        .dropna(subset=["reversal", "size"])
    )
    industry = SIMULATION.bars().groupby("asset")["industry"].first()[day.index]
    design = np.column_stack([pd.get_dummies(industry), day["size"]]).astype(float)
    residual = day["reversal"] - design @ np.linalg.lstsq(design, day["reversal"])[0]
    known = day["pure"].notna()
    assert known.sum() > 5
    assert_allclose(day["pure"][known], residual[known], atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_requested_dates_change_no_value(zoo, seed):
    @zoo.register
    @fz.bar_factor(lookback=1, factors=["lms5"])  # the lookback is understated
    def drift(bars):
        return bars.factor("lms5").ewm(span=30).mean()

    first, last = np.sort(np.random.default_rng(seed).choice(SIMULATION.data.dates[42:60], 2)).astype(str)
    for name in ("lms", "pair", "mixed", "ranked", "drift", "macd"):
        subset = zoo.compute(name, start=first, end=last)
        assert len(subset)
        assert_frame_equal(subset, zoo.compute(name).loc[first:last], check_exact=True)


def test_rerun_computes_only_new_days_and_equals_fresh_run(zoo, tmp_path_factory):
    names = ["lms", "pair", "ost_all"]
    assert count_computed_days(zoo, "lms") == count_computed_days(zoo, *names) == len(ORDER_ROWS)
    assert count_computed_days(zoo, "lms5", *names) == 0
    added, corrected = orders_frame(SIMULATION.orders(60, 400)), orders_frame(SIMULATION.orders(25, 500))
    zoo.import_orders([added, corrected])
    assert count_computed_days(zoo, *names) == 2
    fresh = create_workspace(
        tmp_path_factory.mktemp("fresh"), SIMULATION, [row for row in ORDER_ROWS if row != 25]
    )
    (fresh.workspace.root / "registry.yaml").write_text(REGISTRY)
    fresh.import_orders([corrected, added])
    assert_frame_equal(zoo.compute(names), fresh.compute(names, jobs=1), check_exact=True)


def test_changed_parameter_invalidates_stored_values(zoo):
    before = compute_wide(zoo, "lms5")
    (zoo.workspace.root / "registry.yaml").write_text(
        "factors: {lms5: {use: lms, smooth: 5, with: {statistic: mean}}}"
    )
    assert_close(compute_wide(zoo, "lms5"), smooth_daily_values(compute_wide(zoo, "acf_mean", daily=True), 5))
    assert not before.equals(compute_wide(zoo, "lms5"))


def test_corrected_close_changes_factor(zoo):
    bars = SIMULATION.bars()
    row = bars[bars["asset"] == "600000.SH"].iloc[[30]]
    key = (row["date"].item(), "600000.SH")
    before = zoo.compute("price").loc[key, "price"]
    zoo.import_bars(row.assign(close=row["low"]))
    assert zoo.compute("price").loc[key, "price"] == np.log(row["low"].item()) != before


def test_corrupt_stored_values_are_recomputed(zoo):
    before = zoo.compute("lms", daily=True)
    truncated_path, corrupted_path, *_ = sorted((zoo.workspace.root / "values").iterdir())
    truncated_path.write_bytes(truncated_path.read_bytes()[:100])
    content = corrupted_path.read_bytes()
    value = before["lms"].loc[corrupted_path.stem].iloc[3].tobytes()
    assert value in content
    corrupted_path.write_bytes(content.replace(value, bytes(8)))
    assert_frame_equal(zoo.compute("lms", daily=True), before)


def test_order_factors_read_declared_columns_and_share_work(zoo):
    read_columns, work = set(), []

    class Spy:
        inputs = fz.Inputs(orders=("qty",))

        def __init__(self, name):
            self.name = name

        def compute(self, batch):
            read_columns.update(batch.columns)
            return batch.shared("sizes", lambda: work.append(batch.date) or np.diff(batch.offsets))

    zoo.register(Spy("one"))
    zoo.register(Spy("two"))
    zoo.compute(["one", "two"])
    assert read_columns == {"qty"}
    assert len(work) == len(ORDER_ROWS)


def test_order_factor_failure_names_stock_and_day_and_is_not_stored(zoo, tmp_path):
    day = SIMULATION.data.dates[40].item()
    flag = tmp_path / "fail"
    (plugin := tmp_path / "flaky.py").write_text(
        "import os, factorzoo as fz\n"
        "@fz.order_factor()\n"
        "def flaky(orders):\n"
        f"    if os.path.exists({str(flag)!r}) and str(orders.date) + orders.asset == '{day}600001.SH':\n"
        "        raise ZeroDivisionError('oops')\n"
        "    return len(orders)\n"
    )
    zoo = fz.Zoo(zoo.workspace.root, plugins=[plugin])
    flag.touch()
    with pytest.raises(
        fz.FactorzooError, match=f"'flaky' failed on 600001.SH, {day}: ZeroDivisionError: oops"
    ):
        zoo.compute(["flaky", "lms"])
    assert count_computed_days(zoo, "lms") == 0
    flag.unlink()
    assert 0 < count_computed_days(zoo, "flaky") <= sum(row >= 40 for row in ORDER_ROWS)
    assert zoo.compute("flaky")["flaky"].notna().all()


def test_partitioning_changes_no_value(monkeypatch):
    frame = orders_frame(SIMULATION.orders(30, 2000))
    whole = fz.compute(["lms", "memo"], orders=frame, daily=True)
    monkeypatch.setattr("factorzoo.protocols.order_source.PARTITION_ORDER_COUNT", 5000)
    source = fz.MemoryOrders([SIMULATION.orders(30, 2000)])
    assert len(source.get_partitions(SIMULATION.data.dates[30].item())) > 3
    assert_allclose(
        fz.Engine(fz.Zoo().catalogue, orders=source).run(["memo"]).get_panel("memo", daily=True).values[0],
        whole["memo"],
    )


def test_frames_give_same_values_as_workspace(zoo):
    orders = [orders_frame(SIMULATION.orders(row, 400)) for row in ORDER_ROWS]
    names = ["lms", "reversal"]
    assert_frame_equal(fz.compute(names, orders=orders, bars=SIMULATION.bars()), zoo.compute(names))


def test_empty_smoothed_factor_warns_about_daily_option(caplog):
    assert fz.compute("lms", orders=orders_frame(SIMULATION.orders(0, 400)))["lms"].isna().all()
    assert "--daily" in caplog.text


def test_dates_without_data_raise_error(zoo):
    for name in ("lms", "reversal"):
        with pytest.raises(fz.MissingDataError, match="They run from"):
            zoo.compute(name, start=dt.date(2026, 1, 1))


LOOKAHEAD_FUNCTIONS = {
    "one day": lambda bars: bars.close.shift(-1) / bars.close,
    "one day, filled": lambda bars: (bars.close.shift(-1) / bars.close).fillna(1),
    "centred": lambda bars: bars.close.rolling(5, center=True, min_periods=1).mean() / bars.close,
    "whole sample": lambda bars: (bars.volume - bars.volume.mean()) / bars.volume.std(),
    "backward fill": lambda bars: bars.volume.bfill(),
    "another factor": lambda bars: bars.factor("reversal").shift(-1),
    "one stock": lambda bars: bars.close.mul(bars.close["600001.SH"].shift(-1), axis=0),
    "tiny values": lambda bars: 1e-15 * bars.volume.shift(-1).fillna(0) / bars.amount,
}


@pytest.mark.parametrize("function", LOOKAHEAD_FUNCTIONS.values(), ids=LOOKAHEAD_FUNCTIONS)
def test_lookahead_probe_rejects_noncausal_factor(function):
    def lookahead_factor(bars):
        return function(bars)

    with pytest.raises(fz.FactorzooError, match="'lookahead_factor' looks ahead"):
        fz.compute(fz.bar_factor(factors=["reversal"])(lookahead_factor), bars=simulate(150, 60).bars())


def test_lookahead_probe_accepts_causal_factor():
    @fz.bar_factor(lookback=5)
    def range5(bars):
        return (bars.high / bars.low).rolling(5).mean()

    bars = SIMULATION.bars().pivot(index="date", columns="asset")
    assert_close(
        fz.compute(range5, bars=SIMULATION.bars())["range5"].unstack(),
        (bars["high"] / bars["low"]).rolling(5).mean(),
    )


def test_bar_factor_result_is_validated():
    def compute_function(function):
        function.__name__ = "mine"
        return fz.compute(fz.bar_factor()(function), bars=SIMULATION.bars())

    assert_frame_equal(
        compute_function(lambda bars: bars.volume.iloc[::-1, ::-1]),
        compute_function(lambda bars: bars.volume),
    )
    for function, message in [
        (lambda bars: bars.close.mean(axis=1), "date x asset table of shape"),
        (lambda bars: bars.close.T, "as labels"),
        (lambda bars: bars.clsoe, "Did you mean 'close'"),
        (lambda bars: bars.factor("size"), "without declaring"),
        (lambda bars: bars.array("close").fill(0), "read-only"),
    ]:
        with pytest.raises(fz.FactorzooError, match=f"'mine'.*{message}"):
            compute_function(function)
