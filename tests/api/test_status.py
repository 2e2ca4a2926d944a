"""`Zoo.status`: coverage, the list of imports, and data problems."""

import pandas as pd

from factorzoo.testing import orders_frame, simulate
from tests.ingest.bars.helpers import DAYS, make_bars


def test_status_finds_no_problem_in_complete_market(zoo):
    bars = simulate(25, 260, seed=1).bars()
    zoo.import_bars(bars)
    status = zoo.status()
    assert status.problems.empty
    assert status.by_date["bars"].sum() == len(bars)
    assert str(status).endswith("No problem was found.")


def test_status_finds_each_problem_in_incomplete_market(zoo):
    simulation = simulate(25, 260, seed=1)
    bars = simulation.bars()
    orders = [orders_frame(simulation.orders(row, 30)) for row in (0, 2)]
    dates = bars.date.unique()
    is_survivor = bars.groupby("asset").date.transform("max") == bars.date.max()
    incomplete_bars = bars[is_survivor & (bars.date != dates[50]) & (bars.asset != orders[0]["asset"][0])]
    raw_only_bars = make_bars([1] * 260, asset="603999").assign(date=dates)[200:]
    zoo.import_bars([incomplete_bars.drop(columns="is_st"), raw_only_bars])
    zoo.import_bars(incomplete_bars.iloc[[900, 950]][["date", "asset"]].assign(prev_close=[1.0, 999.0]))
    zoo.import_orders(orders)

    status = zoo.status()
    assert sorted(status.problems.problem) == [
        "missing days",
        "missing days",
        "no ST flags",
        "no delisted stock",
        "no true returns",
        "orders without bars",
        "suspect adjustment chain",
        "suspect adjustment chain",
    ]
    assert status.coverage.loc["orders", "days"] == 2


def test_status_reports_missing_bars_when_only_members_are_stored(zoo):
    zoo.import_members(pd.DataFrame({"asset": ["600000.SH"], "date": DAYS[0]}), "mine")
    status = zoo.status()
    assert status.problems.problem.tolist() == ["no bars"]
    assert status.imports.loc[1, ["kind", "covers"]].tolist() == ["members", f"1 stock in mine on {DAYS[0]}"]


def test_status_prints_only_latest_imports(zoo):
    for row in range(17):
        zoo.import_bars(make_bars([10], row, prev_close=10))
    status = zoo.status()
    assert status.imports.index.tolist() == list(range(1, 18))
    assert "and 2 earlier" in str(status)
    assert f"1 stock on {DAYS[1]}" not in str(status)
    assert f"1 stock on {DAYS[2]}" in str(status)
