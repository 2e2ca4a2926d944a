"""Helpers for the import tests of every data kind."""


def read_workspace_files(zoo):
    """Return the bytes of each file in the workspace, except lock files."""
    paths = (path for path in zoo.workspace.root.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in paths}
