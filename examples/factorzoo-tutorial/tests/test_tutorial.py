import json

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import parametrize_with_checks, simulate


@parametrize_with_checks(tag="tutorial")
def test_conformance(check):
    check()


@pytest.fixture(scope="module")
def bars():
    return simulate(30, 200).bars()


@pytest.fixture(scope="module")
def zoo(bars, tmp_path_factory):
    zoo = fz.Zoo(tmp_path_factory.mktemp("zoo"))
    zoo.import_bars(bars)
    return zoo


def test_reader_and_factor_handle_ex_date(tmp_path):
    """Every bar opens 1% above its previous close, which a split halves on the last day."""
    lines = []
    for day in pd.bdate_range("2024-03-01", periods=21):
        price = 5.0 if len(lines) == 20 else 10.0
        ohlc = [1.01 * price, 1.01 * price, price, price]
        lines.append(
            json.dumps({"code": "600000.SH", "day": f"{day:%Y-%m-%d}", "ohlc": ohlc, "pre": price, "lots": 7})
        )
    (path := tmp_path / "bars.jsonl").write_text("\n".join(lines), encoding="utf-8")
    zoo = fz.Zoo(tmp_path / "zoo")
    zoo.import_bars(path)
    assert zoo.compute("overnight")["overnight"].dropna().tolist() == pytest.approx([0.01])
    assert zoo.engine().market.field("volume")[0, 0] == 700
    path.write_text(lines[0] + "\n{", encoding="utf-8")
    with pytest.raises(fz.FactorzooError, match="not a bar"):
        zoo.import_bars(path)


def test_universe_holds_most_traded_half(zoo, bars):
    amount = bars.pivot(index="date", columns="asset", values="amount").tail(20)
    means = amount.mean().where(amount.count() >= 10)
    assert zoo.engine().members("liquid")[-1].tolist() == (means > means.median()).tolist()


def test_model_trains_and_predicts(zoo):
    zoo.train("ic_weighted", name="mix", features=["overnight", "reversal"], horizon=5)
    assert zoo.compute("mix")["mix"].count() > 500


def test_section_and_evaluator_appear_in_tear_sheet(zoo, tmp_path):
    options = {"universe": "liquid", "horizon": 1}
    sheet = zoo.tearsheet("overnight", evaluator="size_neutral", **options)
    pd.testing.assert_frame_equal(
        sheet.summary, zoo.tearsheet("overnight", neutralize="size", **options).summary
    )
    assert "Rank IC by board" in sheet.save(tmp_path).read_text(encoding="utf-8")
    table = pd.read_csv(next(tmp_path.rglob("ic_by_board*.csv")), index_col="board")
    assert set(table.index) == {"main", "chinext"}
    assert table["rank_ic"].abs().between(0, 0.3).all()


def test_command_lists_long_end(zoo):
    assert zoo.compute("reversal")["reversal"].unstack().iloc[-1].idxmin() in zoo.run("top", "reversal", 1)
