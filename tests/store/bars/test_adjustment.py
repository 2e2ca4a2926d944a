"""Adjusted returns, at file boundaries and across missing days."""

import numpy as np
import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import simulate
from tests.ingest.bars.helpers import (
    DAYS,
    NAN,
    assert_close,
    create_zoo,
    make_bars,
    make_ohlc_bars,
    read_field,
)

RAW_CLOSES = [10, 11, 5.5, 6.05]  # a one-for-one bonus issue on the third day
EXPECTED_RETURNS = [NAN, 0.1, 0, 0.1]


@pytest.mark.parametrize(
    "adjustment_columns",
    [
        {"prev_close": [10, 10, 5.5, 5.5]},
        {"adj_factor": [3, 3, 6, 6]},
        {"adj_factor": [0.5, 0.5, 1, 1]},
        {"adj_close": [5, 5.5, 5.5, 6.05]},
        {"prev_close": [10, 10, 5.5, 5.5], "adj_factor": [1, 7, 2, 2]},
    ],
)
def test_each_adjustment_source_gives_adjusted_returns(zoo, adjustment_columns):
    zoo.import_bars(make_bars(RAW_CLOSES, **adjustment_columns))
    assert_close(read_field(zoo, "returns"), EXPECTED_RETURNS)
    assert_close(read_field(zoo, "raw_close"), RAW_CLOSES)
    assert_close(read_field(zoo, "raw_prev_close")[1:], [10, 5.5, 5.5])


@pytest.mark.parametrize("adjustment_columns", [{"prev_close": [10, 10, 5, 5]}, {"adj_factor": [1, 1, 2, 2]}])
def test_ex_date_during_suspension_causes_no_return(zoo, adjustment_columns):
    zoo.import_bars(make_bars([10, 10, 5, 5.5], volume=[100, 0, 0, 100], **adjustment_columns))
    assert_close(read_field(zoo, "returns"), [NAN, NAN, NAN, 0.1])
    assert_close(read_field(zoo, "suspended"), [0, 1, 1, 0])


@pytest.mark.parametrize(("closes", "prices"), [(RAW_CLOSES, None), ([-0.5, 0, 0.5, 1], "additive")])
def test_raw_or_additive_prices_give_chart_prices_but_no_returns(zoo, closes, prices):
    assert "give no returns" in str(zoo.import_bars(make_bars(closes, volume=100), prices=prices))
    assert_close(read_field(zoo, "chart_close"), closes)
    with pytest.raises(fz.MissingDataError, match="adjustment factors"):
        zoo.compute("reversal")


def test_separate_factor_file_applies_in_either_import_order(tmp_path):
    frames = [make_bars(RAW_CLOSES), make_bars(RAW_CLOSES, adj_factor=[3, 3, 6, 6]).drop(columns="close")]
    for permutation in (frames, frames[::-1]):
        zoo = create_zoo(tmp_path)
        for frame in permutation:
            zoo.import_bars(frame)
        assert_close(read_field(zoo, "returns"), EXPECTED_RETURNS)


def test_daily_files_give_returns_when_base_is_shared(zoo):
    for day, (close, factor) in enumerate(zip(RAW_CLOSES, [3, 3, 6, 6], strict=True)):
        zoo.import_bars(make_bars([close], day, adj_factor=factor))
    assert_close(read_field(zoo, "returns"), EXPECTED_RETURNS)


@pytest.mark.parametrize("new_base", [0.9, 5.0])
def test_returns_end_at_file_boundary_when_base_differs(zoo, new_base):
    zoo.import_bars(make_bars([10, 11], adj_factor=1.0))
    zoo.import_bars(make_bars([11, 12], 2, adj_factor=new_base))
    assert_close(read_field(zoo, "returns"), [NAN, 0.1, NAN, NAN])
    assert "broken adjustment chain" in set(zoo.status().problems.problem)
    zoo.import_bars(make_bars([11, 11, 12], 1, adj_factor=new_base))
    assert_close(read_field(zoo, "returns"), [NAN, 0.1, 0, 1 / 11])


def test_forward_adjusted_files_give_returns_only_when_overlapping(tmp_path, caplog):
    old, new = make_ohlc_bars([10, 11, 12.1]), make_ohlc_bars([5.5, 6.05, 6.05, 6.655], 1)
    for frames in ([old, new], [new, old]):
        zoo = create_zoo(tmp_path)
        for frame in frames:
            zoo.import_bars(frame, prices="proportional")
        assert_close(read_field(zoo, "returns"), [NAN, 0.1, 0.1, 0, 0.1])
    zoo = create_zoo(tmp_path)
    zoo.import_bars([old, new[2:]], prices="proportional")
    assert_close(read_field(zoo, "returns"), [NAN, 0.1, 0.1, NAN, NAN])
    assert f"600000.SH from {DAYS[3]}" in caplog.text


def test_corrected_adjusted_close_changes_both_adjacent_returns(zoo):
    original = make_ohlc_bars([10, 11, 12])
    zoo.import_bars(original, prices="proportional")
    zoo.import_bars(original[1:2].assign(close=11.02), prices="proportional")
    assert_close(read_field(zoo, "returns"), [NAN, 0.102, 12 / 11.02 - 1])


def test_corrected_factor_replaces_stored_factor(zoo):
    zoo.import_bars(make_bars([10, 10, 10], adj_factor=[2, 2.04, 2]))
    zoo.import_bars(pd.DataFrame({"date": DAYS[1:2], "asset": "600000.SH", "adj_factor": 2}))
    assert_close(read_field(zoo, "returns"), [NAN, 0, 0])


def test_raw_and_adjusted_files_complement_each_other(tmp_path):
    frames = [
        (make_ohlc_bars(RAW_CLOSES), None),
        (make_bars([50, 55, 55, 60.5]), "proportional"),
        (make_bars([1, 2, 2, 3]), "additive"),
    ]
    for permutation in (frames, frames[::-1]):
        zoo = create_zoo(tmp_path)
        for frame, prices in permutation:
            zoo.import_bars(frame, prices=prices)
        assert_close(read_field(zoo, "returns"), EXPECTED_RETURNS)
        assert_close(read_field(zoo, "raw_close"), RAW_CLOSES)
        assert_close(read_field(zoo, "open") / read_field(zoo, "close"), 1 - 0.01 / np.array(RAW_CLOSES))


def test_prices_option_replaces_earlier_import_of_same_file(zoo):
    zoo.import_bars(make_bars([10, 11]))
    zoo.import_bars(make_bars([10, 11]), prices="proportional")
    assert "raw_close" not in zoo.engine().market.fields
    assert_close(read_field(zoo, "returns"), [NAN, 0.1])
    zoo.remove(2)
    assert_close(read_field(zoo, "raw_close"), [10, 11])


def test_adjusted_prices_start_before_first_known_ratio(zoo):
    zoo.import_bars(make_bars([20, 10]))
    zoo.import_bars(make_bars([11, 11], 2, prev_close=[10, 11]))
    assert_close(read_field(zoo, "close"), [NAN, 10, 11, 11])
    assert_close(read_field(zoo, "chart_close"), [20, 10, 11, 11])


def test_adjusted_prices_end_at_long_gap_until_it_is_imported(zoo):
    zoo.import_bars(make_bars([10, 11], prev_close=[10, 10]))
    zoo.import_bars(make_bars([22, 22], 40, prev_close=[20, 22]))
    assert np.isnan(read_field(zoo, "close")[40:]).all()
    zoo.import_bars(make_bars([20] * 38, 2, prev_close=[20] * 38))
    assert_close(read_field(zoo, "returns")[40:], [0.1, 0])


def make_market_without_third_day(**stock_columns):
    """Return twelve stocks that rise 5% on the missing third day, and one made from `stock_columns`."""
    rising_stocks = [
        make_bars([10, 10, 10.5, 10.5, 10.5], asset=f"0001{index:02}.SZ", prev_close=[10, 10, 10, 10.5, 10.5])
        for index in range(12)
    ]
    rows = pd.concat([*rising_stocks, make_bars(**stock_columns)])
    return rows[rows.date != DAYS[2]].dropna(subset="close")


@pytest.mark.parametrize(
    ("asset", "previous", "expected"),
    [
        ("600000.SH", 11, 0.1),
        ("600000.SH", 9, -0.1),
        ("600000.SH", 8.5, 0),  # past the limit, so an ex-date
        ("300001.SZ", 8.5, -0.15),
        ("300001.SZ", 5, 0),
    ],
)
def test_change_across_missing_day_is_price_move_when_within_limit(zoo, caplog, asset, previous, expected):
    close = [10, 10, NAN, previous, previous]
    zoo.import_bars(
        make_market_without_third_day(close=close, asset=asset, prev_close=[10, *close[:1], *close[2:]])
    )
    zoo.compute(["reversal", "ma"])
    assert caplog.text.count(f"Bars are missing on {DAYS[2]},") == 1
    assert_close(read_field(zoo, "returns", asset), [NAN, 0, NAN, expected, 0])
    assert_close(read_field(zoo, "returns", "000100.SZ"), [NAN, 0, NAN, 0.05, 0])
    assert ("in 1 case as an ex-date" in caplog.text) == (expected == 0)


def test_dividend_during_suspension_is_not_move_on_missing_day(tmp_path):
    stock_columns = {"close": [10, NAN, NAN, NAN, 9.8], "prev_close": [10, NAN, NAN, NAN, 9.8]}
    for rows in (make_market_without_third_day(**stock_columns), make_bars(**stock_columns).dropna()):
        zoo = create_zoo(tmp_path)
        zoo.import_bars(rows)
        assert_close(read_field(zoo, "returns")[4], 0)


def test_price_move_is_kept_when_one_exchange_lacks_a_day(zoo, caplog):
    shanghai = make_bars([10] * 5, prev_close=10)
    zoo.import_bars(
        [make_market_without_third_day(close=[10] * 5, asset="600001.SH", prev_close=10), shanghai]
    )
    assert_close(read_field(zoo, "returns", "000100.SZ"), [NAN, 0, NAN, 0.05, 0])
    assert f"Bars are missing on {DAYS[2]}," in caplog.text


def test_ex_dates_are_kept_when_minority_of_resuming_stocks_change(zoo, caplog):
    closes = [[10, NAN, 9.8 if index < 12 else 10] for index in range(30)]
    rows = [
        make_bars(close, asset=f"6001{index:02}.SH", prev_close=close) for index, close in enumerate(closes)
    ]
    zoo.import_bars(pd.concat([*rows, make_bars([10, 10, 10], prev_close=10)]).dropna())
    assert_close(zoo.engine().market.field("returns")[2], 0)
    assert not caplog.text


def test_skipped_daily_file_keeps_price_move_and_warns_only_without_factors(tmp_path, caplog):
    for factors, expected in [
        ([{"adj_factor": 2}, {"adj_factor": 2.1}], 0.05 * 0.98 - 0.02),
        ([{}, {}], -0.02),
    ]:
        assert not caplog.text
        zoo = create_zoo(tmp_path)
        zoo.import_bars(make_bars([10, 10], prev_close=10, **factors[0]))
        zoo.import_bars(make_bars([9.8], 3, prev_close=9.8, **factors[1]))
        assert_close(read_field(zoo, "returns")[3], expected)
    assert DAYS[2] in caplog.text


@pytest.mark.parametrize(("blank_row", "expected"), [(1, EXPECTED_RETURNS), (2, [NAN, 0.1, NAN, NAN])])
def test_isolated_blank_previous_close_is_filled_unless_move_exceeds_limit(zoo, blank_row, expected):
    previous = [10, 10, 5.5, 5.5]
    previous[blank_row] = NAN
    zoo.import_bars(make_bars(RAW_CLOSES, prev_close=previous))
    assert_close(read_field(zoo, "returns"), expected)


def test_inferred_suspension_does_not_replace_bar_of_another_layout(zoo):
    zoo.import_bars(make_bars([10, 9, 9], prev_close=[10, 10, 9]))
    yahoo = {"Date": DAYS[:3], "Close": [10, 10, 9], "Adj Close": [10, 10, 9], "Volume": [5, 0, 5]}
    assert not zoo.import_bars(pd.DataFrame(yahoo), asset="600000.SH").changes
    assert_close(read_field(zoo, "returns"), [NAN, -0.1, 0])


def test_tushare_prices_are_raw_only_on_evidence(tmp_path):
    def make_tushare_bars(scale):
        rows = make_ohlc_bars([10, 11, 12, 11], prev_close=[10, 10, 11, 12])
        prices = ["open", "high", "low", "close", "prev_close"]
        rows[prices] = (rows[prices] * scale).round(2)
        names = {"date": "trade_date", "asset": "ts_code", "prev_close": "pre_close", "volume": "vol"}
        return rows.assign(volume=10.0, amount=rows.amount / 1000).rename(columns=names)

    for rows, is_raw in [
        (make_tushare_bars(1), True),
        (make_tushare_bars(0.9), False),
        (make_tushare_bars(1).drop(columns="amount"), False),
    ]:
        zoo = create_zoo(tmp_path)
        zoo.import_bars(rows)
        assert ("raw_close" in zoo.engine().market.fields) == is_raw
        assert_close(read_field(zoo, "returns"), [NAN, 0.1, 1 / 11, -1 / 12])
    zoo = create_zoo(tmp_path)
    zoo.import_bars(make_tushare_bars(1)[["ts_code", "trade_date", "close"]])
    assert "close" not in zoo.engine().market.fields


@pytest.mark.parametrize("seed", range(3))
def test_random_partitions_reproduce_simulated_market(tmp_path, seed):
    simulation, rng = simulate(30, 150, seed=seed), np.random.default_rng(seed)
    rows, expected_market = simulation.bars(), simulation.market()
    if seed == 1:
        factor = (expected_market.field("close") / expected_market.field("raw_close"))[expected_market.traded]
        rows = rows.drop(columns="prev_close").assign(adj_factor=factor)
    rows, zoo = rows.sample(frac=1, random_state=seed), create_zoo(tmp_path)
    for _, frame in rows.groupby(rng.integers(0, 3, len(rows))):
        zoo.import_bars(frame)
    market = zoo.engine().market
    assert market.assets == expected_market.assets
    for name in ("returns", "raw_open", "volume", "turnover"):
        assert_close(market.field(name), expected_market.field(name), 1e-7)
    for name in ("vwap", "high"):
        assert_close(
            market.field(name) / market.field("close"),
            expected_market.field(name) / expected_market.field("close"),
        )
    for name in ("total_cap", "is_st"):
        assert_close(
            market.field(name)[expected_market.traded], expected_market.field(name)[expected_market.traded]
        )


def test_appending_data_changes_no_past_value(zoo):
    rows = simulate(30, 120, seed=4).bars().drop(columns="float_cap")
    cutoff = rows.date.sort_values().iloc[len(rows) // 2]
    zoo.import_bars(rows[rows.date <= cutoff])
    before = zoo.engine().market
    zoo.import_bars(rows[rows.date > cutoff])
    after = zoo.engine().market
    columns = [after.assets.index(asset) for asset in before.assets]
    for name in before.fields:
        values = after.field(name)
        assert values.flags.c_contiguous and values.dtype == np.float64
        np.testing.assert_array_equal(before.field(name), values[: len(before.dates), columns], name)


def test_compute_from_frames_equals_compute_from_workspace(zoo):
    rows = simulate(12, 60).bars()
    zoo.import_bars(rows)
    names = ["reversal", "size", "ma"]
    pd.testing.assert_frame_equal(
        fz.compute(names, bars=rows.set_index(["date", "asset"])), zoo.compute(names)
    )


def test_single_corrected_row_is_raw_despite_stale_amount(zoo):
    original = make_ohlc_bars([10, 11, 12], prev_close=[10, 10, 11])
    zoo.import_bars(original)
    zoo.import_bars(original[2:].assign(open=11.5, high=11.5, low=11.5, close=11.5))
    assert_close(read_field(zoo, "raw_close"), [10, 11, 11.5])
