"""Side files, which join the bars by date and asset and never apply before their date."""

import numpy as np
import pandas as pd
import pytest

import factorzoo as fz
from tests.ingest.bars.helpers import DAYS, NAN, assert_close, make_bars, read_field


def make_side_file(dates, asset="600000.SH", **columns):
    return pd.DataFrame({"date": dates, "asset": asset, **columns})


def test_monthly_capitalisation_is_filled_forward_for_one_month(zoo):
    zoo.import_bars(make_bars([10] * 70))
    dates = ["2020-01-23", "2021-02-26", DAYS[22], DAYS[99]]
    zoo.import_bars(
        pd.DataFrame({"ts_code": "600000.SH", "trade_date": dates, "total_mv": [1, 2e5, 3e5, 4e5]})
    )
    assert_close(read_field(zoo, "total_cap"), [2e9] * 22 + [3e9] * 26 + [NAN] * 22)
    with pytest.raises(fz.MissingDataError, match="tradable"):
        zoo.compute("float_size")


def test_weekend_value_first_applies_on_monday(zoo):
    zoo.import_bars([make_bars([10] * 7), make_side_file(["2021-03-07", "2021-03-06"], total_cap=[2e9, 1e9])])
    assert_close(read_field(zoo, "total_cap"), [NAN] * 5 + [2e9] * 2)


def test_float_cap_is_derived_from_turnover_and_filled_through_suspension(zoo):
    traded = np.array([1] + [0] * 40 + [1])
    zoo.import_bars(make_bars([10] * 41 + [11], volume=1e6 * traded, turnover=0.01 * traded))
    assert_close(read_field(zoo, "float_cap"), [1e9] * 41 + [1.1e9])
    assert "total_cap" not in zoo.engine().market.fields


def test_adjusted_prices_give_no_capitalisation(zoo):
    zoo.import_bars(make_bars([10, 11], volume=1e6, turnover=0.01), prices="proportional")
    assert not {"float_cap", "raw_close"} & set(zoo.engine().market.fields)


def test_st_flag_applies_until_next_value(zoo):
    zoo.import_bars([make_bars([10] * 5), make_side_file([DAYS[1], DAYS[3]], is_st=[True, False])])
    assert_close(read_field(zoo, "is_st"), [NAN, 1, 1, 0, 0])


def test_st_flag_ends_when_stock_leaves_daily_list(zoo):
    st_lists = pd.concat([make_side_file(DAYS[:2], is_st=1), make_side_file(DAYS[:4], "600001.SH", is_st=1)])
    zoo.import_bars([make_bars([10] * 4), st_lists])
    assert_close(read_field(zoo, "is_st"), [1, 1, 0, 0])


def test_snapshot_requires_date_and_applies_from_it(zoo):
    zoo.import_bars(make_bars([10] * 4))
    snapshot = pd.DataFrame({"code": [600000], "industry": ["银行"], "Holders": [7]})
    with pytest.raises(fz.FactorzooError, match="--date"):
        zoo.import_bars(snapshot)
    zoo.import_bars(snapshot.assign(industry="保险"), date=DAYS[3])
    zoo.import_bars(snapshot, date=DAYS[1])
    labels = zoo.engine().market.data.get_labels("industry")
    assert_close(read_field(zoo, "industry"), [NAN, *map(labels.index, ["银行", "银行", "保险"])])
    assert_close(read_field(zoo, "holders"), [NAN, 7, 7, 7])


def test_undated_stock_list_gives_only_listing_dates(zoo):
    zoo.import_bars(make_bars([10] * 4))
    report = zoo.import_bars(pd.DataFrame({"code": ["sh.600000"], "ipoDate": ["2021-02-01"], "is_st": [1]}))
    market = zoo.engine().market
    assert "is_st" not in market.fields and "not is_st" in str(report)
    assert market.data.get_listing_dates()[0] == np.datetime64("2021-02-01") and market.new_listing.all()


def test_user_defined_numbers_apply_only_on_their_date(zoo):
    zoo.import_bars([make_bars([10] * 3), make_side_file(DAYS[1:2], mood=0.5, returns=9, rating="AA")])
    assert_close(read_field(zoo, "mood"), [NAN, 0.5, NAN])
    assert_close(read_field(zoo, "own_returns"), [NAN, 9, NAN])
    assert zoo.engine().market.data.get_labels("rating") == ["AA"]


def test_indexes_funds_and_b_shares_are_not_stocks(zoo):
    codes = ["000001.SZ", "000001.SH", "510300.SH", "900901.SH", "SHT00018"]
    report = zoo.import_bars(
        pd.concat([make_bars([index + 1, index + 2], asset=code) for index, code in enumerate(codes)])
    )
    assert +report.account.skipped == {"fund or bond": 2, "B share": 2, "not a stock code": 2}
    assert (report.account.read, report.account.kept) == (10, 4)
    market = zoo.engine().market
    assert market.assets == ("000001.SZ",)
    assert_close(market.data.index("000001.SH")[1], [2, 3])


def test_weekend_row_without_trades_adds_no_trading_day(zoo):
    zoo.import_bars(make_side_file(["2021-03-05", "2021-03-06", "2021-03-08"], close=10.0, volume=[1, 0, 1]))
    assert zoo.engine().market.dates.astype(str).tolist() == ["2021-03-05", "2021-03-08"]


def test_float_cap_is_not_derived_from_imprecise_turnover(zoo):
    zoo.import_bars(make_bars([10, 10], volume=[1e6, 14_000], turnover=[0.01, 0.0001]))
    assert_close(read_field(zoo, "float_cap"), [1e9, 1e9])


def test_built_in_columns_keep_their_meaning_in_vendor_layout(zoo):
    zoo.import_bars(
        pd.DataFrame({"ts_code": "600000.SH", "trade_date": DAYS[:2], "close": 10, "is_st": [0, 1]})
    )
    assert zoo.engine().market.st[:, 0].tolist() == [False, True]
