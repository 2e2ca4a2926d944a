"""The base class of every report: a page and named tables."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo._utils.errors import FactorzooError
from factorzoo.report.csv_export import write_csv
from factorzoo.report.page import Page

if TYPE_CHECKING:
    import pandas as pd


class Result(ABC):
    """A report that saves itself, prints as text and displays its page in Jupyter.

    A subclass implements `build_page`, `build_tables` and `format_text`. The page and the tables are each
    built on first use, and at most once. This class has no constructor and assigns no attribute, so a
    subclass may be a frozen dataclass (declare it with ``repr=False``), and can be pickled if its own
    attributes can.
    """

    @abstractmethod
    def build_page(self) -> Page:
        """Build the page. Callers read `page`, which caches it."""

    @abstractmethod
    def build_tables(self) -> Mapping[str, pd.DataFrame]:
        """Build the tables, keyed by file name without ``.csv``. Callers read `tables`, which caches them."""

    @abstractmethod
    def format_text(self) -> str:
        """Return the plain text that `print` and `repr` show."""

    def get_table_path(self, name: str) -> Path:
        """Return the path of table `name`, relative to the output directory."""
        return Path(f"{name}.csv")

    @cached_property
    def page(self) -> Page:
        """The page."""
        return self.build_page()

    @cached_property
    def cached_tables(self) -> Mapping[str, pd.DataFrame]:
        """The tables without a copy, for subclasses. Do not modify them."""
        return self.build_tables()

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """A copy of every table, by name."""
        return {name: table.copy() for name, table in self.cached_tables.items()}

    @property
    def summary(self) -> pd.DataFrame:
        """A copy of the table named ``summary``. Override it to avoid building the other tables."""
        if "summary" not in self.cached_tables:
            names = ", ".join(self.cached_tables)
            raise AttributeError(f"{type(self).__name__} has no table 'summary'. Its `tables` are: {names}.")
        return self.cached_tables["summary"].copy()

    def to_html(self) -> str:
        """Render the page as one self-contained HTML document."""
        return self.page.to_html()

    def save(self, folder: str | Path) -> Path:
        """Write ``index.html`` and a CSV file per table into the directory `folder`. Return the page path."""
        output_directory = self.validate_output_directory(folder)
        self.write_tables(output_directory)
        return self.page.save(output_directory / "index.html")

    def write_tables(self, output_directory: Path) -> None:
        """Write each table to its `get_table_path` under `output_directory`."""
        for name, table in self.cached_tables.items():
            write_csv(table, output_directory / self.get_table_path(name))

    @staticmethod
    def validate_output_directory(path: str | Path) -> Path:
        """Return `path` as a `Path`, or raise `FactorzooError` if it is an existing file."""
        if Path(path).is_file():
            raise FactorzooError(f"The output path must be a directory, but {path} is a file.")
        return Path(path)

    def __repr__(self) -> str:
        return self.format_text()

    def _repr_html_(self) -> str:
        return self.page._repr_html_()
