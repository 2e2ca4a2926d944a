"""Select the layout of each source file, or ignore the file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo.files import Source, describe_source, find_table
from factorzoo.files.preview import read_preview
from factorzoo.ingest.report import ImportReport
from factorzoo.protocols import Reader

_NOT_DATA = "not a data file"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xls", ".xlsx", ".parquet", ".pq", ".bin")
_DOCUMENT_NAME = re.compile(
    r"(readme|license|说明)[^/]*$|\.(md5?|sha\d*|pdf|docx?|html?|json|xml|ya?ml|ini|log|png|jpe?g|py|ipynb|url)$",
    re.IGNORECASE,
)
_BEST_BID_COLUMN = re.compile(r"(bid|buy|申?买)_?(price|px|价)?_?(0?1|一)价?")


@dataclass(frozen=True)
class FilePolicy:
    """How the pipeline treats the source files of a data kind."""

    is_streamed: bool
    """If true, files are read as they are found, and a batch is one file in any number of frames; readers
    may be `SmallFileReader`s. If false, all files are found first, and a batch is one frame with the columns
    ``file`` and ``line``; readers may be `BatchReader`s."""
    get_ignore_reason: Callable[[Source, bool], str | None]
    """Takes a source and whether a layout recognises it. Returns why it is ignored, or None to read it."""
    layout_hint: str = ""
    """A sentence for the error about a file that no layout recognises."""


def get_table_ignore_reason(source: Source, is_recognised: bool) -> str | None:
    """Ignore Markdown, and unrecognised files without a table suffix, in a directory or an archive."""
    name = source.name.lower()
    if source.is_explicit or source.frame is not None or name.endswith(_TABLE_SUFFIXES):
        return None
    return None if is_recognised and not name.endswith(".md") else _NOT_DATA


def get_intraday_ignore_reason(source: Source, is_recognised: bool) -> str | None:
    """Ignore unrecognised quote files, and unrecognised documents in a directory or an archive."""
    if is_recognised:
        return None
    if not source.is_explicit and _DOCUMENT_NAME.search(source.filename):
        return _NOT_DATA
    if find_table(source, lambda column_names: any(map(_BEST_BID_COLUMN.fullmatch, column_names))):
        return "quotes (行情), which are not needed"
    return None


TABLE_FILE_POLICY = FilePolicy(is_streamed=False, get_ignore_reason=get_table_ignore_reason)
"""The policy of a data kind whose files fit in memory together."""


class LayoutSelector:
    """Selects among `readers`. If several recognise a file, the last wins: user-defined layouts come last."""

    def __init__(
        self,
        readers: Mapping[str, Reader],
        requested_layout: str | None,
        policy: FilePolicy,
        report: ImportReport,
    ) -> None:
        self._policy = policy
        self._report = report
        if requested_layout is None:
            self._requested_layout = None
            self._candidates = dict(reversed(list(readers.items())))
        else:
            self._requested_layout = _resolve_layout_name(requested_layout, readers, report.kind)
            self._candidates = {self._requested_layout: readers[self._requested_layout]}

    def select_layout(self, source: Source) -> str | None:
        """Return the layout of `source`, or None after reporting it as ignored. Raise if it has none."""
        layout = next((name for name, reader in self._candidates.items() if reader.recognises(source)), None)
        ignore_reason = self._policy.get_ignore_reason(source, layout is not None)
        if ignore_reason:
            self._report.ignore_file(source.name, ignore_reason)
            return None
        layout = layout or self._requested_layout
        if layout is None:
            raise FactorzooError(self._describe_unrecognised_file(source))
        return layout

    def _describe_unrecognised_file(self, source: Source) -> str:
        if not any(any(line.cells) for line in read_preview(source).lines):
            return f"{source.name} cannot be read. {describe_source(source)} Check that the file is complete."
        sentences = [
            f"{source.name} is in no known layout for {self._report.kind}.",
            describe_source(source),
            self._policy.layout_hint,
            "Check the command, select a layout with --layout (see `factorzoo list --kind layouts`), or "
            "describe the layout in the workspace's registry.yaml.",
        ]
        return " ".join(filter(None, sentences))


def _resolve_layout_name(name: str, readers: Mapping[str, Reader], kind_name: str) -> str:
    """Return the key of `readers` that `name` means. The suffix is optional: ``wind`` is ``wind_bars``."""
    for candidate in (name, f"{name}_{kind_name}"):
        if candidate in readers:
            return candidate
    remedy = (
        "`factorzoo list --kind layouts` lists them. Describe a new one in the workspace's registry.yaml."
    )
    raise unknown(f"layout for {kind_name}:", name, readers, remedy)
