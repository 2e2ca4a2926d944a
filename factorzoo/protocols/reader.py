"""The Reader protocol, and the optional protocols for parsing several files at once."""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, runtime_checkable

if TYPE_CHECKING:
    import polars as pl

    from factorzoo.files import Account, Source


@dataclass(frozen=True)
class ImportOptions:
    """The options of an import, which supply metadata that the files lack."""

    layout: str | None = None
    date: dt.date | None = None
    asset: str | None = None
    prices: Literal["raw", "proportional", "additive"] | None = None
    universe: str | None = None
    as_published: bool = False
    """Whether to store Shanghai's orders without restoring the missing ones from the trades."""
    encoding: str | None = None
    """``utf-8`` or ``gbk``, for text that is valid in both."""


class Reader(Protocol):
    """Converts one vendor's file to the standard columns and units."""

    @property
    def kind(self) -> Literal["orders", "bars", "members"]:
        """The data kind that the reader produces."""
        ...

    def recognises(self, source: Source, /) -> bool:
        """Return whether `source` is in this layout, using only its name and first lines."""
        ...

    def read(self, source: Source, options: ImportOptions, account: Account, /) -> Iterable[pl.DataFrame]:
        """Return the rows of `source` in one or more frames. Count omitted rows in `account.skipped`."""
        ...


@runtime_checkable
class BatchReader(Protocol):
    """A reader of bars or members that parses several files as one table."""

    def batches(self, sources: Sequence[Source], /) -> Iterable[Sequence[Source]]:
        """Group `sources` into the batches that `read_batch` accepts."""
        ...

    def read_batch(
        self, sources: Sequence[Source], options: ImportOptions, account: Account, /
    ) -> pl.DataFrame:
        """Return the rows of one batch. The column ``file`` holds each row's index into `sources`."""
        ...


@runtime_checkable
class SmallFileReader(Protocol):
    """A reader of orders that parses several small files at once, and returns each file's rows separately."""

    def read_together(
        self, sources: Sequence[Source], options: ImportOptions, /
    ) -> Iterable[tuple[Source, Iterable[pl.DataFrame], Account]]:
        """Yield ``(source, frames, account)`` per parsed file. Never raise: omitted files go to `read`."""
        ...
