"""Factor values from files and frames, in every supported layout and label format."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import factorzoo as fz
from tests.plugins.evaluation.markets import (
    create_market_data,
    create_random_frames,
    evaluate_factors,
)

FACTOR, PRICES = create_random_frames(date_count=60, stock_count=12)
LONG_TABLE = FACTOR.reset_index()
ONE_DAY = pd.Timedelta(days=1)


def get_metrics(tearsheet):
    return tearsheet.summary.drop(columns=["factor", "rank_ic_q"])


def evaluate_with_engine(factor):
    return evaluate_factors(create_market_data(PRICES), factor, filters=False, entry="close")


def assert_matches_baseline(tearsheet):
    assert_frame_equal(get_metrics(tearsheet), get_metrics(fz.tearsheet(FACTOR, PRICES)), atol=1e-9)


DATE_CONVERTERS = {
    "numbers": lambda dates: dates.strftime("%Y%m%d").astype(int),
    "text": lambda dates: dates.strftime("%Y/%m/%d"),
    "objects": lambda dates: pd.Index(dates.date),
    "periods": lambda dates: dates.to_period("D"),
    "closing times": lambda dates: dates + 15 / 24 * ONE_DAY,
    "Shanghai": lambda dates: dates.tz_localize("Asia/Shanghai"),
    "UTC midnight": lambda dates: dates.tz_localize("UTC"),
    "Shanghai midnight in UTC": lambda dates: dates.tz_localize("Asia/Shanghai").tz_convert("UTC"),
    "zoned text": lambda dates: (dates - ONE_DAY).strftime("%Y-%m-%dT16:00:00Z"),
}


@pytest.mark.parametrize("convert", DATE_CONVERTERS.values(), ids=DATE_CONVERTERS)
def test_dates_match_in_any_format(convert):
    assert_matches_baseline(
        fz.tearsheet(FACTOR.set_axis(FACTOR.index.set_levels(convert(PRICES.index), level=0)), PRICES)
    )
    assert_matches_baseline(fz.tearsheet(FACTOR, PRICES.set_axis(convert(PRICES.index))))


@pytest.mark.parametrize("convert", ["SH{}".format, "sh.{}".format, "{}.XSHG".format, str, int])
def test_codes_match_in_any_format(convert):
    assert_matches_baseline(fz.tearsheet(FACTOR.rename(lambda code: convert(code[:6]), level=1), PRICES))
    prices = PRICES.rename(columns=lambda code: convert(code[:6]))
    tearsheet = fz.tearsheet(FACTOR, prices)
    assert_matches_baseline(tearsheet)
    assert tearsheet.to_alphalens().index.unique(1).tolist() == prices.columns.tolist()


@pytest.mark.parametrize(
    "factor",
    [
        FACTOR.sample(frac=1, random_state=0),
        FACTOR.swaplevel(),
        FACTOR.swaplevel().rename_axis([None, None]),
        FACTOR.unstack(),
        FACTOR.unstack().iloc[::-1, ::-1],
        FACTOR.unstack().reset_index(),
        LONG_TABLE,
        LONG_TABLE.set_index("date"),
        LONG_TABLE.astype({"asset": "category"}),
        FACTOR.astype("Float64"),
        pd.concat([FACTOR, FACTOR[:30], FACTOR[:30] * np.nan]),
    ],
)
def test_factor_frame_is_read_in_any_layout(factor):
    assert_matches_baseline(fz.tearsheet(factor, PRICES.iloc[::-1].assign(other=1.0)))
    assert_matches_baseline(evaluate_with_engine(factor))


def test_prices_accept_arbitrary_labels_and_calendar():
    dates = pd.date_range("2024-02-01", periods=60, tz="America/New_York") + 16 / 24 * ONE_DAY
    prices = pd.DataFrame(PRICES.to_numpy(), dates, [f"<{index}>" for index in range(12)])
    factor = pd.DataFrame(FACTOR.unstack().to_numpy(), dates.tz_convert("UTC"), prices.columns)
    tearsheet = fz.tearsheet(factor.stack(), prices)
    assert tearsheet.summary["rank_ic"].tolist() == fz.tearsheet(FACTOR, PRICES).summary["rank_ic"].tolist()
    assert tearsheet.to_alphalens().index[0] == (pd.Timestamp("2024-02-01"), "<0>")
    assert "A year is 365 dates" in tearsheet.to_html()


def test_input_table_counts_dropped_rows_by_reason(caplog):
    unmatched_rows = [
        ("2024-01-02", "AAPL", 1),
        ("2023-01-03", "600000.SH", 1),
        ("2030-01-02", "600000.SH", 1),
    ]
    unmatched_rows += [
        ("2024-01-03", "600000.SH", np.inf),
        (None, "600001.SH", 1),
        ("2024-01-06", "600001.SH", 1),
    ]
    factor_table = pd.concat(
        [
            LONG_TABLE,
            LONG_TABLE[:4],
            pd.DataFrame(unmatched_rows, columns=LONG_TABLE.columns).astype({"date": "M8[s]"}),
        ]
    )
    prices = PRICES.copy()
    prices.iloc[5:8, 0] = [np.nan, 0, np.inf]
    assert fz.tearsheet(factor_table, prices).tables["input"]["rows"].to_dict() == {
        "matched": 717,
        "blank or infinite": 1,
        "unknown asset": 1,
        "date outside the prices": 3,
        "repeated": 5,
        "no price that day": 3,
        "total": len(factor_table),
    }
    assert "4 of 730 rows" in caplog.text


def test_results_are_unchanged_by_later_edits_to_input_frames():
    factors, prices = pd.DataFrame({"a": FACTOR, "b": -FACTOR}), PRICES.copy()
    comparison = fz.tearsheet(factors, prices)
    factors.iloc[:], prices.iloc[:] = 0.0, 1.0
    assert_frame_equal(comparison["a"].to_alphalens(), fz.tearsheet(FACTOR, PRICES).to_alphalens())


@pytest.mark.parametrize(
    ("factor", "prices", "message"),
    [
        (pd.concat([FACTOR, FACTOR[1:2] + 1]), PRICES, "two different values for 600001.SH on 2024-01-02"),
        (FACTOR.rename("X{}".format, level=1), PRICES, "None of the assets"),
        (FACTOR, PRICES.set_axis(PRICES.index + 999 * ONE_DAY), "Provide prices that cover"),
        (FACTOR, pd.concat([PRICES, PRICES[:1]]), "the date 2024-01-02 2 times"),
        (FACTOR, pd.concat([PRICES, PRICES.iloc[:, :1]], axis=1), "the asset 600000.SH 2 times"),
        (FACTOR, PRICES.pct_change(), "negative values"),
        (FACTOR, PRICES[:0], r"a column per asset, got the shape \(0, 12\)"),
        (FACTOR, PRICES.rename({PRICES.index[3]: pd.NaT}), "a row without a date"),
        (FACTOR, PRICES.stack(), "a column per asset"),
        (FACTOR, PRICES.reset_index(drop=True), "is not a date"),
        (FACTOR[:0], PRICES, "is empty"),
        (FACTOR.droplevel(1), PRICES, r"index of \(date, asset\)"),
        (LONG_TABLE.assign(sector="banks"), PRICES, "'sector' must contain only numbers"),
        (LONG_TABLE.assign(seen=LONG_TABLE["date"]), PRICES, "'seen' must contain only numbers"),
        (FACTOR.to_numpy(), PRICES, "got ndarray"),
    ],
)
def test_invalid_frames_are_rejected(factor, prices, message):
    with pytest.raises(fz.FactorzooError, match=message):
        fz.tearsheet(factor, prices)


def write_directory(path):
    path.mkdir()
    LONG_TABLE[:400].to_csv(path / "0.csv", index=False)
    LONG_TABLE[400:].to_csv(path / "1.csv", index=False)


FILE_WRITERS = {
    "long.csv": lambda path: LONG_TABLE.to_csv(path),
    "long.parquet": lambda path: FACTOR.to_frame().to_parquet(path),
    "chinese.csv": lambda path: pd.DataFrame(
        {
            "股票代码": LONG_TABLE["asset"].str[:6],
            "交易日期": LONG_TABLE["date"].dt.strftime("%Y%m%d"),
            "因子值": LONG_TABLE["noise"],
        }
    ).to_csv(path, index=False, encoding="gbk"),
    "wide.csv": lambda path: FACTOR.unstack().to_csv(path),
    "unnamed.csv": lambda path: (
        FACTOR.unstack().rename_axis(None).rename(columns=lambda code: code[:6]).to_csv(path)
    ),
    "wide.parquet": lambda path: FACTOR.unstack().rename_axis(None).to_parquet(path),
    "wide.xlsx": lambda path: FACTOR.unstack().to_excel(path),
    "directory": write_directory,
}


@pytest.mark.parametrize("name", FILE_WRITERS)
def test_factor_file_is_read_in_long_and_wide_layouts(name, tmp_path):
    FILE_WRITERS[name](tmp_path / name)
    tearsheet = evaluate_with_engine(tmp_path / name)
    assert_matches_baseline(tearsheet)
    assert tearsheet.summary["factor"][0] == (
        "noise" if name.startswith(("long", "directory")) else name.partition(".")[0]
    )


def test_duplicate_factor_names_are_numbered(tmp_path):
    LONG_TABLE.assign(asset_rank=-LONG_TABLE["noise"]).to_csv(tmp_path / "a.csv", index=False)
    summary = evaluate_factors(create_market_data(PRICES), tmp_path / "a.csv", FACTOR, horizons=(1,)).summary
    assert summary["factor"].tolist() == ["noise", "asset_rank", "noise (2)"]
    assert (summary["rank_ic"] / summary["rank_ic"][0]).tolist() == pytest.approx([1, -1, 1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "when,what,value\n2024-01-02,600000,1\n20240103,600001,2\n",
            "not a table of factor values.*when, what",
        ),
        ("2024-01-02,600000,1\n2024-01-03,600001,2\n", "not a table of factor values"),
        ("date,asset\n2024-01-02,600000\n", "no column of values"),
        ("date,asset,x\n", "no rows"),
        ("", "empty"),
        (
            "date,asset,x\n2024-01-02,600000,1\n2024-01-03,600000,high\n2024-01-04,600000,1\n",
            "line 3.*not a number",
        ),
    ],
)
def test_invalid_files_are_rejected(text, message, tmp_path):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(fz.FactorzooError, match=message):
        evaluate_with_engine(tmp_path / "f.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 0}, "`horizon` must be an integer .* got 0"),
        ({"horizon": [1, 2.5]}, "`horizon` must be an integer .* got 2.5"),
        ({"horizon": 10**9}, "1 to 2520"),
        ({"horizon": range(1, 99)}, "1 to 24"),
        ({"groups": 1}, "2 to 100"),
        ({"groups": 101}, "2 to 100"),
        ({"rebalance": "yearly"}, "'monthly', 'weekly' or"),
        ({"rebalance": 0}, "'monthly', 'weekly' or"),
        ({"cost": -1}, "basis points"),
        ({"cost": float("nan")}, "basis points"),
        ({"entry": "vwap"}, "'next_open' or 'close', got 'vwap'"),
        ({"lang": "fr"}, "'en' or 'zh'"),
        ({"direction": 0}, "`direction` must be 1 or -1 or None, got 0"),
        ({"start": "2024-03-01", "end": "2024-02-01"}, "must not be after `end`"),
        ({"start": "2025-01-01"}, "no bars on those dates"),
        ({"universe": "hs300"}, "Prices alone"),
    ],
)
def test_invalid_options_are_rejected(options, message):
    with pytest.raises(fz.FactorzooError, match=message):
        fz.tearsheet(FACTOR, PRICES, **options)
