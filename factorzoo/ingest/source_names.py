"""Shorten and match the source names in import records, such as ``data/20240102.zip/orders.csv``."""

import re
from pathlib import Path, PurePath

from factorzoo.files import ARCHIVE_SUFFIXES

_ARCHIVE_MEMBER = re.compile(f"({'|'.join(map(re.escape, ARCHIVE_SUFFIXES))})/.*", re.IGNORECASE)
_MAX_RECORDED_SOURCES = 100


def shorten_source_names(names: set[str]) -> list[str]:
    """Replace archive members with their archive, and too many files with their directories."""
    names = {_ARCHIVE_MEMBER.sub(r"\1", name) for name in names}
    while len(names) > _MAX_RECORDED_SOURCES:
        directories = {name.rpartition("/")[0] or name for name in names}
        if directories == names:
            break
        names = directories
    return sorted(names)


class SourceMatcher:
    """Matches source names against a `path` that the user typed."""

    def __init__(self, path: str) -> None:
        self._path = PurePath(path).as_posix()
        self._absolute_path = Path(path).expanduser().absolute().as_posix()

    def is_match(self, source_name: str) -> bool:
        """Return whether the path names this source, its archive or a directory that contains it.

        A file or an archive also matches by the last components of its path; a directory does not.
        """
        is_file = f"/{source_name}".endswith(f"/{self._path}") or self._absolute_path.endswith(
            f"/{source_name}"
        )
        is_archive = self._path.lower().endswith(ARCHIVE_SUFFIXES) and f"/{self._path}/" in f"/{source_name}"
        is_parent = f"{source_name}/".startswith((f"{self._path}/", f"{self._absolute_path}/"))
        return is_file or is_archive or is_parent
