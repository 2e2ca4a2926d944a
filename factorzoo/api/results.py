"""Computed factors as users receive them: one long table, a file, or a summary of the last day."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from factorzoo._utils.arrays import Bools, Floats, date_index, union_axes
from factorzoo._utils.atomic import replacing
from factorzoo._utils.errors import FactorzooError, MissingDataError
from factorzoo._utils.formatting import format_count
from factorzoo._utils.option_parsing import Day, parse_day
from factorzoo._utils.parallel import in_blocks
from factorzoo._utils.progress import progress
from factorzoo.engine import Engine
from factorzoo.engine.computation import Computation

log = logging.getLogger("factorzoo")


@dataclass(frozen=True, repr=False)
class UpdateReport:
    """What `Zoo.update_factors` did. Printing it gives the output of ``factorzoo compute``."""

    computed_days: int
    """How many days of orders were new or stale."""
    lines: Sequence[str]

    def __repr__(self) -> str:
        lines = list(self.lines)
        if self.computed_days:
            lines.insert(0, f"Computed {format_count(self.computed_days, 'new or changed day')} of orders.")
        return "\n".join(lines)


def update_factors(
    engine: Engine, names: Sequence[str], start: Day | None, end: Day | None, daily: bool, output: Path | None
) -> UpdateReport:
    """Update the stored values behind `names`. Write all values to `output`, or summarize the last day."""
    if output and output.suffix.lower() not in (".csv", ".parquet"):
        raise FactorzooError(f"`output` must end in .csv or .parquet, got {output}.")
    computation = engine.run(names, start, end)
    computed_days = computation.computed_days
    if output:
        frame = build_long_frame(engine, computation, daily)
        _write_frame(frame, output)
        return UpdateReport(computed_days, [f"Wrote {format_count(len(frame), 'row')} to {output}"])
    if not computation.plan.get_nodes("bars"):  # the summary need not load every stored day
        end_date = parse_day(end)
        last_day = max(day for day in engine.orders.get_day_digests() if end_date is None or day <= end_date)
        computation = engine.run(names, max(last_day, parse_day(start) or last_day), end)
    lines = _describe_latest_values(engine, computation, daily)
    return UpdateReport(computed_days, [*lines, "Add -o FILE.csv or -o FILE.parquet to save the values."])


def build_long_frame(engine: Engine, computation: Computation, daily: bool) -> pd.DataFrame:
    """Return a row for each (date, asset) that has data or a value, and a column per requested factor."""
    names = computation.plan.outputs
    panels = []
    with progress("Computing factors", len(names)) as advance:
        for name in names:
            panels.append(computation.get_panel(name, daily=daily))
            advance(1)
    coverage = computation.get_coverage()
    dates, assets = union_axes(panels + coverage)
    if not len(dates):
        bar_dates = engine.market.dates
        raise MissingDataError(
            f"There are no bars on those dates. They run from {bar_dates[0]} to {bar_dates[-1]}."
        )
    arrays = [panel.reindex(dates, assets) for panel in panels]
    has_row = _mark_cells_with_values([*(panel.reindex(dates, assets) for panel in coverage), *arrays])
    del panels, coverage  # so that each array is freed when its column replaces it
    for index, name in enumerate(names):
        if _is_all_missing(arrays[index]):
            log.warning(
                "%s has no value on these dates. %s", name, _explain_missing_values(engine, name, daily)
            )

    def flatten_arrays(indices: slice) -> None:
        for index in range(indices.start, indices.stop):
            arrays[index] = arrays[index][has_row]

    in_blocks(flatten_arrays, len(arrays), has_row.size)
    row_index = _build_row_index(date_index(dates), pd.Index(list(assets)), has_row)
    return pd.DataFrame(dict(zip(names, arrays, strict=True)), index=row_index, copy=False)


def _build_row_index(dates: pd.DatetimeIndex, assets: pd.Index, has_row: Bools) -> pd.MultiIndex:
    # pandas copies the codes unless they have the narrowest signed type that holds them.
    date_codes, asset_codes = (np.arange(size, dtype=np.min_scalar_type(-size - 1)) for size in has_row.shape)
    levels: Any = [dates, assets]
    codes: Any = [
        np.repeat(date_codes, np.count_nonzero(has_row, axis=1)),
        np.broadcast_to(asset_codes, has_row.shape)[has_row],
    ]
    return pd.MultiIndex(levels, codes, names=["date", "asset"], verify_integrity=False)


def _is_all_missing(values: Floats) -> bool:
    """Test row by row from the end, where a value is usually found at once."""
    return all(np.isnan(row).all() for row in values[::-1])


def _mark_cells_with_values(arrays: Sequence[Floats]) -> Bools:
    is_empty = np.ones(arrays[0].shape, bool)

    def mark_rows(rows: slice) -> None:
        for array in arrays:
            if is_empty[rows].any():
                is_empty[rows] &= np.isnan(array[rows])

    in_blocks(mark_rows, *is_empty.shape)
    return ~is_empty


def _describe_latest_values(engine: Engine, computation: Computation, daily: bool) -> list[str]:
    """Return a line on each factor's last day with values, holding one factor in memory at a time."""
    lines = []
    with progress("Computing factors", len(computation.plan.outputs)) as advance:
        for name in computation.plan.outputs:
            panel = computation.get_panel(name, daily=daily)
            counts = (~np.isnan(panel.values)).sum(axis=1)
            rows = np.flatnonzero(counts)
            if len(rows):
                lines.append(f"{name}: {format_count(counts[rows[-1]], 'stock')} on {panel.dates[rows[-1]]}")
            else:
                lines.append(
                    f"{name}: no value on the last day. {_explain_missing_values(engine, name, daily)}"
                )
            advance(1)
    return lines


def _write_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a result of `build_long_frame`, with the columns ``date``, ``asset`` and one per factor."""
    import polars as pl

    assert isinstance(frame.index, pd.MultiIndex)
    dates, assets = frame.index.levels
    date_codes, asset_codes = frame.index.codes
    table = pl.DataFrame(
        [
            pl.Series("date", dates.to_numpy().astype("datetime64[D]")).gather(date_codes.astype(np.uint32)),
            pl.Series("asset", assets.tolist(), pl.String).gather(asset_codes.astype(np.uint32)),
            *(pl.Series(name, frame[name].to_numpy(), nan_to_null=True) for name in frame.columns),
        ]
    )
    with progress(f"Writing {path}"), replacing(path) as temporary_path:
        if path.suffix.lower() == ".csv":
            # Excel needs the BOM in order to read a Chinese header.
            table.write_csv(temporary_path, include_bom=not "".join(table.columns).isascii())
        else:
            table.write_parquet(temporary_path, compression="lz4", statistics=False)


def _explain_missing_values(engine: Engine, name: str, daily: bool) -> str:
    window = engine.catalogue.get_factor(name).smooth
    if window > 1 and not daily:
        return f"It is a {window}-day mean that needs {(window + 1) // 2} daily values; --daily gives those."
    return f"`factorzoo show {name}` says what it needs."
