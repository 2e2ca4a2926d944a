"""Load each plugin in isolation, so that a broken one cannot stop the others."""

import hashlib
import sys
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

import pluggy

from factorzoo._utils.errors import FactorzooError, cause, unknown
from factorzoo._utils.formatting import format_truncated_list
from factorzoo.protocols import Section, hookspecs
from factorzoo.protocols.decorators import FunctionFactor
from factorzoo.registry.fingerprint import compute_code_fingerprint
from factorzoo.registry.methods import Method

FILE_MODULE_PREFIX = "factorzoo_file_"
"""Starts the name of the module in which a plugin file runs."""

_METHOD_HOOKS = {
    "factors": "register_factors",
    "universes": "register_universes",
    "models": "register_models",
    "layouts": "register_readers",
    "evaluators": "register_evaluators",
}
_HOOK_NAMES = [name for name in vars(hookspecs) if name.startswith("register_")]
_KIND_BY_ATTRIBUTE = {
    "members": "universes",
    "fit": "models",
    "recognises": "layouts",
    "evaluate": "evaluators",
}
_MAX_LISTED_NAMES = 8


@dataclass(frozen=True)
class Plugin:
    """What one plugin contributes, or why it is disabled."""

    name: str
    package: str
    version: str = ""
    error: str | None = None
    methods: list[Method] = field(default_factory=list)
    entry_files: list[Path] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    commands: dict[str, Callable[..., object]] = field(default_factory=dict)

    @property
    def builtin(self) -> bool:
        return self.package == "factorzoo"

    def describe(self) -> dict[str, str]:
        """Return the row that ``factorzoo plugins`` prints."""
        contributions = {
            **{
                kind: [method.name for method in self.methods if method.kind == kind]
                for kind in _METHOD_HOOKS
            },
            "registry files": [path.name for path in self.entry_files],
            "sections": [type(section).__name__ for section in self.sections],
            "commands": list(self.commands),
        }
        return {
            "plugin": self.name,
            "package": self.package,
            "version": self.version,
            "state": f"off: {self.error}" if self.error else "ok",
            "contributes": "; ".join(
                f"{kind}: {format_truncated_list(names, _MAX_LISTED_NAMES)}"
                for kind, names in contributions.items()
                if names
            ),
        }

    def to_disabled(self, error: str) -> Plugin:
        """Return the same plugin with no contributions, and `error` as the reason."""
        return Plugin(self.name, self.package, self.version, error)


def describe_disabled_plugins(plugins: Sequence[Plugin]) -> str:
    """Return a sentence for an "unknown name" error if a disabled plugin may be its cause, else ""."""
    packages = sorted({plugin.package for plugin in plugins if plugin.error})
    return f"A plugin of {', '.join(packages)} is disabled: see `factorzoo plugins`." if packages else ""


@cache
def load_installed_plugins() -> tuple[Plugin, ...]:
    """Load the plugins of the entry-point group ``factorzoo``, built-ins first."""
    plugins = []
    for entry_point in entry_points(group="factorzoo"):
        if entry_point.dist:
            plugin = Plugin(entry_point.name, entry_point.dist.name, entry_point.dist.version)
        else:
            plugin = Plugin(entry_point.name, entry_point.module)
        try:
            _call_hooks(plugin, entry_point.load(), partial(_compute_installed_fingerprint, entry_point))
        except (Exception, SystemExit) as error:
            plugin = plugin.to_disabled(cause(error))
        plugins.append(plugin)
    return tuple(sorted(plugins, key=lambda plugin: (not plugin.builtin, plugin.package, plugin.name)))


def load_file_plugin(path: Path) -> Plugin:
    """Run a Python file that the user named. Without the hook, its decorated functions are its factors."""
    if not path.is_file():
        raise FactorzooError(f"The plugin file {path} does not exist.")
    source = path.read_bytes()
    module = types.ModuleType(f"{FILE_MODULE_PREFIX}{hashlib.sha256(source).hexdigest()[:12]}")
    module.__file__ = str(path.absolute())
    sys.modules[module.__name__] = module
    plugin, namespace = Plugin(path.stem, str(path)), vars(module)
    try:
        # Compiled from the bytes that are hashed: Python's bytecode cache can miss a quick edit.
        exec(compile(source, module.__file__, "exec", dont_inherit=True), namespace)
        if "register_factors" not in namespace:
            factors = dict.fromkeys(
                value
                for value in namespace.values()
                if isinstance(value, FunctionFactor) and value.function.__module__ == module.__name__
            )
            namespace["register_factors"] = hookspecs.hookimpl(lambda: list(factors))
        _call_hooks(plugin, module, partial(compute_code_fingerprint, source=source))
    except Exception as error:
        raise FactorzooError(f"The plugin file {path} failed to load: {cause(error)}") from error
    return plugin


def create_object_plugin(components: Iterable[Any]) -> Plugin:
    """Wrap objects from a notebook. Their code has no fingerprint, so their values are never stored."""
    plugin = Plugin("registered", "zoo.register")
    methods = {}
    for component in components:
        if hasattr(component, "render"):
            plugin.sections.append(component)
            continue
        kinds = (kind for attribute, kind in _KIND_BY_ATTRIBUTE.items() if hasattr(component, attribute))
        method = Method(next(kinds, "factors"), component, plugin.package, False, lambda: None)
        methods[method.kind, method.name] = method  # running a cell again replaces what it registered
    plugin.methods.extend(methods.values())
    return plugin


def _compute_installed_fingerprint(entry_point: EntryPoint) -> str | None:
    distribution = entry_point.dist
    files = (distribution.files or []) if distribution else []
    distribution_modules = {path.parts[0].removesuffix(".py") for path in files}
    fingerprint = compute_code_fingerprint(entry_point.module.partition(".")[0], distribution_modules)
    if fingerprint is None:
        return None
    return f"{distribution.version if distribution else ''}:{fingerprint}"


def _call_hooks(plugin: Plugin, module: object, fingerprint: Callable[[], str | None]) -> None:
    """Call the hooks of `module`, and add their results to `plugin`."""
    manager = pluggy.PluginManager("factorzoo")
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    implemented_hooks = sorted(caller.name for caller in manager.get_hookcallers(module) or ())
    for name in implemented_hooks:
        if name not in _HOOK_NAMES:
            raise unknown("hook", name, _HOOK_NAMES)
    for name in _HOOK_NAMES:
        if hasattr(module, name) and name not in implemented_hooks:
            raise FactorzooError(f"{name} is not marked with @fz.hookimpl.")

    def collect_results(hook_name: str) -> list[Any]:
        return [value for result in getattr(manager.hook, hook_name)() for value in result]

    for kind, hook_name in _METHOD_HOOKS.items():
        for implementation in collect_results(hook_name):
            plugin.methods.append(Method(kind, implementation, plugin.package, plugin.builtin, fingerprint))
    plugin.entry_files.extend(map(Path, collect_results("register_entries")))
    plugin.sections.extend(collect_results("register_sections"))
    for commands in manager.hook.register_commands():
        plugin.commands.update(commands)
