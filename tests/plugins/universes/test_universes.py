from dataclasses import replace

import numpy as np
import pytest

import factorzoo as fz
from factorzoo.market import ArrayData, sessions
from factorzoo.testing import simulate
from factorzoo_universes import Smallest


def test_smallest_ranks_at_previous_month_end():
    dates = sessions()[sessions() >= np.datetime64("2024-01-30")][:4]  # two days of January, two of February
    assets = ["600000.SH", "600001.SH", "600002.SH", "600003.SH", "600004.SH", "830001.BJ"]
    close, st = np.ones((4, 6)), np.zeros((4, 6))
    caps = np.array([[1, 2, 9, 9, 9, 9], [9, 3, 4, 1, 1, 1], [1, 9, 9, 9, 9, 9], [1, 9, 9, 9, 9, 9]], float)
    st[1, 3], close[0, 4] = 1, np.nan  # one is ST, one newly listed
    market = fz.Market(ArrayData(dates, assets, {"close": close, "total_cap": caps, "is_st": st}))
    assert (
        Smallest("total_cap", 2).members(market).astype(int).tolist()
        == [[0] * 6] * 2 + [[0, 1, 1, 0, 0, 0]] * 2
    )


def test_smallest_never_depends_on_later_days():
    market = simulate(60, 200).market()
    expected = Smallest("float_cap", 15).members(market)
    assert expected[-1].sum() == 15
    for stop in (45, 100, 161):
        assert (Smallest("float_cap", 15).members(market.select_subset(slice(stop))) == expected[:stop]).all()


def test_smallest_requires_its_field_for_95_percent_of_stocks():
    data = simulate(60, 60).data
    incomplete_caps = data.arrays["total_cap"] * np.where(np.arange(60) < 15, np.nan, 1)
    engine = fz.Engine(
        fz.Zoo().catalogue,
        lambda: fz.Market(replace(data, arrays={**data.arrays, "total_cap": incomplete_caps})),
    )
    with pytest.raises(fz.MissingDataError, match=r"total_cap is known for only 7\d%"):
        engine.members("microcap")
    assert engine.members("microcap_float").any()
    with pytest.raises(fz.MissingDataError, match="--universe csi500"):
        engine.members("csi500")
    with pytest.raises(fz.FactorzooError, match="Did you mean 'hs300'"):
        engine.members("HS300")
