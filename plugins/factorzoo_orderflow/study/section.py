"""One section of the study's page."""

import pandas as pd

from factorzoo.report import Block, Figure, Heading, Table, Text
from factorzoo_orderflow.methods import MIN_ORDERS

MIN_ORDERS_REQUIREMENT = f"needs a stock with at least {MIN_ORDERS} orders, on both sides"


class PageSection:
    """The blocks under one heading, and the tables that they draw, by file name."""

    def __init__(self, heading: str) -> None:
        self.blocks: list[Block] = [Heading(heading)]
        self.tables: dict[str, pd.DataFrame] = {}

    def add_text(self, text: str) -> None:
        self.blocks.append(Text(text))

    def add_warning(self, text: str) -> None:
        """Add a message about a figure that cannot be drawn. `MemoryStudy.missing` lists these."""
        self.blocks.append(Text(text, warning=True))

    def add_block_with_table(
        self,
        block: Figure | Table,
        table_name: str,
        table: pd.DataFrame,
        requirement: str = MIN_ORDERS_REQUIREMENT,
    ) -> None:
        """Add `table` and the `block` that draws it. If `table` is all NaN, state `requirement` instead."""
        self.tables[table_name] = table
        if table.notna().to_numpy().any():
            self.blocks.append(block)
        else:
            self.add_warning(f"{block.title} {requirement}.")
