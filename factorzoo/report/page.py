"""A page of blocks, rendered to one HTML file that needs no network."""

import base64
import html
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo._utils.atomic import replacing
from factorzoo.report.blocks import Block, Table, flatten_blocks, format_label
from factorzoo.report.csv_export import write_csv
from factorzoo.report.figure_json import serialize_figures
from factorzoo.report.table_rows import format_rows

if TYPE_CHECKING:
    from jinja2 import Template

SIMULATED = {
    "en": "Simulated data. These results say nothing about the real market.",
    "zh": "模拟数据。这些结果与真实市场无关。",
}
"""The notice on a page of simulated data, by language."""
COLOURS = ("#1f4e8c", "#c8372d", "#d99a00", "#2a8a6b", "#7a5aa6", "#5d6879", "#58a6d6")
"""The default colours of a figure's traces, in order."""


@dataclass(frozen=True)
class Page:
    """An HTML page. Pass ``simulated=engine.simulated`` to mark results from simulated data."""

    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    simulated: bool = False
    lang: str = "en"

    def to_html(self, script_url: str | None = None) -> str:
        """Render the page. Plotly is embedded, or loaded from the relative `script_url` if there is one."""
        return _load_template().render(
            page=self,
            banner=SIMULATED[self.lang] if self.simulated else "",
            script_url=script_url,
            plotly_script=read_plotly_script() if script_url is None else "",
            figures=serialize_figures(self.blocks),
            colours=COLOURS,
            format_rows=format_rows,
            format_label=format_label,
            to_base64=lambda data: base64.b64encode(data).decode(),
            get_type_name=lambda block: type(block).__name__,
        )

    def write_html(self, path: str | Path, script_url: str | None = None) -> Path:
        """Write the result of `to_html` to `path` atomically, and return `path`."""
        path = Path(path)
        with replacing(path) as temporary_path:
            temporary_path.write_text(self.to_html(script_url), encoding="utf-8")
        return path

    def save(self, path: str | Path, script_url: str | None = None) -> Path:
        """Write the page to `path`, and each named `Table` to a CSV file beside it. Return `path`."""
        path = self.write_html(path, script_url)
        for block in flatten_blocks(self.blocks):
            if isinstance(block, Table) and block.name:
                write_csv(block.frame, path.with_name(f"{block.name}.csv"))
        return path

    def _repr_html_(self) -> str:
        style = "width:100%;height:900px;border:0"
        return f'<iframe style="{style}" srcdoc="{html.escape(self.to_html())}"></iframe>'


@cache
def read_plotly_script() -> str:
    """Return Plotly's JavaScript bundle, for pages that load one shared copy from a `script_url`."""
    return (files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")


@cache
def _load_template() -> Template:
    from jinja2 import Environment  # deferred, to keep it out of start-up

    source = (files("factorzoo.report") / "page.html").read_text(encoding="utf-8")
    return Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True).from_string(source)
