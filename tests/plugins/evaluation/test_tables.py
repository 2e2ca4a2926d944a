"""The tables of a tear sheet, against pandas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import factorzoo as fz
from factorzoo.stats import compute_t_statistic
from tests.plugins.evaluation.markets import (
    create_random_frames,
    evaluate_factors,
    get_daily_table,
    get_simulated_data,
)


def test_summary_follows_from_daily_ic():
    tearsheet = fz.tearsheet(*create_random_frames(date_count=200), horizon=5)
    ic, row = get_daily_table(tearsheet)["rank_ic_5d"].dropna(), tearsheet.summary.iloc[0]
    ratio = ic.mean() / ic.std(ddof=0)
    metrics = row[["rank_ic", "rank_icir", "rank_icir_annual", "rank_ic_win", "days", "rank_ic_t"]].tolist()
    expected = [
        ic.mean(),
        ratio,
        ratio * (252 / 5) ** 0.5,
        (ic > 0).mean(),
        195,
        compute_t_statistic(ic.to_numpy(), 5).t,
    ]
    assert metrics == pytest.approx(expected)


@pytest.fixture(scope="module")
def tearsheet():
    return evaluate_factors(
        get_simulated_data(), "reversal", universes=("csi1000", "all"), split=fz.parse_day("2023-08-15")
    )


def compute_spearman(left, right):
    return left.corrwith(right, axis=1, method="spearman")


def align_with_view(view, values):
    frame = fz.Panel(get_simulated_data().dates, get_simulated_data().assets, values).frame()
    return frame.reindex_like(view.values).where(view.values.notna())


@pytest.mark.parametrize("universe", ["csi1000", "all"])
def test_decay_period_split_and_style_tables_equal_pandas(tearsheet, universe):
    view, tables = tearsheet.view(universe), tearsheet.tables
    ic = compute_spearman(view.values, view.forward_returns(20))
    assert tables["decay"].loc[(universe, 10), "rank_ic"] == pytest.approx(
        compute_spearman(view.values, view.forward_returns(10)).mean()
    )
    assert_allclose(tables["months"].xs(universe)["rank_ic_20d"], ic.groupby(ic.index.month).mean())
    period_means = [ic[:"2023-08-15"].mean(), ic["2023-08-16":].mean()]
    assert_allclose(tables["split"].xs(universe)["rank_ic_20d"], period_means)
    size = align_with_view(view, np.log(get_simulated_data().arrays["total_cap"]))
    assert tables["styles"].loc[universe, "size"] == pytest.approx(compute_spearman(view.values, size).mean())
    assert tables["styles"].loc[universe, "reversal"] == pytest.approx(1)


def test_industry_table_equals_pandas(tearsheet):
    view, data = tearsheet.view("all"), get_simulated_data()
    is_in_industry = align_with_view(view, data.arrays["industry"]) == 2
    returns = view.forward_returns(20).where(is_in_industry)
    row = tearsheet.tables["industries"].loc["all", data.text["industry"][2]]
    assert row["rank_ic"] == pytest.approx(
        compute_spearman(view.values.where(is_in_industry), returns).mean()
    )
    assert row["long_over_industry"] == pytest.approx(
        (returns[view.groups == 1].mean(axis=1) - returns.mean(axis=1)).mean()
    )
    assert tearsheet.tables["industries"].xs("all")["active_weight"].sum() == pytest.approx(0, abs=1e-12)


def test_neutralization_is_within_universe(tearsheet):
    neutral = evaluate_factors(
        get_simulated_data(), "reversal", universes=("csi1000",), neutralize=("size", "industry")
    )
    view, arrays = neutral.view(), get_simulated_data().arrays
    exposures = pd.DataFrame(
        {name: align_with_view(view, arrays[name]).iloc[50] for name in ("total_cap", "industry")}
    ).dropna()
    residuals = view.values.iloc[50].dropna()
    assert_allclose(
        [*residuals.groupby(exposures["industry"]).sum(), residuals @ np.log(exposures["total_cap"])],
        0,
        atol=1e-10,
    )
    neutralized_row = tearsheet.tables["neutralized"].loc["csi1000", "neutralised"]
    assert (
        neutralized_row[["rank_ic_1d", "rank_ic_5d", "rank_ic_20d"]].tolist()
        == neutral.summary["rank_ic"].tolist()
    )
    assert neutralized_row["long_short_net"] == neutral.summary["long_short_net"][0]


def test_coverage_counts_add_up_to_members(tearsheet):
    coverage, data = tearsheet.tables["coverage"]["csi1000"], get_simulated_data()
    members = data.membership["csi1000"]
    assert coverage.drop("total").sum() == coverage["total"] == members.sum()
    assert coverage["evaluated"] == tearsheet.view("csi1000").groups.count().sum()
    assert coverage["not trading"] == (members & np.isnan(data.arrays["close"])).sum() > 0
    assert (coverage[["ST", "suspended at entry", "limit-up at entry", "no factor that day"]] > 0).all()
