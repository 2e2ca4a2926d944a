"""``factorzoo study memory``."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import solve_toeplitz

import factorzoo as fz
from factorzoo.cli import main
from factorzoo.report import Figure, Result, Table, Text
from factorzoo.testing import orders_frame, simulate, simulate_orders
from tests.plugins.orderflow import reference
from tests.plugins.orderflow.order_factories import assert_close, create_batch

DATE_INDEXES = (27, 28, 29)
ORDER_COUNT = 3000


@pytest.fixture(scope="module")
def simulation():
    return simulate(20, 30)


@pytest.fixture(scope="module")
def zoo(simulation, tmp_path_factory):
    """Three days of orders, and bars with a user-defined column ``holders`` that increases with the code."""
    zoo = fz.Zoo(tmp_path_factory.mktemp("study") / "zoo")
    zoo.import_orders([orders_frame(simulation.orders(index, ORDER_COUNT)) for index in DATE_INDEXES])
    bars = simulation.bars()
    asset_indexes, _ = pd.factorize(bars["asset"], sort=True)
    zoo.import_bars(bars.assign(holders=asset_indexes + 1000.0))
    return zoo


@pytest.fixture(scope="module")
def study(zoo):
    return zoo.study("memory", output=None)


@pytest.fixture(scope="module")
def last_batch(simulation):
    return simulation.orders(DATE_INDEXES[-1], ORDER_COUNT)


@pytest.fixture(scope="module")
def reference_values(last_batch):
    return reference.compute_day_values(reference.split_stocks(last_batch))


def create_zoo_without_bars(directory, batch):
    zoo = fz.Zoo(directory / "zoo")
    zoo.import_orders(orders_frame(batch))
    return zoo


def test_page_has_every_figure_with_complete_data(study):
    titles = " ".join(block.title for block in study.page.blocks if isinstance(block, Figure | Table))
    for subject in (
        *("PACF", "ln(lag)", "by size", "by turnover", "by price", "by holders", "by session"),
        *("small orders", "near orders", "transition", "position", "Island lengths", "strong-wave"),
    ):
        assert subject in titles
    assert study.missing == []
    texts = [block.text for block in study.page.blocks if isinstance(block, Text)]
    assert any("other columns: industry." in text for text in texts)
    assert "<iframe" in study._repr_html_()


def test_result_saves_page_and_every_table(study, tmp_path):
    assert isinstance(study, Result)
    assert study.path is None
    assert study.save(tmp_path) == tmp_path / "index.html"
    assert {path.stem for path in tmp_path.glob("*.csv")} == {
        *("acf", "fits", "lms", "lms_by_group", "sessions", "small_kept", "near_kept"),
        *("transitions", "amounts", "island_lengths", "strong_waves"),
    }


def test_daily_means_match_reference(study, last_batch, reference_values):
    date, tables, expected = str(last_batch.date), study.tables, reference_values
    assert_close(tables["lms"]["mean"].iloc[-1], expected["lms"].mean())
    assert_close(tables["sessions"].loc["hour2", date], expected["lms_hour2"].mean())
    assert_close(tables["small_kept"].loc[[50, 100], date], expected[["lms_small", "lms"]].mean())
    assert_close(tables["near_kept"].loc[50, date], expected["lms_near"].mean())
    assert_close(tables["strong_waves"].loc[5, date], expected["strong_wave_5"].mean())
    buy_after_sell = [(orders.side[1:][orders.side[:-1] < 0] > 0).mean() for orders in last_batch]
    assert_close(tables["transitions"].loc["buy after sell", date], np.mean(buy_after_sell))


def test_correlogram_matches_reference_for_busiest_stock(study, last_batch, reference_values):
    stock_index = int(np.argmax(np.diff(last_batch.offsets)))
    sides = last_batch.stocks(stock_index, stock_index + 1).side
    curves = study.tables["acf"].loc[last_batch.assets[stock_index], str(last_batch.date)]
    acf = np.r_[1, reference.compute_acf(sides - sides.mean())]
    assert_close(curves["acf"], acf[1:])
    assert_close(curves["pacf"], [solve_toeplitz(acf[:lag], acf[1 : lag + 1])[-1] for lag in range(1, 101)])
    expected_fit = reference_values.iloc[stock_index][["lms", "lms_slope"]]
    assert_close(study.tables["fits"].iloc[0][["LMS", "slope"]], expected_fit)


def test_group_means_match_numeric_and_categorical_groups(zoo, simulation):
    study = zoo.study("memory", output=None, by=["holders", "reversal", "industry"], groups=2)
    means = study.tables["lms_by_group"]["lms"]
    lms = zoo.compute("lms", daily=True)["lms"].unstack().iloc[-1].dropna()
    date, middle = lms.name, len(lms) // 2
    assert_close(
        means["holders"].xs(date, level="date"), [lms.iloc[:middle].mean(), lms.iloc[middle:].mean()]
    )
    assert set(means.index.get_level_values("by")) == {"holders", "reversal", "industry"}
    industries = simulation.bars().groupby("asset")["industry"].last()
    assert_close(means["industry"].xs(date, level="date").sort_index(), lms.groupby(industries).mean())


def test_later_groupings_are_drawn_when_factor_lacks_its_field(simulation, last_batch, tmp_path):
    zoo = create_zoo_without_bars(tmp_path, last_batch)
    zoo.import_bars(simulation.bars()[["date", "asset", "close", "prev_close"]])
    study = zoo.study("memory", output=None, by=["cci", "reversal"])
    [message] = study.missing
    assert "'cci' cannot be computed" in message
    assert set(study.tables["lms_by_group"].index.get_level_values("by")) == {"reversal"}


def test_island_and_shuffled_tables_match_closed_form_for_periodic_orders(tmp_path):
    # 16 buys whose quantity halves each time, then 4 sells of one lot.
    sides = np.tile([1] * 16 + [-1] * 4, 500)
    quantities = np.tile([*(100 * 2 ** np.arange(15, -1, -1)), 100, 100, 100, 100], 500)
    batch = create_batch(
        {
            "time": np.full(len(sides), 10 * reference.HOUR),
            "side": sides,
            "price": np.full(len(sides), 10_000),
            "qty": quantities,
        }
    )
    tables = create_zoo_without_bars(tmp_path, batch).study("memory", output=None).tables
    transitions, shuffled_transitions = tables["transitions"].to_numpy().T
    assert transitions == pytest.approx([15 / 16, 1 / 16, 1 / 4, 3 / 4], abs=1e-3)
    assert shuffled_transitions == pytest.approx([0.8, 0.2, 0.8, 0.2], abs=0.03)
    assert_close(tables["amounts"].iloc[:, 0], 2.0 ** np.arange(15, 5, -1) / 2**6)
    assert list(tables["island_lengths"].iloc[:, 0][[1, 4, 5, 16, 17]]) == [1, 1, 0.5, 0.5, 0]


def test_command_writes_page_and_tables_for_requested_stock_and_date(zoo, simulation, tmp_path, capsys):
    batch = simulation.orders(DATE_INDEXES[1], ORDER_COUNT)
    asset, page_path = batch.assets[3], tmp_path / "index.html"
    options = ["--stock", asset[:6], "--date", str(batch.date), "-o", str(tmp_path)]
    with pytest.raises(SystemExit) as system_exit:
        main(["-w", str(zoo.workspace.root), "study", "memory", *options])
    assert system_exit.value.code == 0
    assert str(page_path) in capsys.readouterr().out
    assert f"{asset}, {batch.date}: ACF" in page_path.read_text(encoding="utf-8")
    assert list(pd.read_csv(tmp_path / "sessions.csv")) == ["session", str(batch.date)]


def test_study_reports_missing_groupings_without_bars(tmp_path):
    study = create_zoo_without_bars(tmp_path, simulate_orders([5000, 20])).study("memory", output=None)
    [message] = study.missing
    assert "size, turnover and price" in message
    assert "factorzoo import bars" in message


def test_study_reports_minimum_instead_of_figures_with_too_few_orders(tmp_path):
    zoo = create_zoo_without_bars(tmp_path, simulate_orders([150, 1]))
    study = zoo.study("memory", output=tmp_path / "page")
    assert not any(isinstance(block, Figure) for block in study.page.blocks)
    assert all("200" in message for message in study.missing)
    assert study.path.is_file()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"stock": "688999"}, "no orders for '688999'"),
        ({"date": dt.date(2019, 1, 2)}, "no orders on 2019-01-02"),
        ({"by": "holder"}, "Did you mean 'holders'"),
        ({"groups": 1}, "--groups must be from 2 to 20, got 1"),
        ({"start": "2030-01-01"}, "no orders on those dates"),
    ],
)
def test_study_rejects_invalid_option(zoo, options, message):
    with pytest.raises(fz.FactorzooError, match=message):
        zoo.study("memory", output=None, **options)
