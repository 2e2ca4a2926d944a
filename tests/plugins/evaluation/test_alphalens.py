"""Equality with Alphalens's statistics, with entry at the close and the filters off."""

import numpy as np
import pandas as pd
import pytest
from alphalens import performance, utils
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import factorzoo as fz
from tests.plugins.evaluation.markets import (
    create_market_data,
    create_random_frames,
    evaluate_factors,
    get_daily_table,
    get_simulated_data,
)

pytestmark = pytest.mark.filterwarnings("ignore:::alphalens")


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-10)


@pytest.fixture(scope="module", params=["simulated", "real"])
def factor_and_prices(request):
    """A gap-free factor and prices that extend past it by the longest horizon."""
    if request.param == "simulated":
        factor, prices = create_random_frames()
    else:  # real returns have many ties
        bars = pd.read_parquet(
            request.getfixturevalue("real_data") / "market-2016-2020" / "daily_2019.parquet"
        )
        bars = bars[bars["tradestatus"].astype(int) == 1].assign(
            date=lambda frame: pd.to_datetime(frame["date"])
        )
        returns = bars.assign(gross_return=bars["close"] / bars["preclose"]).pivot(
            index="date", columns="code", values="gross_return"
        )
        prices = returns.iloc[:130].dropna(axis=1).iloc[:, ::8].cumprod()
        factor = prices.pct_change(5).iloc[5:].stack()
    return factor.loc[: prices.index[-21]], prices


@pytest.fixture(scope="module")
def alphalens_data(factor_and_prices):
    return utils.get_clean_factor_and_forward_returns(
        *factor_and_prices, periods=(1, 5, 20), filter_zscore=None, max_loss=0
    )


@pytest.fixture(scope="module", params=["frames", "engine"])
def tearsheet(factor_and_prices, request):
    factor, prices = factor_and_prices
    if request.param == "frames":
        return fz.tearsheet(factor, prices)
    data = create_market_data(
        prices, start=str(prices.index[0].date()), assets=[str(code) for code in prices.columns]
    )
    return evaluate_factors(data, factor, entry="close", filters=False)


def test_factor_data_equals_alphalens(tearsheet, alphalens_data):
    assert_frame_equal(
        tearsheet.to_alphalens(),
        alphalens_data,
        check_index_type=False,
        check_freq=False,
        check_dtype=False,
        rtol=0,
        atol=1e-12,
    )


def test_ic_equals_alphalens(tearsheet, alphalens_data):
    ic = performance.factor_information_coefficient(alphalens_data)
    assert_close(get_daily_table(tearsheet).filter(like="rank_ic").dropna(), ic)
    assert_close(tearsheet.summary["rank_ic"], ic.mean())
    assert_close(
        tearsheet.summary["ic"],
        alphalens_data.drop(columns="factor_quantile")
        .groupby("date")
        .corr()["factor"]
        .unstack()[ic.columns]
        .mean(),
    )


def test_group_means_equal_alphalens(tearsheet, alphalens_data):
    means = performance.mean_return_by_quantile(alphalens_data)[0]
    assert_close(tearsheet.tables["groups"].filter(like="excess"), means)
    assert_close(tearsheet.summary[["bottom_excess", "top_excess"]].T, means.loc[[1, 5]])


def test_turnover_and_autocorrelation_equal_alphalens(tearsheet, alphalens_data):
    for row, horizon in enumerate((1, 5, 20)):
        turnover = [
            performance.quantile_turnover(alphalens_data["factor_quantile"], group, horizon).mean()
            for group in range(1, 6)
        ]
        assert_close(tearsheet.tables["groups"][f"turnover_{horizon}d"], turnover)
        assert_close(tearsheet.summary.loc[row, ["bottom_turnover", "top_turnover"]].tolist(), turnover[::4])
        autocorrelation = performance.factor_rank_autocorrelation(alphalens_data, horizon).dropna()
        assert_close(get_daily_table(tearsheet)[f"autocorrelation_{horizon}d"].dropna(), autocorrelation)


def test_alpha_and_beta_equal_alphalens(tearsheet, alphalens_data):
    assert_close(tearsheet.summary[["alpha", "beta"]].T, performance.factor_alpha_beta(alphalens_data))


def test_alphalens_reproduces_statistics_from_factor_data_under_trading_rules():
    tearsheet = evaluate_factors(get_simulated_data(), "reversal", horizons=(5,))
    data = tearsheet.to_alphalens()
    assert set(data["group"]) == set(get_simulated_data().text["industry"])
    assert_close(
        performance.factor_information_coefficient(data)["5D"],
        get_daily_table(tearsheet)["rank_ic_5d"].dropna(),
    )
    autocorrelation = performance.factor_rank_autocorrelation(data, 5).dropna()
    assert_close(autocorrelation, get_daily_table(tearsheet)["autocorrelation_5d"][autocorrelation.index])
    assert np.isfinite(autocorrelation).sum() > 150


def test_save_renders_alphalens_tear_sheet_on_request(tmp_path):
    page_path = fz.tearsheet(*create_random_frames(), horizon=1).save(tmp_path, alphalens=True)
    assert 'href="alphalens_all.html"' in page_path.read_text(encoding="utf-8")
    alphalens_html = (tmp_path / "alphalens_all.html").read_text(encoding="utf-8")
    assert alphalens_html.count('src="data:image/png;base64,iVBOR') >= 3
    assert "Ann. alpha" in alphalens_html
    assert "Mean Factor Rank Autocorrelation" in alphalens_html
