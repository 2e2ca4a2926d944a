"""The first lines of a source, from which layouts are recognized. A text file does not load Polars."""

import datetime as dt
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import TYPE_CHECKING, Literal
from weakref import WeakKeyDictionary

from factorzoo._utils.encoding import decode_bytes, describe_encoding
from factorzoo.files.lines import SEPARATORS, Line, create_line, is_data_cell, parse_line, split_cells
from factorzoo.files.sources import Source

if TYPE_CHECKING:
    import polars as pl

_MAX_PREVIEW_LINES = 100
_INITIAL_SAMPLE_BYTES = 512
_MAX_SAMPLE_BYTES = 16 << 20
_MAX_DESCRIPTION_LENGTH = 300
_PARQUET_SIGNATURE = b"PAR1"
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and xls


@dataclass(frozen=True)
class Preview:
    """The first lines of a source, and the format in which it is stored."""

    format: Literal["text", "worksheet", "frame"]
    lines: Sequence[Line] = ()
    line_offsets: Sequence[int] = ()
    """For text, the byte offset of each of the `lines`, followed by the end of the last."""
    file_start: bytes = field(default=b"", repr=False)
    """For text, the bytes up to the last of the `line_offsets`."""
    has_cr_line_endings: bool = False
    is_utf16: bool = False
    """If true, `line_offsets` and `file_start` refer to the file transcoded to UTF-8 with a BOM."""
    worksheet_rows: Sequence[Sequence[str]] = field(default=(), repr=False)
    """For a workbook, all rows of its one worksheet with data."""
    error: str = ""
    """The reason why the source cannot contain a table, if any."""

    @property
    def has_bom(self) -> bool:
        """Whether it is text that starts with a byte order mark."""
        return bool(self.line_offsets) and self.line_offsets[0] > 0


_previews: WeakKeyDictionary[Source, Preview] = WeakKeyDictionary()


def read_preview(source: Source) -> Preview:
    """Return the preview of `source`. It is cached, because every layout requests it."""
    preview = _previews.get(source)
    if preview is None:
        preview = _previews[source] = _create_preview(source)
    return preview


def describe_source(source: Source) -> str:
    """Return a sentence for error messages that gives the columns of `source`, or why it has none."""
    preview = read_preview(source)
    lines = [line for line in preview.lines if any(line.cells)]
    if not lines:
        return preview.error or "It is empty."
    candidates = [line for line in lines if not line.is_data] or lines[:1]
    widest = max(candidates, key=lambda line: len(line.cells))
    cells = ", ".join(filter(None, widest.cells))[:_MAX_DESCRIPTION_LENGTH]
    return f"Its first row is: {cells}." if widest.is_data else f"Its columns are: {cells}."


def scan_frame(source: Source) -> pl.LazyFrame:
    """Return a lazy frame on a source that is a DataFrame or a Parquet file."""
    import polars as pl

    content = source.content
    if isinstance(content, pl.DataFrame):
        return content.lazy()
    return pl.scan_parquet(content, glob=False, hive_partitioning=False)


def _create_preview(source: Source) -> Preview:
    if source.frame is not None:
        return Preview("frame", [create_line(source.frame.columns)])
    sample_size = _INITIAL_SAMPLE_BYTES
    sample = source.read(sample_size)
    if sample.startswith(_PARQUET_SIGNATURE):
        return _create_parquet_preview(source)
    if sample.startswith(_WORKBOOK_SIGNATURES):
        return _create_workbook_preview(source.read())
    while True:
        is_whole_file = len(sample) < sample_size
        if not is_whole_file:
            sample = _trim_to_character_boundary(sample)
        preview = _create_text_preview(
            sample, source.encoding, is_final=is_whole_file or sample_size >= _MAX_SAMPLE_BYTES
        )
        if preview is not None:
            return preview
        sample_size *= 8
        sample = source.read(sample_size)


def _trim_to_character_boundary(sample: bytes) -> bytes:
    """Remove the end of `sample`, which may be an incomplete character in any supported encoding.

    UTF-16 requires an even length. In UTF-8 and GBK, no byte below "0" belongs to a multibyte character.
    """
    lengths = range(len(sample) // 2 * 2, 0, -2)
    return sample[: next((length for length in lengths if sample[length - 1] < ord("0")), 0)]


def _create_text_preview(sample: bytes, requested_encoding: str | None, is_final: bool) -> Preview | None:
    """Preview the text that starts with `sample`. Return None if more is required and not `is_final`."""
    decoded = decode_bytes(sample, requested_encoding)
    if decoded is None:
        return _create_binary_preview(requested_encoding)
    text, encoding = decoded
    is_utf16 = encoding.startswith("utf-16")
    if is_utf16:
        sample, encoding = text.encode("utf-8-sig"), "utf-8"

    lines: list[Line] = []
    line_sizes = []
    line_text = ""
    for line_text in io.StringIO(text, newline=""):  # splits at CR and LF only, and retains them
        if not is_final and not line_text.endswith(("\r", "\n")):
            return None
        if _is_binary(line_text):
            return _create_binary_preview(requested_encoding)
        line_sizes.append(len(line_text.encode(encoding)))
        first_row = _parse_row_below_header(lines[-1], line_text) if lines else None
        lines.append(first_row or parse_line(line_text.rstrip("\r\n")))
        if first_row or _has_enough_lines(lines):
            break
    else:
        if not is_final:
            return None

    bom_size = len(sample) - len(text.encode()) if encoding == "utf-8" else 0
    line_offsets = list(accumulate(line_sizes, initial=bom_size))
    has_cr_line_endings = line_text.endswith("\r")
    if has_cr_line_endings and line_offsets[-1] == len(sample) and not is_final:
        return None  # the sample may end between CR and LF
    return Preview("text", lines, line_offsets, sample[: line_offsets[-1]], has_cr_line_endings, is_utf16)


def _is_binary(text: str) -> bool:
    return "\0" in text.rstrip("\r\n").strip("\0") and not any(separator in text for separator in SEPARATORS)


def _has_enough_lines(lines: Sequence[Line]) -> bool:
    """Return whether `lines` includes two rows of data, or has reached the maximum length."""
    # A title may contain pairs such as "Rows, 120", so a line of one or two cells counts as a quarter.
    row_count = sum(1 if line.nonempty_cell_count > 2 else 0.25 for line in lines if line.is_data)
    return row_count >= 2 or len(lines) == _MAX_PREVIEW_LINES


def _parse_row_below_header(header: Line, text: str) -> Line | None:
    """Return `text` as a line if it is clearly the first row below `header`, as in most files."""
    if header.data_cell_count or header.nonempty_cell_count < 3 or header.separator == " " or '"' in text:
        return None
    text = text.rstrip("\r\n")
    separator = header.separator if header.separator in text else ","
    cells = split_cells(text, separator)
    if abs(len(cells) - header.nonempty_cell_count) > 1 or not any(map(is_data_cell, cells[:3])):
        return None
    nonempty_cell_count = len(cells) - cells.count("")
    return Line(text, separator, cells, frozenset(), nonempty_cell_count, nonempty_cell_count)


def _create_binary_preview(encoding: str | None) -> Preview:
    return Preview("text", error=f"It is not a workbook, Parquet, or text in {describe_encoding(encoding)}.")


def _create_parquet_preview(source: Source) -> Preview:
    import polars as pl

    try:
        return Preview("frame", [create_line(scan_frame(source).collect_schema().names())])
    except pl.exceptions.PolarsError, OSError:
        return Preview("frame", error="It is a Parquet file that is truncated or corrupt. Copy it again.")


def _create_workbook_preview(data: bytes) -> Preview:
    from python_calamine import CalamineError, CalamineWorkbook

    worksheets = {}
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in workbook.sheet_names:
            worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
            rows = worksheet.to_python(skip_empty_area=False, preserve_errors=True)
            worksheets[name] = [[_format_cell(cell) for cell in row] for row in rows]
    except CalamineError:
        return Preview("worksheet", error="It is not a readable workbook. Save it again as xlsx.")
    if not worksheets:
        return Preview("worksheet")
    lines = {name: list(map(create_line, rows[:_MAX_PREVIEW_LINES])) for name, rows in worksheets.items()}
    names_with_data = [name for name in worksheets if any(line.is_data for line in lines[name])]
    if len(names_with_data) > 1:
        names = ", ".join(names_with_data)
        return Preview(
            "worksheet", error=f"It has several worksheets of data ({names}). Save each as a separate file."
        )
    name = names_with_data[0] if names_with_data else workbook.sheet_names[0]
    return Preview("worksheet", lines[name], worksheet_rows=worksheets[name])


def _format_cell(cell: object) -> str:
    """Convert a worksheet cell to text. Every spreadsheet error becomes ``#N/A``."""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, dt.date | dt.time):
        return cell.isoformat()
    if isinstance(cell, str | int | float | dt.timedelta):
        return str(cell).strip()
    return "#N/A"
