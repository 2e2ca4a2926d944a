import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo.market import ArrayData, sessions, stamp_duty
from factorzoo.market.rules import compute_limit_price
from factorzoo.testing import simulate

nan = np.nan


def make_stock(opens, closes=None, *, asset="600000.SH", start="2021-03-01", raw=True, listed=None, **fields):
    """Return one stock's market. Its first row is the first stored day, so it is no new listing."""
    columns = {"open": opens, "close": opens if closes is None else closes, **fields}
    arrays = {name: np.array(values, float)[:, None] for name, values in columns.items()}
    if raw:
        previous = fz.shift(fz.fill_forward(arrays["close"]), 1)
        arrays = {
            "raw_open": arrays["open"],
            "raw_close": arrays["close"],
            "raw_prev_close": previous,
        } | arrays
    dates = sessions()[sessions() >= np.datetime64(start)][: len(opens)]
    return fz.Market(ArrayData(dates, [asset], arrays, listed=listed and np.array([listed], "datetime64[D]")))


def get_exclusion_reasons(market):
    return [("", *fz.Trading.REASONS)[code] for code in fz.Trading(market).exclusions[:, 0]]


def test_forward_return_starts_at_next_open():
    trading = fz.Trading(make_stock([10, 10.5, 10.2, 10.8], [10.1, 10.4, 10.3, 10.9]))
    assert_allclose(trading.forward_returns(1)[:, 0], [10.2 / 10.5 - 1, 10.8 / 10.2 - 1, nan, nan])
    assert_allclose(trading.forward_returns(2)[:, 0], [10.8 / 10.5 - 1, nan, nan, nan])
    assert np.isnan(trading.forward_returns(9)).all()


def test_stock_that_stops_trading_is_valued_at_last_close():
    trading = fz.Trading(make_stock([10, 10, 9.5, nan, nan], [10, 10, 9, nan, nan]))
    assert trading.forward_returns(3)[0, 0] == pytest.approx(-0.1)
    assert trading.eligible[0, 0]
    assert trading.delisted[:, 0].tolist() == [False, False, False, True, True]


def test_exclusions_give_first_reason():
    market = make_stock([10, 11, 11, nan, 11, 11, 11], is_st=[0, 0, 0, 0, 1, 0, 0])
    assert get_exclusion_reasons(market) == [
        "limit-up at entry",
        "",
        "suspended at entry",
        "not trading",
        "ST",
        "",
        "no later day",
    ]


@pytest.mark.parametrize("raw", [True, False])
@pytest.mark.parametrize(
    ("asset", "start", "st", "limit"),
    [
        ("600000.SH", "2021-03-01", 0, 0.10),
        ("002001.SZ", "2021-03-01", 1, 0.05),
        ("600000.SH", "2026-07-02", 1, 0.05),
        ("600000.SH", "2026-07-03", 1, 0.10),
        ("300001.SZ", "2020-08-20", 0, 0.10),
        ("300001.SZ", "2020-08-20", 1, 0.05),
        ("300001.SZ", "2020-08-21", 0, 0.20),
        ("300001.SZ", "2020-08-21", 1, 0.20),
        ("688001.SH", "2021-03-01", 0, 0.20),
        ("835185.BJ", "2022-03-01", 0, 0.30),
    ],
)
def test_limits_follow_board_and_date(asset, start, st, limit, raw):
    def get_tradability(move):
        trading = fz.Trading(
            make_stock([10, 10 * (1 + move)], asset=asset, start=start, raw=raw, is_st=[st, st])
        )
        return trading.can_buy[1, 0], trading.can_sell[1, 0]

    assert get_tradability(limit) == (False, True)
    assert get_tradability(-limit) == (True, False)
    assert get_tradability(limit - 0.004) == get_tradability(0.004 - limit) == (True, True)


def test_limit_prices_round_half_up_to_the_fen():
    fen = np.arange(1, 200_000)
    for percent in (-20, -10, -5, 5, 10, 20, 30):
        assert_array_equal(
            np.rint(100 * compute_limit_price(fen / 100, percent / 100)), (fen * (100 + percent) + 50) // 100
        )
    assert not fz.Trading(make_stock([1.04, 1.14])).can_buy[1, 0]  # only +9.6%
    assert fz.Trading(make_stock([100, 109.99])).can_buy[1, 0]


def test_limit_follows_ex_rights_previous_close():
    market = make_stock([20, 22], raw_open=[20, 11], raw_prev_close=[20, 10])
    assert not fz.Trading(market).can_buy[1, 0]


def test_vendor_limit_prices_take_precedence():
    trading = fz.Trading(make_stock([10, 11, 11.3], limit_up=[11, 12, 11.3]))
    assert trading.can_buy[:, 0].tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("asset", "start", "is_unlimited"),
    [
        ("688001.SH", "2021-03-01", True),
        ("600001.SH", "2021-03-01", False),
        ("600001.SH", "2023-04-10", True),
    ],
)
def test_first_five_days_have_no_limit_where_rules_say_so(asset, start, is_unlimited):
    market = make_stock(np.round(10 * 1.25 ** np.arange(6), 2), asset=asset, start=start, listed=start)
    assert fz.Trading(market).can_buy[1:, 0].tolist() == [is_unlimited] * 4 + [False]


def test_listing_is_new_for_sixty_trading_days():
    assert make_stock([nan] * 3 + [10] * 70).new_listing[3:, 0].tolist() == [True] * 60 + [False] * 10
    assert not make_stock([10] * 70).new_listing.any()
    assert not make_stock([nan, 10, 10], suspended=[1, 0, 0]).new_listing.any()
    assert make_stock([10] * 70, listed="2021-02-22").new_listing.sum() == 55
    assert not make_stock([nan, 10, 10], listed="1990-12-19").new_listing.any()


@pytest.mark.parametrize(
    ("suspended_days", "was_st", "days"), [(6, 1, 60), (5, 1, 0), (240, 0, 0), (241, 0, 60)]
)
def test_delisting_period_counts_as_st(suspended_days, was_st, days):
    after = [10] * 30 + [nan] * 2 + [10] * 40
    market = make_stock(
        [10, 10] + [nan] * suspended_days + after, is_st=[was_st] * (2 + suspended_days) + [0] * len(after)
    )
    resumed = slice(2 + suspended_days, None)
    assert market.st[resumed][market.traded[resumed]].tolist() == [True] * days + [False] * (70 - days)


def test_stamp_duty_halves_in_august_2023():
    assert stamp_duty(np.array(["2023-08-25", "2023-08-28"], "datetime64[D]")).tolist() == [0.001, 0.0005]


@pytest.mark.parametrize("seed", range(3))
def test_eligibility_ignores_data_after_entry(seed):
    market = simulate(40, 200, seed=seed).market()
    expected = fz.Trading(market).exclusions
    for stop in (30, 101, 170):
        assert_array_equal(
            fz.Trading(market.select_subset(slice(stop))).exclusions[:-1], expected[: stop - 1]
        )


def test_stocks_without_adjusted_prices_are_excluded(caplog):
    prices = np.full((3, 2), 10.0)
    fields = {"chart_close": prices, "close": prices * [1, nan], "open": prices * [1, nan]}
    market = fz.Market(ArrayData(sessions()[:3], ["600000.SH", "600001.SH"], fields))
    assert fz.Trading(market).exclusions[0].tolist() == [0, 1]
    assert "600001.SH" in caplog.text
    with pytest.raises(fz.MissingDataError, match="adj_factor"):
        fz.Market(ArrayData(sessions()[:3], market.assets, {"chart_close": prices})).field("returns")


def test_adjustment_break_is_not_treated_as_suspension():
    chart = np.full((4, 3), 10.0)
    adjusted = chart * [[1, 1, nan], [1, 1, 1], [1, nan, 1], [1, nan, 1]]
    data = ArrayData(
        sessions()[:4],
        ["600000.SH", "600001.SH", "600002.SH"],
        {"chart_close": chart, "close": adjusted, "open": adjusted},
    )
    assert fz.Trading(fz.Market(data)).eligible[:2].tolist() == [[True, False, False], [True, False, True]]
    with pytest.raises(fz.MissingDataError, match=r"600001\.SH from"):
        _ = fz.Trading(fz.Market(data).select_subset(columns=[1])).eligible


def test_later_adjustment_break_removes_no_earlier_label():
    market = make_stock(
        [10, 10, 10.5, nan], raw=False, chart_close=[10, 10, 10.5, 11], chart_open=[10, 10, 10.5, 11]
    )
    trading = fz.Trading(market, until_break=True)
    assert trading.eligible[0, 0]
    assert_allclose(trading.forward_returns(1)[:, 0], [0.05, nan, nan, nan])
