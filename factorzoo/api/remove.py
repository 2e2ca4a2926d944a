"""Undo an import, or delete a trained model."""

from factorzoo.ingest.undo import find_matching_imports, remove_import
from factorzoo.store.models import delete_model
from factorzoo.store.workspace import Workspace


def remove_target(workspace: Workspace, target: int | str) -> str:
    """Remove an import (by number or source path) or else the model `target`. Return a message."""
    workspace.require_exists()
    name = str(target).strip()
    if not find_matching_imports(workspace.read_manifest().imports, name) and delete_model(workspace, name):
        return f"Deleted the model {name}."
    return remove_import(workspace, name)
