"""Edge cases that other factor evaluation tools are known to get wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import factorzoo as fz
from factorzoo.market import ArrayData
from factorzoo.testing import simulate
from tests.plugins.evaluation.markets import (
    create_market_data,
    create_random_frames,
    create_symbols,
    evaluate_factors,
    get_daily_table,
    get_simulated_data,
    get_trading_days,
    to_wide_frame,
)
from tests.support import create_workspace

FRICTIONLESS_OPTIONS = {"cost": 0, "groups": 2, "filters": False}


def select_month_ends(factor):
    dates = factor.index.levels[0]
    return factor.loc[dates[:-1][dates.month[1:] != dates.month[:-1]]]


def test_month_end_factor_is_traded_on_each_date():
    factor, prices = create_random_frames(date_count=250)
    sparse, dense = (
        fz.tearsheet(select_month_ends(factor), prices),
        fz.tearsheet(factor.loc["2024-01-31":], prices),
    )
    assert sparse.summary["days"].tolist() == [12, 12, 11]
    columns = ["long_short_net", "long_excess"]
    assert_frame_equal(get_daily_table(sparse)[columns], get_daily_table(dense)[columns])
    assert_allclose(
        get_daily_table(sparse)["rank_ic_5d"].dropna(),
        get_daily_table(dense)["rank_ic_5d"][select_month_ends(factor).index.unique(0)],
    )
    assert sparse.summary["top_turnover"].between(0.05, 0.9).all()
    assert_allclose(
        sparse.summary["rank_icir_annual"], sparse.summary["rank_icir"] * (252 / 21) ** 0.5, rtol=0.03
    )


@pytest.mark.parametrize("entry", ["close", "next_open"])
def test_value_dated_on_sunday_is_traded_on_monday(entry):
    factor, prices = create_random_frames()
    sunday_factor = factor.loc[["2024-03-29"]].rename(
        {pd.Timestamp("2024-03-29"): pd.Timestamp("2024-03-31")}
    )
    data = fz.tearsheet(sunday_factor, prices, horizon=1, entry=entry).to_alphalens()
    assert_allclose(data["1D"], prices.loc["2024-04-02"] / prices.loc["2024-04-01"] - 1)


def test_horizon_counts_trading_days_across_spring_festival():
    factor, prices = create_random_frames()
    data = evaluate_factors(create_market_data(prices), factor, horizons=(5,), filters=False).to_alphalens()
    assert_allclose(data.loc["2024-02-08", "5D"], prices.loc["2024-02-26"] / prices.loc["2024-02-19"] - 1)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 0, 3, 1, 2]])
def test_binary_factor_fills_end_groups_in_any_row_order(order):
    _, prices = create_random_frames(stock_count=5)
    factor = to_wide_frame(create_market_data(prices), [-1, -1, 1, 1, 1]).iloc[:, order].stack()
    tearsheet = fz.tearsheet(factor, prices.iloc[:, order[::-1]])
    assert tearsheet.view().groups[create_symbols(5)].iloc[0].tolist() == [1, 1, 5, 5, 5]
    groups = tearsheet.tables["groups"]
    assert groups["stocks"].tolist() == [2, 0, 0, 0, 3]
    assert groups["reason"].tolist() == ["", "empty", "empty", "empty", ""]
    assert groups.iloc[1:4].drop(columns=["stocks", "reason"]).isna().all(axis=None)
    assert tearsheet.to_html().count("<td>Empty</td>") == 3


@pytest.mark.parametrize("group_count", [2, 3, 5, 10])
def test_groups_keep_ties_together_and_equal_qcut_where_defined(group_count):
    rng = np.random.default_rng(group_count)
    _, prices = create_random_frames(date_count=100, stock_count=61)
    values = np.round(rng.standard_normal(prices.shape) * rng.uniform(0.5, 30, (100, 1)))
    values[rng.random(values.shape) < rng.uniform(0, 0.9, (100, 1)) ** 2] = rng.choice([-99, 0, 99])
    values[rng.random(values.shape) < 0.1] = nan
    view = fz.tearsheet(to_wide_frame(create_market_data(prices), values), prices, groups=group_count).view()
    compared_date_count = 0
    for date, row in view.values.iterrows():
        row = row.dropna().sort_values()
        groups = view.groups.loc[date, row.index]
        assert groups.is_monotonic_increasing
        assert (groups.groupby(row).nunique() == 1).all()
        assert groups.iloc[[0, -1]].tolist() == [1, group_count]
        if (
            row.nunique() > group_count
            and row.quantile(np.linspace(0, 1, group_count + 1)).round(6).is_unique
        ):
            assert_array_equal(groups, pd.qcut(row, group_count, labels=False) + 1)
            compared_date_count += 1
    assert compared_date_count > 10


def test_metrics_are_unchanged_by_additional_horizon():
    two_horizons, three_horizons = (
        evaluate_factors(get_simulated_data(), "reversal", horizons=horizons).summary
        for horizons in [(1, 5), (20, 1, 5)]
    )
    assert_frame_equal(
        two_horizons.drop(columns="rank_ic_q"), three_horizons[:2].drop(columns="rank_ic_q"), check_exact=True
    )


def test_returns_compound_daily_at_any_horizon():
    prices = to_wide_frame(
        create_market_data(np.ones((21, 4))), 1.01 ** np.outer(np.arange(21), [0, 0, 1, 1])
    )
    factor = prices * 0 + [1, 2, 3, 4]
    tearsheet = fz.tearsheet(factor, prices, horizon=5, groups=2, cost=0)
    result = tearsheet.tables["portfolios"].loc["all", "long_short"]
    assert 1 + result["total_return"] == pytest.approx(1.01**20)
    assert result["annual_return"] == pytest.approx(1.01**252 - 1)


def test_gain_and_loss_of_half_compound_to_loss_of_quarter():
    prices = to_wide_frame(
        create_market_data(np.ones((3, 4))), [[1, 1, 1, 1], [1, 1, 1.5, 1.5], [1, 1, 0.75, 0.75]]
    )
    tables = fz.tearsheet(prices * 0 + [1, 2, 3, 4], prices, horizon=1, **FRICTIONLESS_OPTIONS).tables
    assert tables["portfolios"].loc[("all", "long_short"), ["total_return", "max_drawdown"]].tolist() == [
        -0.25,
        0.5,
    ]
    assert tables["years"]["long"].tolist() == tables["months"]["long"].tolist() == [-0.25]


def test_suspended_holding_takes_full_loss():
    prices = np.full((7, 5), 10.0)
    prices[:, 4] = [10, 10, 9, nan, nan, 6, 3]
    data = create_market_data(prices)
    values = np.array([[1, 1, 1, 1, 2]] + [[1, 1, 1, 2, 1]] * 6)
    long = get_daily_table(
        evaluate_factors(
            data, to_wide_frame(data, values), rebalance=2, horizons=(1,), **FRICTIONLESS_OPTIONS
        )
    )["group_2"]
    assert_allclose((1 + long).cumprod(), [nan, 1, 0.9, 0.9, 0.9, 0.6, 0.6])


def test_extreme_return_is_not_filtered():
    factor, prices = create_random_frames(date_count=502, stock_count=10, start="2021-01-04")
    prices = prices**0.01
    prices.iloc[300:, 3] *= 1.44
    data = fz.tearsheet(factor, prices, horizon=1).to_alphalens()
    assert len(data) == 501 * 10
    assert data["1D"].max() == pytest.approx(0.44, abs=0.002)


def test_groups_are_unchanged_by_data_after_entry():
    data, row = get_simulated_data(), 120
    arrays = {name: values.copy() for name, values in data.arrays.items()}
    for values in arrays.values():
        values[row + 2 :, ::2] = nan
    truncated_data = ArrayData(data.dates, data.assets, arrays, data.text)
    complete, truncated = (
        evaluate_factors(market_data, "reversal") for market_data in (data, truncated_data)
    )
    date = str(data.dates[row])
    assert_frame_equal(
        *(tearsheet.view().groups[:date].dropna(axis=1, how="all") for tearsheet in (complete, truncated))
    )
    assert_array_equal(
        truncated.view().forward_returns(20).loc[date].notna(), truncated.view().groups.loc[date].notna()
    )
    assert_allclose(
        get_daily_table(complete)["long_short_net"][:date],
        get_daily_table(truncated)["long_short_net"][:date],
    )


@pytest.mark.parametrize("rebalance", ["monthly", 7])
def test_daily_values_are_unchanged_by_start_and_end(rebalance):
    window = {"start": fz.parse_day("2023-06-14"), "end": fz.parse_day("2023-09-20")}
    full = get_daily_table(evaluate_factors(get_simulated_data(), "reversal", rebalance=rebalance))
    windowed = get_daily_table(
        evaluate_factors(get_simulated_data(), "reversal", rebalance=rebalance, **window)
    )
    assert_frame_equal(windowed, full["2023-06-14":"2023-09-20"], check_exact=True)


def test_price_limits_allow_chinext_purchase_at_12_percent_and_sale_at_limit_up():
    assets = ["300001.SZ", *create_symbols(5)]
    opens = np.full((5, 6), 10.0)
    opens[1:, :2] = [11.2, 11]
    opens[3:, 2], opens[4, 2] = 11, 10
    data = create_market_data(opens, start="2021-03-01", assets=assets)
    tearsheet = evaluate_factors(
        data,
        to_wide_frame(data, [2, 2, 2, 1, 1, 1]),
        rebalance=2,
        horizons=(1,),
        **FRICTIONLESS_OPTIONS | {"filters": True},
    )
    assert_array_equal(tearsheet.view().groups[assets].iloc[[0, 2], :3], [[2, nan, 2], [2, 2, nan]])
    assert_allclose(get_daily_table(tearsheet)["group_2"], [nan, 0, 0, 0.05, 0])
    assert tearsheet.tables["coverage"].loc["limit-up at entry", "all"] == 2


def test_duplicate_index_member_counts_once(tmp_path):
    simulation = simulate(30, 80)
    zoo, dates = create_workspace(tmp_path, simulation), simulation.data.dates.astype(str)
    stocks = [*simulation.data.assets[:5], simulation.data.assets[0], "603999.SH"]
    zoo.import_members(
        pd.DataFrame({"asset": stocks, "start": [dates[0]] * 5 + [dates[9]] * 2, "end": dates[-1]}), "mine"
    )
    tearsheet = zoo.tearsheet("float_size", universe="mine", groups=2)
    assert get_daily_table(tearsheet, "mine")["members"].tolist() == [5] * 9 + [6] * 71
    assert tearsheet.tables["coverage"].loc[["no bars", "total"], "mine"].tolist() == [71, 5 * 9 + 6 * 71]
    assert "The bars cover only 85% of mine" in tearsheet.to_html()


@pytest.mark.parametrize(
    ("stock_count", "values", "reason"),
    [
        (4, np.arange(4), "too few stocks"),
        (9, [1, 2, 3, *[nan] * 6], "too few stocks"),
        (9, 7, "the factor is constant"),
        (9, [0.3, 0.1 + 0.2, 0.3] * 3, "the factor is constant"),
        (9, np.inf, "no factor values"),
    ],
)
def test_summary_has_reason_and_no_metrics_for_small_universe_or_constant_factor(
    stock_count, values, reason, tmp_path
):
    _, prices = create_random_frames(stock_count=stock_count)
    tearsheet = fz.tearsheet(to_wide_frame(create_market_data(prices), values), prices)
    assert set(tearsheet.summary["reason"]) == {reason}
    assert tearsheet.summary.loc[:, "rank_ic":"long_turnover"].isna().all(axis=None)
    assert reason in tearsheet.save(tmp_path).read_text(encoding="utf-8").lower()


def test_summary_has_reason_for_short_history():
    summary = fz.tearsheet(*create_random_frames(date_count=15)).summary
    assert summary["reason"].tolist() == [
        "",
        "too few days for a t-statistic",
        "the horizon runs past the data",
    ]
    assert summary["long_short"].isna().all()


def test_direction_is_never_inferred_from_results():
    _, prices = create_random_frames()
    lookahead_factor = 1 - prices.shift(-1) / prices
    high, low = (
        fz.tearsheet(lookahead_factor, prices, horizon=1, rebalance=1, direction=direction)
        for direction in (None, -1)
    )
    assert high.summary["rank_ic"][0] == low.summary["rank_ic"][0] == pytest.approx(-1)
    assert [high.summary["rank_ic_win"][0], low.summary["rank_ic_win"][0]] == [0, 1]
    assert_allclose(get_daily_table(high)["long_short"], -get_daily_table(low)["long_short"])
    assert high.summary["long_short"][0] < 0
    assert "declares no direction" in high.to_html()
    assert "declares no direction" not in low.to_html()
    assert "uses future data" in low.to_html()
    assert evaluate_factors(get_simulated_data(), "reversal", direction=1).summary["direction"][0] == -1


def test_annualization_follows_calendar_of_monthly_prices():
    index = pd.DatetimeIndex(get_trading_days("2020-01-02", 1000)[::21])
    prices = pd.DataFrame(1.01 ** np.outer(np.arange(len(index)), [0, 0, 1, 1]), index, list("abcd"))
    summary = fz.tearsheet(prices * 0 + [1, 2, 3, 4], prices, horizon=1, **FRICTIONLESS_OPTIONS).summary
    years = (index[-1] - index[0]).days / 365.25
    assert summary["long_short"][0] == pytest.approx(1.01 ** ((len(index) - 1) / years) - 1)
