"""The base class of reports."""

import pickle
from dataclasses import dataclass, field

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.report import Page, Result, Table


@dataclass(frozen=True, repr=False)
class ExampleReport(Result):
    table_names: tuple[str, ...] = ("summary", "details")
    calls: list[str] = field(default_factory=list)

    def build_page(self):
        self.calls.append("build_page")
        return Page("Example title", [Table("Named", pd.DataFrame({"b": [2]}), name="on_page")])

    def build_tables(self):
        self.calls.append("build_tables")
        return {name: pd.DataFrame({"a": [1]}) for name in self.table_names}

    def format_text(self):
        return "Example text"


def test_result_builds_page_and_tables_once_on_first_use(tmp_path):
    report = ExampleReport()
    assert repr(report) == str(report) == "Example text"
    assert report.calls == []
    assert report.summary["a"].tolist() == [1]
    assert report.calls == ["build_tables"]
    assert "Example title" in report.to_html()
    assert report._repr_html_().startswith("<iframe")
    report.save(tmp_path)
    assert report.calls == ["build_tables", "build_page"]


def test_save_writes_page_and_tables(tmp_path):
    page_path = ExampleReport().save(folder=str(tmp_path / "output"))
    assert page_path == tmp_path / "output" / "index.html"
    file_names = {path.name for path in page_path.parent.iterdir()}
    assert file_names == {"index.html", "summary.csv", "details.csv", "on_page.csv"}


def test_save_rejects_existing_file(tmp_path):
    (tmp_path / "output").touch()
    with pytest.raises(fz.FactorzooError, match=r"must be a directory, but .*output is a file"):
        ExampleReport().save(tmp_path / "output")


def test_tables_and_summary_are_copies():
    report = ExampleReport()
    summary, details = report.summary, report.tables["details"]
    summary.loc[0, "a"] = details.loc[0, "a"] = 9
    assert [table.loc[0, "a"] for table in report.tables.values()] == [1, 1]


def test_summary_is_absent_without_summary_table():
    with pytest.raises(AttributeError, match=r"no table 'summary'.*details"):
        _ = ExampleReport(("details",)).summary


def test_result_can_be_pickled_before_and_after_rendering():
    report = ExampleReport()
    html = pickle.loads(pickle.dumps(report)).to_html()
    assert report.to_html() == html
    assert pickle.loads(pickle.dumps(report)).to_html() == html
