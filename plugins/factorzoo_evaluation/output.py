"""What a tear sheet and a factor comparison share: the summary, its text form and the file layout."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from factorzoo.report import Result
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.labels import Labels
from factorzoo_evaluation.page_text import describe_missing_universes
from factorzoo_evaluation.table_formatting import format_text_table
from factorzoo_evaluation.tables import FACTOR_TABLE_NAMES

PAGE_FILE_NAME = "index.html"

_BUILT_IN_TABLE_NAMES = (*FACTOR_TABLE_NAMES, "league", "correlation")
_MAX_PRINTED_ROWS = 40
_TRUNCATED_ROW_COUNT = 20
_MAX_FILE_STEM_LENGTH = 60
_WINDOWS_DEVICE_NAMES = (
    *("con", "prn", "aux", "nul"),
    *(f"{port}{number}" for port in ("com", "lpt") for number in range(10)),
)


class EvaluationResult(Result):
    """A report whose summary is computed eagerly, and whose other tables are saved under ``tables/``."""

    def __init__(self, context: EvaluationContext, summary: pd.DataFrame) -> None:
        self._context, self._summary = context, summary

    @property
    def summary(self) -> pd.DataFrame:
        """A row per factor, universe and horizon."""
        return self._summary.copy()

    def get_table_path(self, name: str) -> Path:
        path = super().get_table_path(name)
        return path if name == "summary" else "tables" / path

    def write_tables(self, output_directory: Path) -> None:
        """Write the tables, after deleting any that an earlier evaluation left in `output_directory`."""
        for name in set(_BUILT_IN_TABLE_NAMES) - self.cached_tables.keys():
            (output_directory / self.get_table_path(name)).unlink(missing_ok=True)
        super().write_tables(output_directory)

    def _format_summary(self, metric_columns: Sequence[str]) -> str:
        """Format these columns of the summary for a terminal. A long one keeps its most significant rows."""
        labels, summary = Labels(self._context.request.lang), self._summary
        notes = []
        if self._context.is_simulated:
            notes.append(labels.translate("simulated"))
        notes += describe_missing_universes(self._context, labels)
        if len(summary) > _MAX_PRINTED_ROWS:
            notes.append(labels.translate("truncated rows", shown=_TRUNCATED_ROW_COUNT, rows=len(summary)))
            summary = summary.sort_values("rank_ic_p", kind="stable").head(_TRUNCATED_ROW_COUNT)
        columns = ["factor", "universe", "horizon", *metric_columns, "reason"]
        return "\n".join([format_text_table(labels, summary[columns]), *notes])


def assign_file_stems(names: Iterable[str], reserved_stems: Iterable[str] = ()) -> dict[str, str]:
    """Map each name to a distinct file stem that is valid on any system, including case-insensitive ones."""
    used_stems = {*_WINDOWS_DEVICE_NAMES, *reserved_stems}
    stems = {}
    for name in names:
        base_stem = re.sub(r"[^\w-]+", "_", name)[:_MAX_FILE_STEM_LENGTH] or "_"
        stem, number = base_stem, 1
        while stem.casefold() in used_stems:
            number += 1
            stem = f"{base_stem}_{number}"
        stems[name] = stem
        used_stems.add(stem.casefold())
    return stems
