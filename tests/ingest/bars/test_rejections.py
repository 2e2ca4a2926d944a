"""Invalid bar files are rejected with a cause, and invalid fields are nullified."""

import pandas as pd
import pytest

import factorzoo as fz
from tests.ingest.bars.helpers import (
    DAYS,
    NAN,
    assert_close,
    make_bars,
    make_ohlc_bars,
    read_field,
)
from tests.ingest.helpers import read_workspace_files

VALID_BARS = make_ohlc_bars([10, 11, 12, 11, 10], prev_close=[10, 10, 11, 12, 11])
VALID_CSV = VALID_BARS.round(2).to_csv(index=False, lineterminator="\n")


def to_csv(frame):
    return frame.to_csv(index=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VALID_CSV[:-25], "line 6: the row has . of 9 fields, so the file is truncated"),
        (to_csv(make_ohlc_bars([10] * 30))[:-4], "line 31: the file ends in mid-line"),
        (VALID_CSV + '2021-03-08,600000.SH,1\r0,""1,9,10,1,1,1\n', "line 7"),
        (VALID_CSV + "2021-0", "line 7: .*truncated"),
        (VALID_CSV.replace("10.99,", "", 1), "line 3: the row has 8 of 9"),
        (VALID_CSV.replace("1000.0", "1,000", 1), "line 2: the row has more than 9 fields"),
        (VALID_CSV.replace("11.99", "1l.99"), "line 4: '1l.99' in the column 'open' is not a number"),
        (VALID_CSV.replace("2021-03-03", "2021-02-30"), "line 4: '2021-02-30' is not a date"),
        (VALID_CSV.replace("2021-03-03", ""), "line 4: the date is missing"),
        (
            to_csv(VALID_BARS.assign(date=[f"03/0{day}/2021" for day in range(1, 6)])),
            "line 2: .*day or the month first",
        ),
        (
            to_csv(pd.concat([VALID_BARS, VALID_BARS[1:2].assign(close=11.01)])),
            "line 7: .* has close 11.01, but also 11.0, on line 3",
        ),
        (to_csv(VALID_BARS.assign(volume=10)), "line 2: the units contradict each other: .* 100 times"),
        (to_csv(VALID_BARS.assign(turnover=2.5)), "in percent"),
        (to_csv(VALID_BARS.assign(total_cap=1000)), "worth more than total_cap"),
        (to_csv(VALID_BARS.assign(date=pd.date_range("2021-03-05", periods=5, freq="7D"))), "weekly bars"),
        (to_csv(VALID_BARS.assign(date=pd.date_range("2021-03-05", periods=5, freq="BME"))), "monthly bars"),
        (to_csv(VALID_BARS.assign(is_st=2)), "line 2: is_st is 2"),
        (to_csv(VALID_BARS.drop(columns="asset")), "--asset"),
        (to_csv(VALID_BARS.assign(asset="AAPL")), "no data on A shares"),
        (to_csv(VALID_BARS.rename(columns={"close": "收盘价格"})), "收盘价格"),
        (VALID_CSV.replace("open", "close"), "2 columns called 'close'"),
        ("when,what\n1,2\n", "no known layout .* when, what"),
        ("", "empty"),
        ("PAR1 and no more", "truncated"),
    ],
)
def test_invalid_file_is_rejected_with_cause_and_changes_nothing(zoo, tmp_path, text, message, either_parser):
    zoo.import_bars(make_bars([5], asset="000001.SZ"))
    before = read_workspace_files(zoo)
    path = tmp_path / "bad.csv"
    path.write_text(text, encoding="utf-8", newline="")
    with pytest.raises(fz.FactorzooError, match=f"bad.csv.*{message}"):
        zoo.import_bars(path)
    assert read_workspace_files(zoo) == before


@pytest.mark.parametrize("rows", [[0, 7, 13, 21, 29, 38], [0, 1, 2, 200, 201, 202], [0, 100, 200]])
def test_sparse_daily_bars_are_not_rejected_as_weekly(zoo, rows):
    zoo.import_bars(make_bars([10] * len(rows), prev_close=10).assign(date=[DAYS[row] for row in rows]))
    assert_close(read_field(zoo, "close")[rows], 10)


def test_invalid_fields_are_nullified_without_losing_returns(zoo):
    rows = VALID_BARS.copy()
    rows.loc[1, "high"], rows.loc[2, "low"], rows.loc[3, "open"], rows.loc[4, "amount"] = 10, 0, 0, -1
    report = zoo.import_bars(pd.concat([rows, rows[:1]]))
    assert report.account.nullified.total() == 4 and report.account.skipped["repeated rows"] == 1
    assert_close(read_field(zoo, "raw_high"), [10.02, NAN, 12.02, 11.02, 10.02])
    assert_close(read_field(zoo, "returns"), [NAN, 0.1, 1 / 11, -1 / 12, -1 / 11])


def test_valid_files_are_imported_when_one_is_rejected(zoo, tmp_path, either_parser):
    directory = tmp_path / "files"
    directory.mkdir()
    (directory / "README.md").write_text("date and close of each asset")
    for number in range(9):
        text = VALID_CSV.replace("600000", f"60000{number}")
        (directory / f"{number}.csv").write_text(text.replace("11.99", "x") if number == 5 else text)
    with pytest.raises(fz.ImportRefusedError, match=r"5\.csv, line 4") as raised:
        zoo.import_bars(directory)
    assert (len(raised.value.report.refused), raised.value.report.account.kept) == (1, 40)
    assert len(zoo.engine().market.assets) == 8


def test_conflicting_files_in_one_command_are_both_rejected(zoo):
    with pytest.raises(fz.FactorzooError, match="second command"):
        zoo.import_bars([VALID_BARS, VALID_BARS.assign(close=VALID_BARS.close + 0.01)])
    assert not zoo.workspace.exists


def test_prices_option_is_rejected_when_file_contradicts_it(zoo):
    with pytest.raises(fz.FactorzooError, match="cannot be raw"):
        zoo.import_bars(VALID_BARS.assign(amount=VALID_BARS.amount * 1.7), prices="raw")
    akshare = pd.DataFrame({"日期": DAYS[:2], "收盘": [1, 2], "振幅": 1})
    with pytest.raises(fz.FactorzooError, match="additive"):
        zoo.import_bars(akshare, asset="600000", prices="proportional")


def test_simulated_workspace_rejects_bars_and_members(zoo):
    zoo.import_bars(VALID_BARS)
    with zoo.workspace.edit_manifest() as manifest:
        manifest.simulated = True
    with pytest.raises(fz.FactorzooError, match="simulated"):
        zoo.import_bars(VALID_BARS[:2])
    with pytest.raises(fz.FactorzooError, match="simulated"):
        zoo.import_members(VALID_BARS[["date", "asset"]], "mine")


def test_asset_option_applies_only_to_files_without_code(zoo, tmp_path):
    directory = tmp_path / "files"
    directory.mkdir()
    for name in ("600000.csv", "Table 202103.csv"):
        VALID_BARS.drop(columns="asset").to_csv(directory / name, index=False)
    with pytest.raises(fz.FactorzooError, match=r"is identified as 600000\.SH"):
        zoo.import_bars(directory / "600000.csv", asset="000001")
    zoo.import_bars(directory, asset="000001")
    assert zoo.engine().market.assets == ("000001.SZ", "600000.SH")
