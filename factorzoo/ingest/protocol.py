"""What a data kind supplies to the import pipeline.

The package ``factorzoo.ingest.<kind>`` has a module ``importer`` whose ``create_importer`` is an
`ImporterFactory`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import polars as pl

from factorzoo.ingest.batch import Batch
from factorzoo.ingest.layouts import FilePolicy
from factorzoo.ingest.report import ImportReport
from factorzoo.ingest.staging import StagingDirectory
from factorzoo.protocols import ImportOptions
from factorzoo.store.manifest import Manifest
from factorzoo.store.workspace import Workspace

type ImporterFactory = Callable[[ImportContext], Importer[Any]]


@dataclass(frozen=True)
class ImportContext:
    """The state of one import command."""

    workspace: Workspace
    options: ImportOptions
    report: ImportReport
    staging_directory: StagingDirectory


class BatchValidator[Result](Protocol):
    """Validates and collects the rows that readers produce."""

    @property
    def file_policy(self) -> FilePolicy:
        """Which files are ignored, and whether the others are streamed."""
        ...

    def validate_batch(self, batch: Batch, frames: Iterable[pl.DataFrame], /) -> Result:
        """Validate a reader's `frames`, or raise `FactorzooError` to reject the file.

        This runs in worker threads and may be retried on a subset of the batch, so it must change no
        shared state. `FilePolicy.is_streamed` describes the frames.
        """
        ...

    def add_result(self, result: Result, /) -> None:
        """Collect a result of `validate_batch`. Called in the main thread, in a deterministic order."""
        ...


class PendingImport(Protocol):
    """Validated data: a `TableImport` or a `DailyImport`, according to the kind's storage form."""

    def commit(self, workspace: Workspace, manifest: Manifest, report: ImportReport, /) -> None:
        """Store the data that is new, and record it in `manifest`, which is locked."""
        ...


class Importer[Result](BatchValidator[Result], Protocol):
    """One import of one data kind."""

    def finish_validation(self) -> PendingImport | None:
        """Run the checks that span files, and complete the report's files, row counts and coverage.

        Return None if there is nothing to store.
        """
        ...
