"""Expansion of an import's inputs (files, directories, patterns, archives, DataFrames) into sources."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo._utils.encoding import parse_encoding
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.parallel import reject_forked_process
from factorzoo.files.archives import RejectCallback, expand_archive
from factorzoo.files.sources import Source

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

type _Input = str | os.PathLike[str] | pd.DataFrame | pl.DataFrame
type Files = _Input | Iterable[_Input]

# Hidden files, Excel's lock files, and the metadata of macOS and Windows.
_SYSTEM_FILE = re.compile(
    r"(^|/)(__MACOSX|thumbs\.db|desktop\.ini|\.[^./][^/]*|~\$[^/]*)(/|$)", re.IGNORECASE
)


def expand_sources(
    inputs: Files,
    on_error: RejectCallback | None = None,
    advance: Callable[[float], None] | None = None,
    *,
    encoding: str | None = None,
) -> Iterator[Source]:
    """Yield every file in `inputs` once, with archives expanded. A source is readable while it is referenced.

    A missing path or a corrupt archive is passed to ``on_error(name, error)``, or raised if that is None.
    Before each file is yielded, `advance` receives the file's fraction of the total input size.
    `encoding` applies to text without a byte order mark; by default it is UTF-8 if valid, else GBK.
    """
    reject_forked_process()
    codec = parse_encoding(encoding)
    reject = on_error or _raise_error
    sources = list(_find_sources(inputs, reject))
    sizes = [source.size if advance else 0 for source in sources]
    total_size = sum(sizes) or 1
    for source, size in zip(sources, sizes, strict=True):
        for member, fraction in expand_archive(source, reject):
            if advance:
                advance(fraction * size / total_size)
            if not _SYSTEM_FILE.search(member.name.removeprefix(source.name)):
                member.encoding = codec
                yield member


def _raise_error(name: str, error: FactorzooError) -> None:
    raise error


def _find_sources(inputs: Files, reject: RejectCallback) -> Iterator[Source]:
    """Yield a source for each DataFrame and each distinct file on disk."""
    is_single = isinstance(inputs, str | os.PathLike) or hasattr(inputs, "columns")
    items: list[object] = [inputs] if is_single or not isinstance(inputs, Iterable) else list(inputs)
    if not items:
        raise FactorzooError("Nothing to import: the list of files is empty. Check the path or the pattern.")
    visited_paths: set[str] = set()
    for number, item in enumerate(items, 1):
        name = os.fspath(item) if isinstance(item, str | os.PathLike) else "DataFrame"
        try:
            if isinstance(item, str | os.PathLike):
                yield from _find_files(name, visited_paths)
            else:
                from factorzoo.files.dataframes import to_polars

                yield Source(name if len(items) == 1 else f"{name} {number}", to_polars(item))
        except FactorzooError as error:
            reject(name, error)


def _find_files(pattern: str, visited_paths: set[str]) -> Iterator[Source]:
    """Yield the files at the path or glob `pattern` that are not in `visited_paths`, and add them to it."""
    path = Path(pattern).expanduser()
    if not pattern:
        matches = []
    elif path.exists():
        matches = [path]
    else:
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    if not matches:
        raise FactorzooError(f"There is no file or directory at {pattern!r}. Check the path or the pattern.")
    files = [file for match in matches for file in (_walk_directory(match) if match.is_dir() else [match])]
    files = [file for file in files if file is path or not _SYSTEM_FILE.search(file.name)]
    if not files:
        raise FactorzooError(f"{pattern} contains no files. Check the path.")
    for file in files:
        absolute_path = os.path.abspath(file)  # noqa: PTH100 (resolve() is slow)
        if absolute_path not in visited_paths:
            visited_paths.add(absolute_path)
            yield Source(file.as_posix(), file, is_explicit=file is path)


def _walk_directory(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Yield the files under `directory`. Follow symbolic links, but skip cycles and nested workspaces."""
    real_path = directory.resolve()
    if real_path in ancestors or (ancestors and (directory / "workspace.json").exists()):
        return
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        raise FactorzooError(
            f"{directory} cannot be listed: {error.strerror}. Check its permissions."
        ) from None
    for entry in entries:
        if entry.is_file():
            yield directory / entry.name
        elif entry.is_dir() and not _SYSTEM_FILE.search(entry.name):
            yield from _walk_directory(directory / entry.name, ancestors | {real_path})
