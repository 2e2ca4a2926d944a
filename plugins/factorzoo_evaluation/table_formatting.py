"""Translated headers and number formats of the tables, for pages and for the terminal."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd
from rich.cells import cell_len

from factorzoo.report import Table
from factorzoo_evaluation.labels import Labels

# A name that ends in ``_d`` stands for that metric at any horizon, such as ``excess_5d``.
_COLUMNS_BY_FORMAT = {
    ".1%": (
        *("annual_return", "volatility", "max_drawdown", "total_return", "long", "benchmark", "alpha"),
        *("active_weight", "long_excess", "long_excess_net", "long_short", "long_short_net"),
        *("top_turnover", "bottom_turnover", "turnover_d"),
    ),
    ".0%": ("monthly_win", "rank_ic_win"),
    ".2%": ("excess_d", "top_excess", "bottom_excess", "long_over_industry", "short_over_industry"),
    ".2f": (
        *("rank_icir", "rank_icir_annual", "icir_annual", "rank_ic_t"),
        *("sharpe", "long_short_net_sharpe", "beta", "autocorrelation"),
    ),
    ".1f": ("turnover", "long_turnover"),
    ",.0f": ("stocks", "days"),
    "+.0f": ("direction",),
}
_FORMAT_BY_COLUMN = {column: spec for spec, columns in _COLUMNS_BY_FORMAT.items() for column in columns}
_DEFAULT_FORMAT = ".3f"
_TRANSLATED_LEVELS = {"portfolio", "version", "period", "stock_days", "input"}  # they contain no user text
_HORIZON_COLUMN_PATTERN = re.compile(r"(?P<metric>.+)_(?P<horizon>\d+)d")


def build_table_block(
    labels: Labels,
    key: str,
    frame: pd.DataFrame,
    values: Mapping[str, object] | None = None,
    *,
    translate_columns: bool = True,
) -> Table:
    """Return `frame` under the title and note of the label `key`, with `values` in their placeholders.

    Pass ``translate_columns=False`` if the columns are user-defined names.
    """
    headers: dict[Any, str] = {level: labels.translate(str(level)) for level in frame.index.names}
    formats = {}
    if translate_columns:
        frame = _translate_reasons(labels, frame)
        headers |= {column: _translate_header(labels, column) for column in frame.columns}
        formats = {column: _get_format_spec(column) for column in frame.columns}
    for level in _TRANSLATED_LEVELS.intersection(frame.index.names):
        index = frame.index
        if isinstance(index, pd.MultiIndex):
            texts = [labels.translate(value) for value in index.levels[index.names.index(level)]]
            frame = frame.set_axis(index.set_levels(texts, level=level))
        else:
            frame = frame.rename(index=labels.translate)
    values = values or {}
    title, note = labels.translate(key, **values), labels.translate_note(key, **values)
    return Table(title, frame, formats, note=note, headers=headers)


def format_text_table(labels: Labels, frame: pd.DataFrame) -> str:
    """Format `frame` without its index for a terminal, where a Chinese character is two cells wide."""
    columns = []
    for name, values in _translate_reasons(labels, frame).items():
        column = str(name)
        cells = [labels.translate_or_default(f"{column} brief", labels.translate(column))]
        if values.dtype.kind == "f":
            spec = "z" + _get_format_spec(column)  # "z" drops the sign of a negative zero
            cells += ["-" if pd.isna(value) else format(value, spec) for value in values]
        else:
            cells += map(str, values)
        columns.append(_pad_cells(cells, align_right=values.dtype.kind in "fi"))
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _pad_cells(cells: list[str], *, align_right: bool) -> list[str]:
    width = max(map(cell_len, cells))
    if align_right:
        return [" " * (width - cell_len(cell)) + cell for cell in cells]
    return [cell + " " * (width - cell_len(cell)) for cell in cells]


def _translate_reasons(labels: Labels, frame: pd.DataFrame) -> pd.DataFrame:
    """Translate the built-in reasons, keep error messages, and drop the column if all of it is empty."""
    if "reason" not in frame:
        return frame
    reasons = [labels.translate_or_default(reason, reason) for reason in frame["reason"].tolist()]
    return frame.assign(reason=reasons) if any(reasons) else frame.drop(columns="reason")


def _translate_header(labels: Labels, column: str) -> str:
    match = _HORIZON_COLUMN_PATTERN.fullmatch(column)
    if not match:
        return labels.translate(column)
    metric = match["metric"]
    key = f"{metric}_d" if f"{metric}_d" in labels else metric
    return f"{labels.translate('n days', n=match['horizon'])}\n{labels.translate(key)}"


def _get_format_spec(column: str) -> str:
    match = _HORIZON_COLUMN_PATTERN.fullmatch(column)
    if not match:
        return _FORMAT_BY_COLUMN.get(column, _DEFAULT_FORMAT)
    metric = match["metric"]
    return _FORMAT_BY_COLUMN.get(f"{metric}_d") or _FORMAT_BY_COLUMN.get(metric, _DEFAULT_FORMAT)
