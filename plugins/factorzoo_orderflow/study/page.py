"""Assemble the study's sections into one page, in the order of the report's first chapter."""

import datetime as dt
from collections.abc import Collection, Sequence

import numpy as np

import factorzoo as fz
from factorzoo.report import Page
from factorzoo.stats import compute_mean
from factorzoo_orderflow.study.cause_section import build_cause_section
from factorzoo_orderflow.study.cross_sectional_section import build_cross_sectional_section
from factorzoo_orderflow.study.intraday import compute_intraday_statistics
from factorzoo_orderflow.study.result import MemoryStudy
from factorzoo_orderflow.study.sample_section import build_sample_section
from factorzoo_orderflow.study.stock_section import build_stock_section
from factorzoo_orderflow.study.stocks import resolve_asset, select_default_assets

_TITLE = "The long memory of order sides (挂单方向长期记忆性)"


def build_memory_study(
    engine: fz.Engine,
    *,
    symbols: Sequence[str],
    requested_dates: Sequence[dt.date],
    grouping_names: Sequence[str],
    group_count: int,
    start: dt.date | None,
    end: dt.date | None,
) -> MemoryStudy:
    """Compute the study from `start` to `end`. An empty sequence selects that option's default."""
    stored_dates = set(engine.orders.get_day_digests())
    _validate_stored_dates(stored_dates, requested_dates)
    lms = engine.run(["lms"], start, end).get_panel("lms", daily=True)
    study_dates = [date for date in lms.dates.tolist() if date in stored_dates]
    _validate_study_dates(study_dates, stored_dates, requested_dates)
    assets = list(dict.fromkeys(resolve_asset(symbol, lms.assets) for symbol in symbols))

    cross_sectional = build_cross_sectional_section(engine, lms, grouping_names, group_count)
    intraday_dates = sorted(set(requested_dates or (study_dates[0], study_dates[-1])))
    with fz.progress("Computing intraday statistics", len(intraday_dates)) as advance_progress:
        days = [compute_intraday_statistics(engine, date, advance_progress) for date in intraday_dates]
    stocks = build_stock_section(engine, lms, requested_dates, assets or select_default_assets(days))
    samples = build_sample_section(days)
    causes = build_cause_section(days)

    blocks = [*stocks.blocks, *cross_sectional.blocks, *samples.blocks, *causes.blocks]
    page = Page(_TITLE, blocks, _format_subtitle(lms, study_dates), engine.simulated)
    return MemoryStudy(page, cross_sectional.tables | stocks.tables | samples.tables | causes.tables)


def _validate_stored_dates(stored_dates: set[dt.date], requested_dates: Sequence[dt.date]) -> None:
    if not stored_dates:
        raise fz.MissingDataError("The study needs orders. Import them with `factorzoo import orders`.")
    missing_dates = set(requested_dates) - stored_dates
    if missing_dates:
        raise fz.MissingDataError(
            f"There are no orders on {min(missing_dates)} (--date). {_describe_date_range(stored_dates)}"
        )


def _validate_study_dates(
    study_dates: Sequence[dt.date], stored_dates: set[dt.date], requested_dates: Sequence[dt.date]
) -> None:
    if not study_dates:
        raise fz.MissingDataError(
            f"There are no orders between --start and --end. {_describe_date_range(stored_dates)}"
        )
    excluded_dates = set(requested_dates) - set(study_dates)
    if excluded_dates:
        raise fz.FactorzooError(f"--date must be between --start and --end, got {min(excluded_dates)}.")


def _describe_date_range(stored_dates: Collection[dt.date]) -> str:
    return f"The stored orders run from {min(stored_dates)} to {max(stored_dates)}."


def _format_subtitle(lms: fz.Panel, dates: Sequence[dt.date]) -> str:
    period = f"{dates[0]} to {dates[-1]}" if len(dates) > 1 else str(dates[0])
    value_count = np.count_nonzero(~np.isnan(lms.values))
    if value_count == 0:
        return f"{period}: no LMS."
    return f"{period}: mean LMS {compute_mean(lms.values):.3f} over {value_count:,} stock-days."
