"""Importing index members, and the membership on each date."""

import numpy as np
import pandas as pd
import pytest

import factorzoo as fz
from tests.ingest.bars.helpers import DAYS, make_bars
from tests.ingest.helpers import read_workspace_files

FIRST_STOCK, SECOND_STOCK, STOCK_WITHOUT_BARS = "600000.SH", "600001.SH", "600002.SH"


@pytest.fixture
def zoo(zoo):
    zoo.import_bars(pd.concat([make_bars([10] * 300, asset=asset) for asset in (FIRST_STOCK, SECOND_STOCK)]))
    return zoo


def get_member_rows(zoo, asset):
    market = zoo.engine().market
    return np.flatnonzero(market.data.read_members("mine")[0][:, market.assets.index(asset)]).tolist()


def make_intervals(*rows):
    return pd.DataFrame(
        [(asset, DAYS[start], DAYS[end]) for asset, start, end in rows], columns=["asset", "start", "end"]
    )


def test_intervals_are_inclusive_and_count_each_stock_once(zoo, tmp_path):
    rows = make_intervals(("SH600000", 1, 3), ("SH600000", 2, 4), ("SH600002", 4, 5), ("SHT00018", 0, 9))
    rows.to_csv(tmp_path / "qlib.txt", sep="\t", header=False, index=False)
    assert zoo.import_members(tmp_path / "qlib.txt", "mine").account.skipped["not a stock code"] == 1
    assert get_member_rows(zoo, FIRST_STOCK) == [1, 2, 3, 4]
    assert zoo.engine().market.data.read_members("mine")[1][:7].tolist() == [0, 1, 1, 1, 2, 1, 0]
    assert {"members without data", "days without members"} <= set(zoo.status().problems.problem)


def test_opt_out_date_is_excluded(zoo):
    rows = {
        "symbol": [FIRST_STOCK, SECOND_STOCK, SECOND_STOCK],
        "opt-in": [DAYS[1], DAYS[298], None],
        "opt-out": [DAYS[3], None, DAYS[9]],
    }
    assert zoo.import_members(pd.DataFrame(rows), "mine").account.skipped["without a start date"] == 1
    assert (get_member_rows(zoo, FIRST_STOCK), get_member_rows(zoo, SECOND_STOCK)) == ([1, 2], [298, 299])


def test_dated_list_expires_at_next_list_or_after_six_months(zoo):
    zoo.import_members(pd.DataFrame({"code": [SECOND_STOCK]}), "mine", date="2021-03-15")
    zoo.import_members(
        pd.DataFrame({"trade_date": [20210303], "con_code": [FIRST_STOCK], "weight": 1}), "mine"
    )
    assert get_member_rows(zoo, FIRST_STOCK) == list(range(2, 10))
    assert get_member_rows(zoo, SECOND_STOCK) == list(range(10, DAYS.index("2021-09-15")))


def test_correction_replaces_covered_dates_until_removed(zoo):
    zoo.import_members(make_intervals((FIRST_STOCK, 0, 5)), "mine")
    before = read_workspace_files(zoo)
    assert (
        zoo.import_members(make_intervals((FIRST_STOCK, 0, 5)), "mine").number is None
        and read_workspace_files(zoo) == before
    )
    report = zoo.import_members(make_intervals((SECOND_STOCK, 2, 3)), "mine")
    assert f"Dropped 1 stock on dates that had members, such as {FIRST_STOCK} on {DAYS[2]}." in report.changes
    assert (get_member_rows(zoo, FIRST_STOCK), get_member_rows(zoo, SECOND_STOCK)) == ([0, 1, 4, 5], [2, 3])
    zoo.remove(report.number)
    assert (get_member_rows(zoo, FIRST_STOCK), get_member_rows(zoo, SECOND_STOCK)) == ([0, 1, 2, 3, 4, 5], [])


def test_corrupt_import_is_repaired_by_reimport(zoo):
    zoo.import_members(make_intervals((FIRST_STOCK, 0, 1)), "mine")
    next((zoo.workspace.root / "members").iterdir()).unlink()
    with pytest.raises(fz.FactorzooError, match="import 2 are corrupt"):
        get_member_rows(zoo, FIRST_STOCK)
    zoo.import_members(make_intervals((FIRST_STOCK, 0, 1)), "mine")
    assert get_member_rows(zoo, FIRST_STOCK) == [0, 1]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (make_intervals((FIRST_STOCK, 5, 1)), "ends before it starts"),
        (pd.DataFrame({"asset": [FIRST_STOCK]}), "--date"),
        (make_intervals((FIRST_STOCK, 0, 1)).rename(columns={"end": "until"}), "no column called end"),
        (
            pd.DataFrame(
                {"trade_date": 20210301, "con_code": [FIRST_STOCK, SECOND_STOCK], "index_code": ["x", "y"]}
            ),
            "mixes x with y",
        ),
        (
            [
                make_intervals((FIRST_STOCK, 0, 5), (SECOND_STOCK, 0, 5)),
                make_intervals((FIRST_STOCK, 0, 5), (STOCK_WITHOUT_BARS, 0, 5)),
            ],
            "one at a time",
        ),
        (pd.DataFrame({"code": [FIRST_STOCK], "joined": DAYS[0], "left": DAYS[1]}), "--date"),
    ],
)
def test_invalid_file_is_rejected_with_cause_and_changes_nothing(zoo, files, message):
    before = read_workspace_files(zoo)
    with pytest.raises(fz.FactorzooError, match=message):
        zoo.import_members(files, "mine")
    assert read_workspace_files(zoo) == before


def test_stored_file_is_new_for_another_universe(zoo):
    intervals = make_intervals((FIRST_STOCK, 0, 1))
    numbers = [zoo.import_members(intervals, universe).number for universe in ("mine", "other", "mine")]
    assert numbers == [2, 3, None]
