import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qweave
from numpy.testing import assert_allclose

import factorzoo as fz
from factorzoo.market import ArrayData
from factorzoo.testing import simulate
from factorzoo_formulas import bridge

ZOO = fz.Zoo("nowhere")
SIMULATION = simulate(20, 120, seed=4)


def compute_factors(names, market=None):
    engine = fz.Engine(ZOO.catalogue, lambda: market or SIMULATION.market())
    return dict(zip(names, engine.arrays(names), strict=True))


def read_field(name):
    return pd.DataFrame(SIMULATION.data.read(name))


def apply_to_traded_bars(table, function):
    return table.apply(lambda stock: function(stock.dropna())).reindex(table.index)


def test_registered_formulas_pass_checks():
    report = ZOO.check(tag="formulas")
    assert report.passed, report


def test_each_formula_is_registered_or_listed_as_left_out():
    page = (Path(__file__).parents[1] / "LEFT_OUT.md").read_text(encoding="utf-8")
    all_names = [
        f"{family}_{name}"
        for family in ("alpha101", "alpha158", "alpha191")
        for name in bridge.load_expressions(family)
    ]
    assert len(all_names) == 450
    assert sorted(ZOO.catalogue.select((), "formulas") + re.findall(r"alpha\d+_\w+", page)) == sorted(
        all_names
    )


def test_windows_skip_suspensions_and_ranks_are_by_date():
    actual = compute_factors(["alpha158_ma5", "alpha158_vma5", "alpha101_033", "alpha191_132"])
    close, volume = read_field("close"), read_field("volume") * read_field("raw_close") / read_field("close")
    assert close.isna().to_numpy().any()
    assert_allclose(actual["alpha158_ma5"], apply_to_traded_bars(close, lambda x: x.rolling(5).mean() / x))
    assert_allclose(actual["alpha158_vma5"], apply_to_traded_bars(volume, lambda x: x.rolling(5).mean() / x))
    assert_allclose(
        actual["alpha101_033"], (read_field("open") / close - 1).rank(axis=1, pct=True), atol=0.051
    )
    assert_allclose(
        actual["alpha191_132"], apply_to_traded_bars(read_field("amount"), lambda x: x.rolling(20).mean())
    )


@pytest.mark.parametrize(("cells", "calls"), [(bridge.MAX_CELLS, [158]), (100 * 2400, [100, 58])])
def test_family_takes_one_call_unless_too_large(cells, calls, monkeypatch):
    sizes, compute_alphas = [], qweave.compute_alphas

    def record_call(table, stock, day, expressions):
        sizes.append(len(expressions))
        return compute_alphas(table, stock, day, expressions)

    monkeypatch.setattr(qweave, "compute_alphas", record_call)
    market = SIMULATION.market()
    monkeypatch.setattr(bridge, "MAX_CELLS", cells * int(market.traded.sum()) // 2400)
    family = [item.instance for item in ZOO.catalogue.listed("factors", "alpha158")]
    results = list(family[0].compute_many(family, fz.Bars(market, None)))
    assert sizes == calls
    assert_allclose(results[-1], family[-1].compute(fz.Bars(market, None)))


def test_formula_without_its_data_fails_alone():
    data = SIMULATION.data
    without_index = fz.Market(ArrayData(data.dates, data.assets, data.arrays))
    computation = fz.Engine(ZOO.catalogue, lambda: without_index).run(["alpha158_kmid", "alpha191_075"])
    assert np.isfinite(computation.array("alpha158_kmid")).sum() == without_index.traded.sum()
    with pytest.raises(fz.MissingDataError, match=r"000300\.SH"):
        computation.array("alpha191_075")
