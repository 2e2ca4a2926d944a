"""The result of evaluating one factor."""

import logging
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import pandas as pd

import factorzoo as fz
from factorzoo.report import Block, Page, Table, Text
from factorzoo_evaluation.alphalens_report import capture_alphalens_blocks
from factorzoo_evaluation.factor_page import FactorPageBuilder
from factorzoo_evaluation.output import PAGE_FILE_NAME, EvaluationResult, assign_file_stems
from factorzoo_evaluation.results import FactorResults
from factorzoo_evaluation.sections import render_sections
from factorzoo_evaluation.tables import build_factor_tables
from factorzoo_evaluation.view import UniverseView

log = logging.getLogger("factorzoo")

_PRINTED_COLUMNS = ("rank_ic", "rank_icir_annual", "rank_ic_t", "long_excess_net", "long_short_net")


class FactorTearSheet(EvaluationResult):
    """One factor's tear sheet. `test_count` is the number of tests behind the q-values in `summary`."""

    def __init__(self, results: FactorResults, summary: pd.DataFrame, test_count: int) -> None:
        super().__init__(results.context, summary)
        self._results, self._test_count = results, test_count

    def view(self, universe: str | None = None) -> UniverseView:
        """Return the values, groups and forward returns in `universe`, by default the first evaluated one."""
        results = self._results
        if universe is None:
            universe = next(iter(results.evaluated_analyses or results.analyses))
        elif universe not in results.analyses:
            raise fz.unknown("universe", universe, results.analyses)
        return UniverseView(results, universe)

    def to_alphalens(self, universe: str | None = None) -> pd.DataFrame:
        """Return Alphalens's ``factor_data`` for `universe`, under this tear sheet's entry and filters."""
        return self.view(universe).to_alphalens()

    def save(self, folder: str | Path, *, alphalens: bool = False) -> Path:
        """Write ``index.html``, ``summary.csv`` and ``tables/`` into `folder`. Return the page path.

        `alphalens` adds Alphalens's own tear sheet, as ``alphalens_<universe>.html``.
        """
        with fz.progress("Drawing the tear sheet"):
            return self.write_files(self.validate_output_directory(folder), alphalens=alphalens)

    def write_files(self, output_directory: Path, *, alphalens: bool, script_url: str | None = None) -> Path:
        """Write the files of `save`. With `script_url`, the page loads Plotly from that relative URL."""
        self.write_tables(output_directory)
        page = self.page
        if alphalens:
            links = {
                universe: self._write_alphalens_page(output_directory, universe).name
                for universe in self._results.evaluated_analyses
            }
            frame = pd.DataFrame({"": links}).rename_axis("universe")
            page = replace(page, blocks=[*page.blocks, Table("Alphalens", frame, links=links, wide=False)])
        return page.write_html(output_directory / PAGE_FILE_NAME, script_url)

    def build_tables(self) -> dict[str, pd.DataFrame]:
        tables = {"summary": self._summary} | build_factor_tables(self._results)
        for universe, blocks in self._section_blocks.items():
            section_tables = {
                f"{block.name}_{universe}": block.frame
                for block in blocks
                if isinstance(block, Table) and block.name
            }
            for name, stem in assign_file_stems(section_tables, reserved_stems=tables).items():
                tables[stem] = section_tables[name]
        return tables

    def build_page(self) -> Page:
        builder = FactorPageBuilder(self._results, self.cached_tables)
        return builder.build_page(self._test_count, self._section_blocks)

    def format_text(self) -> str:
        return self._format_summary(_PRINTED_COLUMNS)

    @cached_property
    def _section_blocks(self) -> dict[str, list[Block]]:
        return {
            universe: render_sections(self._context.sections, self.view(universe))
            for universe in self._results.evaluated_analyses
        }

    def _write_alphalens_page(self, output_directory: Path, universe: str) -> Path:
        title = f"Alphalens: {self.page.title}, {universe}"
        try:
            blocks = capture_alphalens_blocks(self.to_alphalens(universe))
        except Exception as error:  # Alphalens raises many types, for example on too few dates
            log.warning("%s could not be drawn: %s", title, error)
            blocks = [Text(fz.cause(error), warning=True)]
        stem = assign_file_stems(self._results.analyses)[universe]
        page = replace(self.page, title=title, blocks=blocks)
        return page.write_html(output_directory / f"alphalens_{stem}.html")
