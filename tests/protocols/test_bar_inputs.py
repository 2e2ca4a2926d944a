"""The input of a bar factor."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo import cross_section
from factorzoo.protocols.bar_inputs import TradedBars
from factorzoo.registry import Catalogue, create_object_plugin, load_installed_plugins
from factorzoo.testing import simulate
from tests.plugins.technical.markets import make_market, nan

CLOSE = [[1, nan, nan], [nan, 20, nan], [3, 10, nan], [4, nan, nan]]


def compute_factor(factor, bars):
    engine = fz.Engine(Catalogue(load_installed_plugins(), [create_object_plugin([factor])]), lambda: bars)
    return next(engine.arrays([factor.name]))


def test_traded_bars_pack_and_unpack():
    traded = TradedBars(fz.Bars(make_market(close=CLOSE), None))
    assert_array_equal(traded.close, [[1, 20, nan], [3, 10, nan], [4, nan, nan], [nan, nan, nan]])
    assert_array_equal(traded.unpack(traded.array("close")), CLOSE)
    assert_array_equal(traded.unpack(np.ones((4, 3))), np.array(CLOSE) * 0 + 1)


@pytest.mark.parametrize("stocks", [1, 600])
def test_traded_only_window_skips_suspensions(stocks):
    @fz.bar_factor(lookback=4, traded_only=True, factors=["size"])
    def traded_window(bars):
        return (bars.turnover * bars.factor("size")).rolling(5).mean()

    bars = simulate(stocks, 200).market()
    product = pd.DataFrame(bars.field("turnover") * np.log(bars.field("total_cap")))
    expected = product.apply(lambda stock: stock.dropna().rolling(5).mean()).reindex(product.index)
    assert_allclose(compute_factor(traded_window, bars), expected)


def test_across_stocks_aligns_traded_bars_by_date():
    @fz.bar_factor(lookback=1, traded_only=True)
    def change_in_rank(bars):
        return bars.across_stocks(cross_section.rank, bars.close).diff()

    expected = [[nan, nan, nan], [nan, nan, nan], [-0.25, 0.25, nan], [0.25, nan, nan]]
    assert_array_equal(compute_factor(change_in_rank, make_market(close=CLOSE)), expected)


def test_lookahead_probe_rejects_ranking_packed_rows():
    @fz.bar_factor(traded_only=True)
    def rank_of_rows(bars):
        return cross_section.rank(bars.turnover)

    with pytest.raises(fz.FactorzooError, match="looks ahead"):
        compute_factor(rank_of_rows, simulate().market())


def test_factor_may_edit_its_frame_but_not_the_market():
    bars = fz.Bars(make_market(close=CLOSE), None)
    close = bars.close
    close.iloc[0, 0] = 99
    assert (close.iloc[0, 0], bars.close.iloc[0, 0]) == (99, 1)
    with pytest.raises(ValueError, match="read-only"):
        bars.array("close")[0, 0] = 99
