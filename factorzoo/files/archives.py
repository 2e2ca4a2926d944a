"""Expansion of zip, gz, tar and 7z archives. Member names are labels, and never become paths."""

import gzip
import io
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

from factorzoo._utils.encoding import decode_bytes
from factorzoo._utils.errors import FactorzooError
from factorzoo.files.archive_support import (
    EXTRACTION_REMEDY,
    Archive,
    ExpansionBudget,
    ExpansionLimitError,
    create_password_error,
    extract_member,
    format_member_name,
    open_member_stream,
    translate_errors,
)
from factorzoo.files.sources import COPY_BUFFER_BYTES, ArchiveMember, Source

MAX_NESTING_DEPTH = 4
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_NAME_FLAG = 0x800
_ESTIMATED_GZIP_RATIO = 5

type RejectCallback = Callable[[str, FactorzooError], None]
"""Receives the name of an input that cannot be read, and the error."""


def expand_archive(source: Source, reject: RejectCallback) -> Iterator[tuple[Source, float]]:
    """Yield each file in `source` and its nested archives, with the file's fraction of the total size.

    A source that is not an archive is yielded itself.
    """
    if source.frame is not None or _get_suffix(source) not in (*ARCHIVE_SUFFIXES, ".rar", ".xlsx"):
        yield source, 1.0
        return
    try:
        yield from _expand_nested(source, ExpansionBudget(source), reject, fraction=1.0, depth=0)
    except ExpansionLimitError as error:
        reject(source.name, error)


def _expand_nested(
    source: Source, budget: ExpansionBudget, reject: RejectCallback, fraction: float, depth: int
) -> Iterator[tuple[Source, float]]:
    suffix = _get_suffix(source)
    try:
        if suffix == ".rar":
            raise FactorzooError(f"{source.name}: RAR archives are not supported. {EXTRACTION_REMEDY}")
        if suffix == ".xlsx":
            _charge_workbook(source, budget)
        if suffix not in ARCHIVE_SUFFIXES:
            yield source, fraction
            return
        if depth == MAX_NESTING_DEPTH:
            raise ExpansionLimitError(
                f"{source.name}: archives are nested more than {MAX_NESTING_DEPTH} levels deep. Extract the "
                "outer archives first."
            )
        is_empty = True
        with translate_errors(source.name):
            archive = _OPENERS[suffix](source, budget)
            for member in archive.members:
                is_empty = False
                if "__MACOSX/" not in member.name:
                    member_fraction = fraction * member.size / (archive.expanded_size or 1)
                    yield from _expand_nested(member, budget, reject, member_fraction, depth + 1)
        if is_empty:
            raise FactorzooError(f"{source.name} contains no files. Download it again.")
    except ExpansionLimitError:
        raise
    except FactorzooError as error:
        reject(source.name, error)


def _get_suffix(source: Source) -> str:
    """Return the last extension in lower case with its dot, or an empty string."""
    _, dot, extension = source.filename.rpartition(".")
    return f".{extension.lower()}" if dot else ""


def _to_path_or_stream(source: Source) -> Path | IO[bytes]:
    """Return the content in a form that `zipfile` and `gzip` can open and seek."""
    content = source.content
    assert isinstance(content, Path | bytes)
    return io.BytesIO(content) if isinstance(content, bytes) else content


def _charge_workbook(source: Source, budget: ExpansionBudget) -> None:
    """Charge the expanded size of an xlsx file, which is a zip archive unless it is misnamed text."""
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(_to_path_or_stream(source)) as workbook:
        budget.charge(sum(entry.file_size for entry in workbook.infolist()))


def _open_zip(source: Source, budget: ExpansionBudget) -> Archive:
    archive = zipfile.ZipFile(_to_path_or_stream(source))  # closed when its last member is released
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    expanded_size = sum(entry.file_size for entry in entries)
    budget.charge(expanded_size, len(entries))  # zipfile never reads beyond a declared size
    if any(entry.flag_bits & _ZIP_ENCRYPTED_FLAG for entry in entries):
        raise create_password_error(source.name)

    def open_entry(entry: zipfile.ZipInfo) -> IO[bytes]:
        # The reference to `source` also keeps a nested archive's temporary file alive.
        name = format_member_name(source, _decode_zip_name(entry))
        with translate_errors(name):
            return open_member_stream(name, archive.open(entry).read)

    def create_member(entry: zipfile.ZipInfo) -> Source:
        name = format_member_name(source, _decode_zip_name(entry))
        return ArchiveMember(name, entry.file_size, partial(open_entry, entry))

    return Archive(expanded_size, map(create_member, entries))


def _decode_zip_name(entry: zipfile.ZipInfo) -> str:
    """Return the member's path. Chinese Windows and macOS store it without declaring the encoding."""
    has_unicode_path_field = entry.filename != entry.orig_filename and not entry.filename.isascii()
    if entry.flag_bits & _ZIP_UTF8_NAME_FLAG or has_unicode_path_field:
        return entry.filename
    decoded = decode_bytes(entry.filename.encode("cp437"))  # zipfile's default, which preserves the bytes
    return decoded.text if decoded else entry.filename


def _open_gzip(source: Source, budget: ExpansionBudget) -> Archive:
    """Open a gz file. It does not declare its size, so `budget` is charged as the content is read."""
    charged_bytes = 0

    def open_stream() -> IO[bytes]:
        stream = gzip.open(_to_path_or_stream(source))  # noqa: SIM115 (closed when it is released)

        def read_and_charge(max_bytes: int) -> bytes:
            nonlocal charged_bytes
            data = stream.read(max_bytes)
            new_bytes = stream.tell() - charged_bytes
            if new_bytes > 0:
                charged_bytes += new_bytes
                budget.charge(new_bytes)
            return data

        return open_member_stream(source.name, read_and_charge)

    member_path = source.filename.rpartition(".")[0]
    if _get_suffix(source) == ".tgz":
        member_path += ".tar"
    size = _ESTIMATED_GZIP_RATIO * source.size
    return Archive(
        size, [ArchiveMember(f"{source.name}/{member_path}", size, open_stream, source.is_explicit)]
    )


def _open_tar(source: Source, budget: ExpansionBudget) -> Archive:
    if isinstance(source, ArchiveMember):
        # A tar has no data checksums. That of the enclosing archive is verified at the end of the stream.
        with source.open() as stream:
            while stream.read(COPY_BUFFER_BYTES):
                pass
    return Archive(source.size, _extract_tar_members(source, budget))


def _extract_tar_members(source: Source, budget: ExpansionBudget) -> Iterator[Source]:
    with source.open() as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            member_stream = archive.extractfile(entry) if entry.isfile() else None
            if member_stream is not None:
                # Only a sparse member is larger than the bytes that it occupies in the tar.
                budget.charge(entry.size if entry.issparse() else 0, member_count=1)
                yield extract_member(format_member_name(source, entry.name), entry.size, member_stream.read)


def _open_7z(source: Source, budget: ExpansionBudget) -> Archive:
    from factorzoo.files.seven_zip import open_7z  # py7zr is slow to import

    return open_7z(source, budget)


_OPENERS = {".zip": _open_zip, ".gz": _open_gzip, ".tgz": _open_gzip, ".tar": _open_tar, ".7z": _open_7z}

ARCHIVE_SUFFIXES = tuple(_OPENERS)
"""The file name suffixes, in lower case, of the archives that `expand_sources` opens."""
