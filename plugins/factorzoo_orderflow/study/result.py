"""The result of the memory study."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo.report import Page, Result, Text

if TYPE_CHECKING:
    import pandas as pd


class MemoryStudy(Result):
    """The study's page, and the table that each of its figures draws."""

    def __init__(self, page: Page, tables: Mapping[str, pd.DataFrame]) -> None:
        self._page = page
        self._tables = tables
        self.path: Path | None = None
        """The page that the command wrote, or None if it had no `output`."""

    @property
    def missing(self) -> list[str]:
        """One message per figure that could not be drawn, with the data that it requires."""
        return [block.text for block in self.page.blocks if isinstance(block, Text) and block.warning]

    def build_page(self) -> Page:
        return self._page

    def build_tables(self) -> Mapping[str, pd.DataFrame]:
        return self._tables

    def format_text(self) -> str:
        headline = f"{self.page.subtitle} Simulated data." if self.page.simulated else self.page.subtitle
        lines = [headline, *self.missing]
        if self.path:
            lines.append(f"Open {self.path.absolute()}")
        return "\n".join(lines)
