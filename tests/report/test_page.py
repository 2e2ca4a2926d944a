"""Rendering of pages, figures and tables, and CSV export."""

import base64
import datetime as dt
import json
import re

import numpy as np
import pandas as pd
from numpy.testing import assert_array_equal

from factorzoo.report import Figure, Heading, Image, Page, Row, Table, Text, read_plotly_script, write_csv

MARKUP = "</script><i a='\"'>&"


def render_figure_json(*blocks):
    return json.loads(re.search(r'application/json">(.*?)</script>', Page("", blocks).to_html("p.js"))[1])


def render_cells(table):
    rows = re.findall(r"(?s)<tr.*?</tr>", Page("", [table]).to_html("p.js"))
    return [re.findall(r"<t[dh](?: [^>]*)?>(.*?)</t[dh]>", row) for row in rows]


def test_page_escapes_markup_in_every_block():
    frame = pd.DataFrame({MARKUP: [MARKUP]}, pd.Index([MARKUP], name=MARKUP))
    figure = Figure(
        MARKUP, [{"name": MARKUP, "x": np.array([MARKUP], object)}], {"title": MARKUP}, note=MARKUP
    )
    blocks = [Heading(MARKUP), Text(MARKUP), figure, Row(MARKUP, [figure, Text(MARKUP)]), Image(MARKUP, b"")]
    blocks.append(Table(MARKUP, frame, links={MARKUP: f"javascript:{MARKUP}"}, headers={MARKUP: MARKUP}))
    page = Page(MARKUP, blocks, MARKUP).to_html("p.js")
    assert "<i " not in page
    assert "javascript:" not in page
    assert page.count("</script>") == 3
    assert (
        render_figure_json(figure)["figures"][0]["data"][0]["name"] == "&lt;/script&gt;&lt;i a='\"'&gt;&amp;"
    )


def test_page_embeds_plotly_and_marks_simulated_data():
    page = Page("t", [Figure("f", [])], simulated=True, lang="zh").to_html()
    assert read_plotly_script() in page
    assert not re.search(r"https?:|src=|@import", page.replace(read_plotly_script(), ""))
    assert "模拟数据" in page
    assert "Simulated" not in Page("t", []).to_html("p.js")
    assert Page("t", [])._repr_html_().count("<") == 2


def test_figures_keep_page_order_and_share_date_axes():
    dates, values = pd.date_range("2024-01-01", periods=100), np.arange(100.0)
    figure = Figure(
        "", [{"x": dates, "y": values}, {"x": dates.to_numpy(), "y": [np.float64(0.5), np.nan, np.int8(1)]}]
    )
    data = render_figure_json(
        Row("", [Text(""), figure]), Figure("", [], {"x0": dt.date(2024, 1, 2), "on": True})
    )
    first, second = data["figures"][0]["data"]
    assert first["x"] == second["x"] == {"dates": 0}
    assert data["dates"] == [dates.strftime("%Y-%m-%d").tolist()]
    assert_array_equal(np.frombuffer(base64.b64decode(first["y"]["bdata"]), "<f4"), values)
    assert second["y"] == [0.5, None, 1]
    assert data["figures"][1]["layout"] == {"x0": "2024-01-02", "on": True}


def test_table_formats_cells_by_column_or_row():
    frame = pd.DataFrame(
        {"a": [0.1234, np.nan], "n": [1234, 5], "x": [0.5, 0.25], "s": ["u", None]}, ["p", "q"]
    )
    assert render_cells(Table("", frame, {"a": ".1%", "q": ".1f"}, headers={"s": "S"})) == [
        ["", "a", "n", "x", "S"],
        ["p", "12.3%", "1,234", "0.500", "u"],
        ["q", "–", "5.0", "0.2", "–"],
    ]


def test_table_omits_repeated_labels_unless_sortable():
    frame = pd.DataFrame({"v": [1] * 4}, pd.MultiIndex.from_product([["a", "b"], [1, 2]]))
    assert [row[0] for row in render_cells(Table("", frame))[1:]] == ["a", "", "b", ""]
    assert [row[0] for row in render_cells(Table("", frame, sortable=True))[1:]] == ["a", "a", "b", "b"]


def test_csv_escapes_formulas_and_adds_bom_for_non_ascii_text(tmp_path):
    frame = pd.DataFrame(
        {"=x": ["@a", "银行, 保险", None], "n": [-0.1, np.nan, 1 / 3], "mixed": [-1, "-1", 2.5]},
        pd.DatetimeIndex(["2024-01-02", "2024-01-03", None], name="date"),
    )
    Page("", [Table("", frame, name="t"), Table("", frame)]).save(tmp_path / "page.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["page.html", "t.csv"]
    assert (tmp_path / "t.csv").read_bytes().decode() == (
        "\ufeffdate,'=x,n,mixed\n2024-01-02,'@a,-0.1,-1\n"
        '2024-01-03,"银行, 保险",,\'-1\n,,0.3333333333333333,2.5\n'
    )
    write_csv(pd.DataFrame({"a": [1]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes() == b"a\n1\n"
