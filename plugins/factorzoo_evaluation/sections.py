"""Rendering of the sections that plugins add to a tear sheet."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import factorzoo as fz
from factorzoo.report import Block, Heading, Page, Text
from factorzoo_evaluation.labels import Labels

log = logging.getLogger("factorzoo")

_MIN_HEADING_LEVEL = 2  # level 1 is reserved for the page's navigation


def render_sections(sections: Iterable[fz.Section], view: fz.SectionView) -> list[Block]:
    """Return the blocks of all `sections`. A section that fails is replaced by a warning."""
    blocks: list[Block] = []
    for section in sections:
        try:
            blocks += _render_section(section, view)
        except Exception as error:
            labels = Labels(view.request.lang)
            message = labels.translate("section failed", name=type(section).__name__, error=fz.cause(error))
            log.warning("%s", message)
            blocks.append(Text(message, warning=True))
    return [
        replace(block, level=max(block.level, _MIN_HEADING_LEVEL)) if isinstance(block, Heading) else block
        for block in blocks
    ]


def _render_section(section: fz.Section, view: fz.SectionView) -> list[Block]:
    blocks = list(section.render(view))
    for block in blocks:
        if not isinstance(block, Block):
            raise TypeError(f"`render` must yield blocks of factorzoo.report, got {type(block).__name__}")
    _validate_rendering(blocks)
    return blocks


def _validate_rendering(blocks: list[Block]) -> None:
    """Raise now any error that rendering `blocks` would raise on the real page."""
    Page("", blocks).to_html(script_url="unused.js")  # a URL avoids embedding Plotly
