"""The indicators against 通达信's own output, TA-Lib and a reference implementation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo.testing import simulate
from factorzoo_technical import tiled_execution
from factorzoo_technical.indicators import Cci, Kdj, Ma, Macd, Rsi, Wr
from tests.plugins.technical import reference
from tests.plugins.technical.markets import compute_factors, compute_series, get_catalogue, make_market, nan

TAGS = ("technical", "terminal", "paper")


def make_random_bars(days, seed=0):
    rng = np.random.default_rng(seed)
    close = np.round(20 * np.exp(rng.normal(0, 0.02, days).cumsum()), 2)
    high, low = (close + sign * rng.integers(0, 40, days) / 100 for sign in (1, -1))
    return {"close": close, "high": high, "low": low}


# The terminal prints three decimals, and works in single precision. That shows at an index's level of
# 3,000, where its MA drifts from the mean of its own printed closes by up to 0.015.
@pytest.mark.parametrize(
    ("code", "ma_tolerance", "macd_tolerance", "kdj_tolerance"),
    [("600392", 0.0006, 0.0006, 0.001), ("999999", 0.016, 0.002, 0.003)],
)
def test_ma_macd_and_kdj_match_tdx_export(real_data, code, ma_tolerance, macd_tolerance, kdj_tolerance):
    export = pd.read_csv(real_data / "indicator-keys" / f"{code}.txt", sep="\t", encoding="gbk", skiprows=1)
    export = export.rename(columns=str.strip).iloc[:-1].apply(pd.to_numeric, errors="coerce")
    actual = compute_factors(
        TAGS, make_market(chart_close=export["收盘"], chart_high=export["最高"], chart_low=export["最低"])
    )
    keys = {"ma": ("MA.MA2", 10), "macd": ("MACD.DIF", 26), "macd_dea": ("MACD.DEA", 26)}
    keys |= {"macd_bar": ("MACD.MACD", 26), "k": ("KDJ.K", 9), "d": ("KDJ.D", 9), "j": ("KDJ.J", 9)}
    for name, (column, min_bar_count) in keys.items():
        assert np.isnan(actual[name][: min_bar_count - 1]).all()
        tolerance = (
            ma_tolerance if name == "ma" else macd_tolerance if name.startswith("macd") else kdj_tolerance
        )
        assert_allclose(
            actual[name][min_bar_count - 1 :, 0],
            export[column][min_bar_count - 1 :],
            0,
            tolerance,
            err_msg=name,
        )


@pytest.mark.parametrize("window", [2, 5, 10, 14, 61])
def test_wr_rsi_cci_and_ma_match_talib(window):
    talib, bars = pytest.importorskip("talib"), make_random_bars(2000, window)
    prices = bars["high"], bars["low"], bars["close"]
    assert_allclose(compute_series(Wr(window), **bars), -talib.WILLR(*prices, window), atol=1e-8)
    assert_allclose(compute_series(Ma(window), **bars), talib.SMA(bars["close"], window))
    actual, expected = compute_series(Cci(window), **bars), talib.CCI(*prices, window)
    assert_allclose(
        actual[actual != 0], expected[actual != 0], atol=1e-6
    )  # TA-Lib gives noise where M is flat
    assert (actual == 0).mean() < 0.02
    # TA-Lib starts RSI at a plain mean and the terminals at the first change. The difference decays.
    actual, expected = compute_series(Rsi(window), **bars), talib.RSI(bars["close"], window)
    assert_array_equal(np.isnan(actual), np.isnan(expected))
    assert_allclose(actual[25 * window :], expected[25 * window :], atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_lines_and_rules_match_reference(seed, monkeypatch):
    """With listings, suspensions, ex-dates, locked bars and missing highs, in tiles of uneven size."""
    monkeypatch.setattr(tiled_execution, "_BLOCK_ASSETS", 5)
    monkeypatch.setattr(tiled_execution, "_TILE_CELLS", 37)
    rng, shape = np.random.default_rng(seed), (160, 7)
    locked = np.repeat(rng.random((8, 7)) < 0.25, 20, axis=0)
    raw = 5 + (rng.integers(-2, 3, shape) * ~locked).cumsum(axis=0) / 100
    scale = np.cumprod(np.where((rng.random(shape) < 0.01) & ~locked, 1.1, 1.0), axis=0) / 3
    is_suspended = (rng.random(shape) < 0.08) | (np.arange(160)[:, None] < rng.integers(0, 60, 7))
    close = np.where(is_suspended, nan, raw * scale)
    high, low = (close + sign * scale * rng.integers(0, 3, shape) * ~locked / 100 for sign in (1, -1))
    high[rng.random(shape) < 0.02] = low[rng.random(shape) < 0.02] = nan
    fields = {
        "close": close,
        "high": high,
        "low": low,
        "raw_close": np.where(np.arange(7) < 5, close / scale, nan),
    }
    actual = compute_factors(TAGS, make_market(**fields))
    for stock in range(7):
        expected = reference.compute_indicators(
            pd.DataFrame({name: field[:, stock] for name, field in fields.items()})
        )
        assert set(expected) == set(actual)
        for name, column in expected.items():
            assert_allclose(actual[name][:, stock], column, atol=1e-7, err_msg=name)


def test_line_is_independent_of_other_factors_and_threads():
    bars = simulate(1100, 100).market()
    together = compute_factors(TAGS, bars)
    for name, expected in together.items():
        assert_array_equal(
            compute_factors([name], bars.select_subset(columns=[3, 700, 1099]))[name],
            expected[:, [3, 700, 1099]],
        )


def test_indicators_skip_missing_bar():
    bars = make_random_bars(2000)
    gapped = {name: np.where(np.arange(2000) == 30, nan, prices) for name, prices in bars.items()}
    without = compute_factors(
        TAGS, make_market(**{name: np.delete(prices, 30) for name, prices in bars.items()})
    )
    for name, actual in compute_factors(TAGS, make_market(**gapped)).items():
        assert np.isnan(actual[30, 0])
        assert np.isfinite(actual[31:]).all()
        assert_array_equal(np.delete(actual, 30, axis=0), without[name])


@pytest.mark.parametrize("field", ["high", "low"])
def test_missing_high_or_low_loses_one_value(field):
    bars = make_random_bars(300)
    clean = compute_factors(TAGS, make_market(**bars))
    bars[field][50] = nan
    for name, actual in compute_factors(TAGS, make_market(**bars)).items():
        reads_range = f"chart_{field}" in get_catalogue().get_factor(name).instance.inputs.bars
        assert np.flatnonzero(np.isnan(actual[30:, 0])).tolist() == ([20] if reads_range else [])
        assert_allclose(actual[200:], clean[name][200:], atol=1e-9)


def test_start_date_changes_no_value():
    engine = fz.Engine(get_catalogue(), simulate(10, 200).market)
    names = get_catalogue().select((), (*TAGS, "style"))
    whole, late = engine.run(names), engine.run(names, engine.market.dates[150].item())
    for name in names:
        assert_array_equal(late.get_panel(name).values, whole.get_panel(name).values[150:])


@pytest.mark.parametrize("noise", [0, 2e-16])
def test_flat_bars_give_defined_values_and_recover(noise):
    """Adjusted prices are products of returns, so flat ones may still differ in their last digit."""
    flat = 10.1 * (1 + noise * (np.arange(30) % 3))
    actual = {
        name: line[:, 0] for name, line in compute_factors(TAGS, make_market(close=[*flat, 11.1])).items()
    }
    for name, value in {"k": 50, "d": 50, "j": 50, "wr": 50, "rsi": 50, "rsi_paper": 50, "cci": 0}.items():
        assert actual[name][14:30].tolist() == [value] * 16, name
    assert all(np.isnan(line[:30]).all() for name, line in actual.items() if name.endswith("_rule"))
    after = {
        "k": 200 / 3,
        "d": 500 / 9,
        "wr": 0,
        "rsi": 100,
        "cci": 7 / 0.015,
        "ma": 10.2,
        "macd": 2 / 13 - 2 / 27,
    }
    assert {name: actual[name][30] for name in after} == pytest.approx(after)


def test_k_starts_at_50_after_flat_bars():
    assert_allclose(compute_series("k", [10] * 9 + [11, 10])[7:], [nan, 50, 200 / 3, 400 / 9])


def test_large_old_price_leaves_no_rounding_error_in_flat_window():
    close = [1e9 + 0.1, 3.3, 7e8] + [10.1] * 20
    assert compute_series("cci", close)[-1] == 0
    assert compute_series("rsi_paper", close)[-1] == 50
    assert compute_series("ma", close)[-1] == pytest.approx(10.1, rel=1e-15)


def test_ex_date_rescales_ma_and_macd_but_no_rule():
    """A two-for-one split on a steadily rising chart."""
    close = np.linspace(10, 14, 41)
    split = np.where(np.arange(41) < 35, 1.0, 0.5)
    before, after = (
        compute_factors(TAGS, make_market(close=close, raw_close=3 * close * scale)) for scale in (1, split)
    )
    assert after["ma"][34:36, 0] == pytest.approx([3 * 12.95, 1.5 * 13.05])
    for name in before:
        scale = split[:, None] if get_catalogue().get_factor(name).unit else 1
        assert_allclose(after[name], before[name] * scale, err_msg=name)
    assert {name for name in before if get_catalogue().get_factor(name).unit} == {
        "ma", "macd", "macd_dea", "macd_bar", "macd_paper"
    }  # fmt: skip


def test_indicators_accept_non_positive_additive_prices():
    bars = make_random_bars(200)
    shift = bars["close"][100]
    above = compute_factors(TAGS, make_market(**bars))
    chart = {f"chart_{name}": prices - shift for name, prices in bars.items()}
    across = compute_factors(TAGS, make_market(**chart, raw_close=bars["close"]))
    for name, expected in above.items():
        assert_allclose(across[name], expected - shift * (name == "ma"), atol=1e-8, err_msg=name)


def test_close_only_indicators_need_no_high_or_low():
    whole = simulate(3, 40).market()
    closes = fz.Market(fz.market.ArrayData(whole.dates, whole.assets, {"close": whole.field("close")}))
    run = fz.Engine(get_catalogue(), lambda: closes).run(["rsi", "k"])
    assert_array_equal(run.array("rsi"), compute_factors(["rsi"], whole)["rsi"])
    with pytest.raises(fz.MissingDataError, match="the high price"):
        run.array("k")


@pytest.mark.parametrize(
    "create_indicator",
    [lambda: Macd(fast=26, slow=12), lambda: Rsi(oversold=80), lambda: Cci(overbought=nan)],
)
def test_indicator_rejects_invalid_parameters(create_indicator):
    with pytest.raises(ValueError, match="must be"):
        create_indicator()


def test_registry_entry_defines_variant(tmp_path):
    (tmp_path / "registry.yaml").write_text(
        "factors:\n  ma3: {use: ma, with: {window: 3}}\n  fast_j: {use: kdj, with: {line: j, window: 5}}\n"
    )
    catalogue, bars = fz.Zoo(tmp_path).catalogue, make_random_bars(30)
    ma3, fast_j = fz.Engine(catalogue, lambda: make_market(**bars)).arrays(["ma3", "fast_j"])
    assert catalogue.get_factor("ma3").unit == "price"
    assert_allclose(ma3[:, 0], pd.Series(bars["close"]).rolling(3).mean())
    assert_array_equal(fast_j[:, 0], compute_series(Kdj("j", 5), **bars))
    (tmp_path / "registry.yaml").write_text("factors:\n  ma0: {use: ma, with: {window: 0}}\n")
    with pytest.raises(fz.FactorzooError, match="greater than or equal to 1"):
        _ = fz.Zoo(tmp_path).catalogue


def test_later_adjustment_break_changes_no_earlier_price_scale():
    chart = np.linspace(10, 14, 41)
    broken = np.where(np.arange(41) < 35, chart, nan)
    ma = compute_series("ma", broken, chart_close=chart, raw_close=chart / 2)
    assert_allclose(ma[9:], (chart[9:] - 0.45) / 2)
