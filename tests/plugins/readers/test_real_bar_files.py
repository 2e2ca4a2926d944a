"""Imports of unmodified vendor files of bars and members."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest

import factorzoo as fz
from tests.ingest.bars.helpers import assert_close, create_zoo

# For each file: the layout, the number of stored rows, and whether it has raw prices and adjusted returns.
FILES = {
    "bar-exports/akshare/600519.csv": ("akshare", 1217, False, False),
    "bar-exports/baostock/002450.SZ.csv": ("baostock", 2458, False, True),
    "bar-exports/csmar/TRD_Dalyr_excel_saved.csv": ("csmar", 4779, True, False),
    "bar-exports/csmar/TRD_Dalyr_utf16.csv": ("csmar", 2218, True, True),
    "bar-exports/joinquant/000001.XSHE.csv": ("joinquant", 4374, True, True),
    "bar-exports/netease/600460.csv": ("netease", 3783, True, True),
    "bar-exports/qlib": ("qlib_bars", 9849, True, True),
    "bar-exports/tdx/SH#600000.txt": ("tdx", 3872, False, False),
    "bar-exports/tdx/SH#600519.txt": ("tdx", 1253, False, False),
    "bar-exports/tonghuashun/Table.xls": ("tonghuashun", 1556, True, False),
    "bar-exports/tushare/000001.SZ.csv": ("tushare", 2847, True, True),
    "bar-exports/tushare/300750.SZ.csv": ("tushare", 1158, False, True),
    "bar-exports/tushare/835185.BJ.csv": ("tushare", 326, False, True),
    "bar-exports/wind/600519.SH.xlsx": ("wind_bars", 5043, False, True),
    "bar-exports/yahoo/600519.SS.csv": ("yahoo", 1030, True, True),
    "indicator-keys/600392.txt": ("tdx", 420, False, False),
    "sse50/daily.parquet": ("baostock", 138676, True, True),
}


@pytest.fixture(scope="module")
def imports(real_data, tmp_path_factory):
    results = {}
    for name in FILES:
        zoo = create_zoo(tmp_path_factory.getbasetemp())
        report = zoo.import_bars(real_data / name, asset="002415" if "Table" in name else None)
        results[name] = report, zoo.engine().market
    return results


def get_series(market, name, asset):
    return pd.Series(market.get_optional_field(name)[:, market.assets.index(asset)], market.dates).dropna()


@pytest.mark.parametrize("name", FILES)
def test_vendor_export_has_expected_layout_rows_and_fields(imports, name):
    report, market = imports[name]
    (layout,) = set(report.files.values())
    actual = (layout, report.account.kept, "raw_close" in market.fields, "close" in market.fields)
    assert actual == FILES[name]
    assert not market.data.find_adjustment_breaks()
    if "vwap" in market.fields:
        assert np.nanmedian(np.abs(market.field("vwap") / market.field("close") - 1)) < 0.01


def test_vendors_agree_on_overlapping_bars(imports):
    """The tolerances allow for each vendor's rounding."""
    compared = set()
    for (left_file, (_, left_market)), (right_file, (_, right_market)) in itertools.combinations(
        imports.items(), 2
    ):
        for asset, name in itertools.product(
            set(left_market.assets) & set(right_market.assets),
            ("volume", "raw_close", "returns", "turnover", "float_cap"),
        ):
            left = get_series(left_market, name, asset)
            left, right = left.align(get_series(right_market, name, asset), "inner")
            if len(left) < 100:
                continue
            is_rounded = "joinquant" in left_file + right_file or "wind" in left_file + right_file
            if name == "returns":
                differs = (left - right).abs() > (0.005 if is_rounded else 0.0011)
            else:
                tolerances = {"volume": 1e-3, "raw_close": 0.003 if is_rounded else 1e-6}
                differs = (left / right - 1).abs() > tolerances.get(name, 0.06)
            assert differs.mean() < 0.005, (left_file, right_file, asset, name, left[differs], right[differs])
            compared.add((asset, name, left_file, right_file))
    comparison_counts = pd.DataFrame([row for row in compared if row[0] == "600519.SH"])[1].value_counts()
    assert (
        comparison_counts["volume"] == 13
        and comparison_counts["raw_close"] >= 3
        and comparison_counts["returns"] >= 6
    )


def test_returns_are_continuous_across_vendors_in_one_workspace(real_data, imports, zoo):
    names = [name for name in FILES if "600519" in name]
    for name in (*names, "bar-exports/qlib"):
        zoo.import_bars(real_data / name)
    market = zoo.engine().market
    assert not market.data.find_adjustment_breaks()
    actual, expected = get_series(market, "returns", "600519.SH").align(
        get_series(imports["sse50/daily.parquet"][1], "returns", "600519.SH"), "inner"
    )
    assert len(actual) > 2600 and (actual - expected).abs().max() < 0.002


def test_returns_match_vendor_reported_returns(real_data, imports):
    rows = pl.read_parquet(real_data / "sse50/daily.parquet").filter(code="sh.600030", tradestatus=1)
    actual = get_series(imports["sse50/daily.parquet"][1], "returns", "600030.SH")
    np.testing.assert_allclose(actual, rows["pctChg"][1:] / 100, atol=1e-4)
    rows = pd.read_csv(real_data / "bar-exports/csmar/TRD_Dalyr_utf16.csv", sep="\t", encoding="utf-16")
    market = imports["bar-exports/csmar/TRD_Dalyr_utf16.csv"][1]
    np.testing.assert_allclose(
        get_series(market, "returns", "000651.SZ"), rows[rows.Stkcd == 651].Dretwd[1:], atol=2e-6
    )
    assert 1e11 < get_series(market, "total_cap", "000651.SZ").median() < 4e11


def test_import_rejects_weekly_bars(real_data, zoo):
    with pytest.raises(fz.FactorzooError, match="weekly bars"):
        zoo.import_bars(real_data / "bar-exports/akshare/300750_weekly.csv")


def test_side_files_join_real_panel(real_data, zoo):
    directory = real_data / "market-2016-2020"
    report = zoo.import_bars(directory / "daily_2019.parquet")
    assert report.account.nullified == {"high below the open or close": 9}
    side_files = ["baostock_stock_basic_2026.csv", "index_daily.parquet", "valuation_month_end.parquet"]
    zoo.import_bars([*(directory / name for name in side_files), real_data / "indicator-keys/999999.txt"])
    zoo.import_bars(directory / "tushare_legacy_stock_basics_2019.csv", date="2019-04-30")
    market = zoo.engine().market
    assert len(market.dates) == 244 and not market.data.find_adjustment_breaks()

    rows = pl.read_parquet(directory / "daily_2019.parquet").filter(tradestatus=1)
    rows = rows.sort(pl.col("code").str.slice(3), "date")
    expected_returns = rows.select(
        pl.when(~pl.col("code").is_first_distinct()).then(pl.col("close") / pl.col("preclose") - 1)
    )
    assert_close(market.field("returns").T[market.traded.T], expected_returns.to_series())

    assert str(get_series(market, "industry", "600519.SH").index[0].date()) == "2019-04-30"
    caps = [get_series(market, name, "600519.SH")["2019-06-28"] for name in ("total_cap", "float_cap")]
    assert caps == pytest.approx([1.236e12] * 2, rel=1e-3)
    assert market.data.index("000300.SH")[1][-1] == pytest.approx(4096.58, abs=0.01)
    assert market.data.get_listing_dates()[market.assets.index("600519.SH")] == np.datetime64("2001-08-27")


@pytest.mark.parametrize(
    ("name", "layout", "day", "count"),
    [
        ("members/qlib_csi300.txt", "qlib_members", "2020-01-02", 300),
        ("members/qlib_csi500.txt", "qlib_members", "2020-01-02", 500),
        ("members/qlib_csi1000.txt", "qlib_members", "2020-01-02", 1000),
        ("bar-exports/qlib/instruments/csi300.txt", "qlib_members", "2020-01-02", 279),
        ("members/index-constitution_csi300.csv", "opt_in_out", "2020-01-02", 300),
        ("members/tushare_index_weight_399300_excerpt.csv", "tushare_weights", "2024-10-08", 300),
        ("members/000852cons.xls", "csindex", "2023-07-19", 1000),
    ],
)
def test_membership_file_has_expected_layout_and_count(real_data, zoo, name, layout, day, count):
    zoo.import_bars(pd.DataFrame({"date": ["2004-01-02", day], "asset": "600519", "close": 1.0}))
    assert list(zoo.import_members(real_data / name, "mine").files.values()) == [layout]
    assert zoo.engine().market.data.read_members("mine")[1][[0, -1]].tolist() == [0, count]


def test_member_import_handles_indexes_undated_lists_and_mixed_directories(real_data, zoo):
    report = zoo.import_members(real_data / "bar-exports/qlib/instruments/all.txt", "mine")
    assert (report.account.kept, report.account.skipped["index"]) == (5200, 563)
    with pytest.raises(fz.FactorzooError, match="--date"):
        zoo.import_members(real_data / "sse50/members_derived.csv", "sse50")
    with pytest.raises(fz.FactorzooError, match="one at a time") as error:
        zoo.import_members(real_data / "members", "mixed")
    assert [*error.value.report.ignored.values()] == ["not a data file"]


@pytest.mark.parametrize("name", FILES)
def test_scanner_matches_polars_on_vendor_export(zoo, real_data, monkeypatch, name):
    asset = "002415" if "Table" in name else None
    zoo.import_bars(real_data / name, asset=asset)
    monkeypatch.setattr("factorzoo.files.parsing.MIN_SCANNED_BYTES", 0)
    assert "unchanged" in str(zoo.import_bars(real_data / name, asset=asset))
