"""Offline HTML pages, and the `Result` class that saves and displays every report.

All text is escaped: a page never interprets a title, a label or a cell as markup.
"""

from factorzoo.report.blocks import Block, Figure, Heading, Image, Row, Table, Text
from factorzoo.report.csv_export import write_csv
from factorzoo.report.page import COLOURS, SIMULATED, Page, read_plotly_script
from factorzoo.report.result import Result

__all__ = [
    "COLOURS",
    "SIMULATED",
    "Block",
    "Figure",
    "Heading",
    "Image",
    "Page",
    "Result",
    "Row",
    "Table",
    "Text",
    "read_plotly_script",
    "write_csv",
]
