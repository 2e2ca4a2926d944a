"""A hash of a plugin's code, so that no stale value is served after an edit."""

import ast
import hashlib
import importlib.util
import sys
import time
from collections.abc import Collection
from functools import lru_cache
from pathlib import Path

_PROCESS_START_TIME = time.time()
_LIBRARY_DIRECTORIES = {"site-packages", "dist-packages"}


def compute_code_fingerprint(
    module: str = "", distribution_modules: Collection[str] = (), *, source: bytes | None = None
) -> str | None:
    """Hash the top-level `module`, and the user-defined modules that it imports.

    Installed libraries are not followed, except the `distribution_modules` installed with it. Pass `source`,
    the text of a file that was just run, instead of a `module` on the path. Return None if a file changed
    after this process started: the code in memory may then be the old code.
    """
    digest = hashlib.sha256(source or b"")
    visited = {"factorzoo"}
    pending = [module] if source is None else list(_find_imported_modules(source))
    while pending:
        name = pending.pop()
        if name in visited or name in sys.stdlib_module_names:
            continue
        visited.add(name)
        for path in _find_module_files(
            name, include_libraries=name == module or name in distribution_modules
        ):
            if path.stat().st_mtime > _PROCESS_START_TIME:
                return None
            content = path.read_bytes()
            digest.update(f"{path.name}:{len(content)}:".encode() + content)
            if path.suffix == ".py":
                pending += _find_imported_modules(content)
    return digest.hexdigest()


def _find_module_files(name: str, *, include_libraries: bool) -> list[Path]:
    spec = None if name == "__main__" else importlib.util.find_spec(name)
    if spec is None:
        return []
    roots = [Path(location) for location in spec.submodule_search_locations or filter(None, [spec.origin])]
    if not include_libraries:
        roots = [root for root in roots if _LIBRARY_DIRECTORIES.isdisjoint(root.parts)]
    paths = [path for root in roots for path in (root.rglob("*") if root.is_dir() else [root])]
    return sorted(path for path in paths if path.is_file() and "__pycache__" not in path.parts)


@lru_cache(maxsize=1024)
def _find_imported_modules(source: bytes) -> tuple[str, ...]:
    """Return the top-level modules that `source` imports, including inside its functions."""
    try:
        pending: list[ast.AST] = [ast.parse(source)]
    except SyntaxError:  # a template or a sample, which nothing can import
        return ()
    modules = []
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            modules.append(node.module)
        pending += (child for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return tuple(module.partition(".")[0] for module in modules)
