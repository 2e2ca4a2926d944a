"""Vendor-independent file reading, from paths, archives and DataFrames to typed columns. Public."""

from importlib import import_module
from typing import TYPE_CHECKING

from factorzoo.files.archives import ARCHIVE_SUFFIXES
from factorzoo.files.dates import TimeFormat, parse_date
from factorzoo.files.expansion import Files, expand_sources
from factorzoo.files.header import Column, ColumnKind
from factorzoo.files.lines import normalize_column_name
from factorzoo.files.preview import describe_source
from factorzoo.files.row_counts import Account
from factorzoo.files.sources import Source
from factorzoo.files.table import Table, create_headerless_table, find_table

if TYPE_CHECKING:
    from factorzoo.files.factorization import factorize
    from factorzoo.files.small_files import TableBody, parse_bodies, read_together, read_uniform_body
    from factorzoo.files.times import parse_times
    from factorzoo.files.value_parsing import (
        filter_stocks,
        parse_dates,
        parse_integers,
        parse_numbers,
        parse_symbols,
    )

__all__ = [
    "ARCHIVE_SUFFIXES",
    "Account",
    "Column",
    "ColumnKind",
    "Files",
    "Source",
    "Table",
    "TableBody",
    "TimeFormat",
    "create_headerless_table",
    "describe_source",
    "expand_sources",
    "factorize",
    "filter_stocks",
    "find_table",
    "normalize_column_name",
    "parse_bodies",
    "parse_date",
    "parse_dates",
    "parse_integers",
    "parse_numbers",
    "parse_symbols",
    "parse_times",
    "read_together",
    "read_uniform_body",
]

_LAZY_MODULES = {
    "TableBody": "small_files",
    "factorize": "factorization",
    "filter_stocks": "value_parsing",
    "parse_bodies": "small_files",
    "parse_dates": "value_parsing",
    "parse_integers": "value_parsing",
    "parse_numbers": "value_parsing",
    "parse_symbols": "value_parsing",
    "parse_times": "times",
    "read_together": "small_files",
    "read_uniform_body": "small_files",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Import a name that requires Polars on its first use."""
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LAZY_MODULES[name]}"), name)
