"""The output of an evaluation: universes, pages, files, comparisons and plugins' sections."""

import ast
import re
from dataclasses import replace
from html import unescape
from importlib.resources import files
from string import Formatter

import numpy as np
import pandas as pd
import pytest
import yaml
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import factorzoo as fz
from factorzoo.report import Figure, Table, Text
from factorzoo.testing import simulate
from tests.plugins.evaluation.markets import (
    create_random_frames,
    evaluate_factors,
    get_simulated_data,
)
from tests.support import create_workspace, run_factorzoo


def extract_visible_text(page):
    return unescape(re.sub(r"(?s)<(script|style).*?</\1>|<[^>]*>", " ", page))


def create_data_without(*fields, **changes):
    data = get_simulated_data()
    arrays = {name: values for name, values in data.arrays.items() if name not in fields}
    return replace(data, arrays=arrays, **changes)


def get_universe_names(tearsheet):
    return tearsheet.summary["universe"].unique().tolist()


def test_default_universes_are_those_with_data():
    assert get_universe_names(evaluate_factors(get_simulated_data(), "reversal", universes=())) == [
        "hs300",
        "csi1000",
        "microcap",
    ]
    assert get_universe_names(
        evaluate_factors(create_data_without(membership={}), "reversal", universes=())
    ) == ["all", "microcap"]
    tearsheet = evaluate_factors(create_data_without("total_cap"), "reversal", universes=())
    assert get_universe_names(tearsheet) == ["hs300", "csi1000"]
    for text in (str(tearsheet), extract_visible_text(tearsheet.to_html())):
        assert re.search("microcap is not shown.*total_cap.*-u microcap_float", text, re.DOTALL)


@pytest.mark.parametrize(("universe", "message"), [("microcap", "total_cap"), ("csi500", "import members")])
def test_requested_universe_without_data_raises(universe, message):
    with pytest.raises(fz.MissingDataError, match=message):
        evaluate_factors(create_data_without("total_cap"), "reversal", universes=("hs300", universe))


@pytest.mark.parametrize(
    ("name", "message"), [("industry", "Import industries"), ("sise", "Did you mean 'size'")]
)
def test_neutralize_raises_for_missing_exposure(name, message):
    with pytest.raises(fz.FactorzooError, match=message):
        evaluate_factors(create_data_without("industry"), "reversal", "k", neutralize=(name,))


def test_page_reports_missing_fields():
    complete_text = extract_visible_text(evaluate_factors(get_simulated_data(), "reversal").to_html())
    text = extract_visible_text(
        evaluate_factors(create_data_without("total_cap", "is_st", "industry"), "reversal").to_html()
    )
    for phrase in (
        "ST filter could not run",
        "style size is left out",
        "is used for size",
        "No industries",
    ):
        assert phrase in text
        assert phrase not in complete_text
    assert "most A-shares cannot be shorted" in complete_text


def parse_printed_options(tearsheet):
    call = re.search(r"(zoo|fz)\.tearsheet\(.*\)", extract_visible_text(tearsheet.to_html()))[0]
    keywords = ast.parse(call, mode="eval").body.keywords
    return {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}


def test_printed_call_reproduces_workspace_tearsheet(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(60, 160))
    options = {
        "universe": ("all", "hs300"),
        "horizon": (2, 7),
        "start": "2021-02-01",
        "groups": 3,
        "rebalance": "weekly",
        "cost": 5,
        "neutralize": ("size",),
        "filters": False,
    }
    tearsheet = zoo.tearsheet("reversal", **options)
    printed_options = parse_printed_options(tearsheet)
    assert printed_options == options
    assert_frame_equal(zoo.tearsheet("reversal", **printed_options).summary, tearsheet.summary)


@pytest.mark.parametrize("options", [{"horizon": (2, 7)}, {"entry": "next_open", "filters": True}])
def test_printed_call_reproduces_standalone_tearsheet(options):
    factor, prices = create_random_frames()
    printed_options = parse_printed_options(fz.tearsheet(factor, prices, **options))
    assert printed_options == {"entry": "close", "filters": False} | options


def test_factor_without_data_has_requested_direction(tmp_path):
    @fz.bar_factor()
    def cap(bars):
        return bars.total_cap

    zoo = fz.Zoo(tmp_path / "zoo")
    zoo.register(cap)
    data = create_data_without("total_cap")
    comparison = evaluate_factors(data, "reversal", "cap", catalogue=zoo.catalogue, direction=-1)
    rows = comparison.summary.query("factor == 'cap'")
    assert rows["days"].tolist() == [0, 0, 0]
    assert rows["direction"].tolist() == [-1, -1, -1]


def test_save_writes_every_table_and_deletes_stale_ones(tmp_path):
    tearsheet = evaluate_factors(
        get_simulated_data(), "reversal", universes=("hs300", "all"), split=fz.parse_day("2023-08-01")
    )
    tearsheet.save(tmp_path)
    assert (
        {path.stem for path in tmp_path.rglob("*.csv")}
        == tearsheet.tables.keys()
        >= {"split", "index_excess"}
    )
    for name, frame in tearsheet.tables.items():
        saved = pd.read_csv(next(tmp_path.rglob(f"{name}.csv")))
        numbers = frame.select_dtypes("number")
        assert_allclose(saved[numbers.columns], numbers, rtol=1e-12)
    assert (tmp_path / "summary.csv").read_text().startswith("factor,universe,horizon,rank_ic,rank_ic_t,")
    evaluate_factors(get_simulated_data(), "reversal").save(tmp_path)
    assert not (tmp_path / "tables" / "split.csv").exists()


def test_save_rejects_existing_file(tmp_path):
    (tmp_path / "output").touch()
    with pytest.raises(fz.FactorzooError, match="must be a directory"):
        fz.tearsheet(*create_random_frames()).save(tmp_path / "output")


def test_text_table_aligns_wide_characters():
    factor, prices = create_random_frames()
    comparison = fz.tearsheet(pd.DataFrame({"动量因子": factor, "a": -factor}), prices, horizon=1)
    _, chinese_row, ascii_row = str(comparison).splitlines()
    assert chinese_row.index("all") + len("动量因子") == ascii_row.index("all")


def test_unavailable_style_does_not_affect_other_styles(tmp_path):
    @fz.order_factor(tags=["style"])
    def order_count(orders):
        return len(orders)

    zoo = fz.Zoo(tmp_path / "zoo")
    zoo.register(order_count)
    tearsheet = evaluate_factors(get_simulated_data(), "reversal", catalogue=zoo.catalogue)
    assert "The style order_count is left out" in tearsheet.to_html()
    expected = evaluate_factors(get_simulated_data(), "reversal").tables["styles"]
    assert_frame_equal(tearsheet.tables["styles"], expected)


def test_chinese_page_has_no_english_labels():
    tearsheet = evaluate_factors(
        get_simulated_data(),
        "reversal",
        universes=(),
        lang="zh",
        split=fz.parse_day("2023-08-01"),
        command="-",
    )
    page = tearsheet.to_html()
    text = extract_visible_text(page[: page.index("因子定义")])
    names = {
        *tearsheet.tables["styles"].columns,
        "csi",
        "microcap",
        "Rank",
        "ICIR",
        "Alpha",
        "Beta",
        "Alphalens",
    }
    assert set(re.findall(r"[A-Za-z_]{3,}", text)) <= names
    assert "多空（费后）" in text


def test_labels_have_same_placeholders_in_both_languages():
    entries = yaml.safe_load((files("factorzoo_evaluation") / "labels.yaml").read_text(encoding="utf-8"))
    for key, texts in entries.items():
        english, chinese = ({name for _, name, *_ in Formatter().parse(text) if name} for text in texts)
        assert english == chinese, key


def test_factor_names_are_escaped_in_html_csv_and_paths(tmp_path):
    factor, prices = create_random_frames()
    names = ["<b>x</b></script>", "=1+1", "../up", "CON", "a", "A", "动量 {n}"]
    comparison = fz.tearsheet(
        pd.DataFrame({name: factor * scale for scale, name in enumerate(names, 1)}), prices, horizon=1
    )
    page = comparison.save(tmp_path / "out").read_text(encoding="utf-8")
    assert "<b>x" not in page
    assert all(name in extract_visible_text(page) for name in names)
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert len({path.name.lower() for path in (tmp_path / "out" / "factors").iterdir()} - {"con"}) == len(
        names
    )
    assert pd.read_csv(tmp_path / "out" / "summary.csv")["factor"][1] == "'=1+1"


def test_comparison_links_to_pages_that_share_one_script(tmp_path, caplog):
    data, names = create_data_without("total_cap"), ("reversal", "size", "float_size", "k_rule")
    comparison = evaluate_factors(data, *names, universes=("hs300", "all"))
    page = comparison.save(tmp_path).read_text(encoding="utf-8")
    links = set(re.findall(r'href="(factors/[^"]+)"', page))
    assert links == {f"factors/{name}/index.html" for name in names if name != "size"}
    for path in (tmp_path / link for link in links):
        assert path.stat().st_size < 400_000
        assert (
            path.parent / re.search(r'<script src="([^"]+)"', path.read_text(encoding="utf-8"))[1]
        ).is_file()
    assert "size is left out" in caplog.text
    assert "Tests run: 24" in page

    standalone, selected = (
        evaluate_factors(data, "reversal", universes=("hs300", "all")),
        comparison["reversal"],
    )
    assert_frame_equal(
        selected.summary.drop(columns="rank_ic_q"), standalone.summary.drop(columns="rank_ic_q")
    )
    summary = comparison.summary.dropna(subset="rank_ic_p").sort_values("rank_ic_p")
    assert summary["rank_ic_q"].iloc[-1] == pytest.approx(min(summary["rank_ic_p"].iloc[-1] * 24 / 18, 1))
    assert (
        comparison.tables["league"].xs("all").index[0]
        == summary[summary["universe"] == "all"]["factor"].iloc[0]
    )
    with pytest.raises(fz.FactorzooError, match=r"sheet\['reversal'\].to_alphalens"):
        comparison.to_alphalens()
    with pytest.raises(fz.MissingDataError, match="total_cap"):
        evaluate_factors(data, "size")


def test_correlation_table_equals_pandas():
    factor, prices = create_random_frames(date_count=50)
    factors = pd.DataFrame(
        {"a": factor, "b": factor + create_random_frames(1, 50)[0], "c": -factor, "flat": 1.0}
    )
    factors.iloc[::7, 1] = np.nan
    expected = factors.groupby("date").rank().groupby("date").corr().groupby(level=1, sort=False).mean()
    assert_allclose(fz.tearsheet(factors, prices).tables["correlation"], expected, atol=1e-12)


class SpreadSection:
    def render(self, view):
        spread = view.values.std(axis=1).to_frame("spread")
        yield Table(f"Spread of {view.factor} in {view.universe}", spread, name="spread")
        yield Figure("Its rank IC", [{"x": view.rank_ic.index, "y": view.rank_ic[5]}])


class RaisingSection:
    def render(self, view):
        yield Text("partial output")
        raise KeyError("missing key")


class MalformedSection:
    def render(self, view):
        if view.universe == "all":
            return [Table("Invalid format", pd.DataFrame({"a": [1.5]}), {"a": "d"})]
        return ["not a block"]


def test_sections_are_rendered_and_failures_isolated(tmp_path):
    zoo = fz.Zoo(tmp_path / "zoo")
    for section in (RaisingSection(), SpreadSection(), MalformedSection()):
        zoo.register(section)
    tearsheet = evaluate_factors(
        get_simulated_data(), "reversal", catalogue=zoo.catalogue, universes=("hs300", "all")
    )
    text = extract_visible_text(tearsheet.save(tmp_path).read_text(encoding="utf-8"))
    for phrase in (
        "Spread of reversal in hs300",
        "RaisingSection failed: KeyError",
        "failed: ValueError",
        "got str",
    ):
        assert phrase in text
    assert "partial output" not in text
    assert_allclose(
        pd.read_csv(tmp_path / "tables" / "spread_all.csv")["spread"],
        tearsheet.view("all").values.std(axis=1),
    )


def test_command_splits_at_model_train_end(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(60, 160))
    zoo.train("ridge", name="mix", features=["reversal", "k"], train_end="2021-05-31")
    output = run_factorzoo(
        "-w", tmp_path / "zoo", "tearsheet", "mix", "-u", "all", "--horizon", 5, "-o", tmp_path / "out"
    )
    saved = pd.read_csv(tmp_path / "out" / "summary.csv")
    assert saved["rank_ic"].tolist() == pytest.approx(
        zoo.tearsheet("mix", universe="all", horizon=5).summary["rank_ic"].tolist()
    )
    assert f"{saved['rank_ic'][0]:.3f}" in output
    text = extract_visible_text((tmp_path / "out" / "index.html").read_text(encoding="utf-8"))
    assert "Before and after 2021-05-31" in text
    assert "tearsheet mix -u all --horizon 5" in text


def test_reversal_matches_reference_ic_on_real_panel(real_workspace):
    tearsheet = fz.Zoo(real_workspace).tearsheet(
        "reversal", universe=["hs300", "csi500", "csi1000"], horizon=[5, 20]
    )
    assert_allclose(
        tearsheet.summary["rank_ic"], [-0.029, -0.022, -0.040, -0.034, -0.056, -0.060], atol=0.003
    )
    coverage = tearsheet.tables["coverage"]
    assert coverage.drop("total").sum().tolist() == coverage.loc["total"].tolist()
