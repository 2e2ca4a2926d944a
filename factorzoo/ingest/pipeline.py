"""The import pipeline that all data kinds share.

1. `reading` finds the files and reads each with the layout that `layouts` selects.
2. The kind's `Importer` validates the rows. An invalid file is rejected, and the others continue.
3. `table_commit` or `daily_commit` stores the new data under the manifest lock, as one import.
4. `report` describes the result. `undo` reverts an import.
"""

from collections.abc import Mapping
from importlib import import_module

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.progress import progress
from factorzoo.files import Files
from factorzoo.ingest.protocol import ImportContext, ImporterFactory
from factorzoo.ingest.reading import read_files
from factorzoo.ingest.report import ImportReport
from factorzoo.ingest.staging import StagingDirectory
from factorzoo.protocols import ImportOptions, Reader
from factorzoo.store.data_files import delete_orphan_files
from factorzoo.store.data_kinds import DATA_KINDS, DataKind
from factorzoo.store.manifest import Manifest
from factorzoo.store.workspace import Workspace


def import_files(
    kind_name: str, workspace: Workspace, readers: Mapping[str, Reader], files: Files, options: ImportOptions
) -> ImportReport:
    """Store the valid `files` as one import of the data kind `kind_name`.

    If any file was rejected, raise `ImportRefusedError` after committing the others.
    """
    create_importer = _load_importer_factory(DATA_KINDS[kind_name])
    report = ImportReport(kind_name)
    with StagingDirectory(workspace) as staging_directory:
        importer = create_importer(ImportContext(workspace, options, report, staging_directory))
        _reject_simulated_workspace(workspace, workspace.read_manifest())
        read_files(importer, readers, files, options, report)
        pending_import = importer.finish_validation()
        if pending_import is not None:
            with progress(f"Storing {kind_name}"), workspace.edit_manifest() as manifest:
                _reject_simulated_workspace(workspace, manifest)
                pending_import.commit(workspace, manifest, report)
            delete_orphan_files(workspace)
    report.require_success()
    return report


def _load_importer_factory(kind: DataKind) -> ImporterFactory:
    """Import the package of `kind` on demand, so that no import loads another kind's kernels."""
    create_importer: ImporterFactory = import_module(f"factorzoo.ingest.{kind.name}.importer").create_importer
    return create_importer


def _reject_simulated_workspace(workspace: Workspace, manifest: Manifest) -> None:
    if manifest.simulated:
        raise FactorzooError(
            f"{workspace.root} contains the demo's simulated market, which must not be mixed with real data. "
            "Import into another directory, with --workspace."
        )
