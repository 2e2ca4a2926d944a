"""Resolve plugins and registry files to items, and attribute every error to its origin."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, NamedTuple

from factorzoo._utils.errors import FactorzooError, cause, unknown
from factorzoo.protocols import Inputs
from factorzoo.protocols.factor import CompositeFactor
from factorzoo.protocols.order_batch import ORDER_COLUMNS
from factorzoo.registry.blend import WeightedBlend
from factorzoo.registry.entries import KINDS, Entry, parse_entry
from factorzoo.registry.items import Item
from factorzoo.registry.methods import Method
from factorzoo.registry.plugins import Plugin, describe_disabled_plugins
from factorzoo.registry.registry_file import read_entries

_MAX_USE_DEPTH = 50
_CORE_PLUGIN = Plugin(
    "core", "factorzoo", methods=[Method("factors", WeightedBlend, "factorzoo", True, lambda: None)]
)


class PluginError(FactorzooError):
    """An error in the catalogue, and the plugin that caused it. None means the user's own registry."""

    def __init__(self, message: str, plugin: Plugin | None) -> None:
        super().__init__(message)
        self.plugin = plugin


class _Definition(NamedTuple):
    entry: Entry
    origin: str
    plugin: Plugin | None


def get_builtin_registry_path() -> Path:
    """Return the path of ``registry.yaml``: inside an installed package, or at the root of a checkout."""
    package_directory = Path(__file__).parents[1]
    installed_path = package_directory / "registry.yaml"
    return installed_path if installed_path.exists() else package_directory.parent / "registry.yaml"


def describe_cycle(error: CycleError) -> str:
    """Return the cycle as ``a -> b -> a``, where each factor reads the next."""
    return " -> ".join(reversed(error.args[1]))


class CatalogueBuilder:
    """Builds `items` and `commands` once. The first error raises a `PluginError`."""

    def __init__(self, plugins: Sequence[Plugin], reserved_commands: Collection[str]) -> None:
        self.items: dict[str, dict[str, Item[Any]]] = {kind: {} for kind in KINDS}
        self.commands: dict[str, Callable[..., object]] = {}
        self._plugins = plugins
        self._reserved_commands = reserved_commands
        self._has_disabled_builtin = any(plugin.builtin and plugin.error for plugin in plugins)
        self._methods: dict[tuple[str, str], Method] = {}
        self._definitions: dict[tuple[str, str], _Definition] = {}

    def build(self, user_registry: Path | None, trained_factors: Sequence[Item[Any]]) -> None:
        """Add the built-in registry, each plugin's entries, `user_registry` and `trained_factors`."""
        for plugin in [_CORE_PLUGIN, *self._plugins]:
            self._add_methods(plugin)
            self._add_commands(plugin)
        self._add_file(get_builtin_registry_path(), _CORE_PLUGIN)
        for plugin in self._plugins:
            for path in plugin.entry_files:
                self._add_file(path, plugin)
            self._add_implicit_entries(plugin)
        if user_registry and user_registry.is_file():
            self._add_file(user_registry, None)
        for item in trained_factors:
            self._add_trained_factor(item)
        for (kind, name), definition in self._definitions.items():
            if (kind, definition.entry.use) in self._methods or not self._may_be_incomplete(definition):
                self._resolve_entry(kind, name, ())
        for name in self._sort_factors():
            self._inherit_smoothing(name)

    def _may_be_incomplete(self, definition: _Definition) -> bool:
        """Return whether a built-in entry may refer to what a disabled built-in plugin would supply."""
        return self._has_disabled_builtin and definition.plugin is _CORE_PLUGIN

    def _add_methods(self, plugin: Plugin) -> None:
        for method in plugin.methods:
            existing = self._methods.get((method.kind, method.name))
            if existing:
                raise PluginError(
                    f"The name {method.name!r} is defined twice: by {existing.package} "
                    f"and by {plugin.package}.",
                    plugin,
                )
            self._methods[method.kind, method.name] = method

    def _add_commands(self, plugin: Plugin) -> None:
        for name, command in plugin.commands.items():
            if name in self.commands or name.partition(" ")[0] in self._reserved_commands:
                raise PluginError(f"The command {name!r} of {plugin.package} already exists.", plugin)
            self.commands[name] = command

    def _add_file(self, path: Path, plugin: Plugin | None) -> None:
        try:
            entries = list(read_entries(path, is_builtin=plugin is not None and plugin.builtin))
        except (FactorzooError, OSError) as error:
            raise PluginError(str(error), plugin) from error
        for kind, name, entry in entries:
            self._add_definition(kind, name, _Definition(entry, str(path), plugin))

    def _add_implicit_entries(self, plugin: Plugin) -> None:
        """List each method that needs no parameters under its own name, unless its plugin already has."""
        for method in plugin.methods:
            try:
                is_listed = method.is_listed_without_entry
            except Exception as error:
                raise PluginError(
                    f"The signature of {method.name} is invalid: {cause(error)}", plugin
                ) from error
            existing = self._definitions.get((method.kind, method.name))
            has_entry = existing and existing.plugin is plugin and existing.entry.use == method.name
            if is_listed and not has_entry:
                entry = parse_entry(method.kind, {"use": method.name})
                self._add_definition(method.kind, method.name, _Definition(entry, plugin.package, plugin))

    def _add_definition(self, kind: str, name: str, definition: _Definition) -> None:
        existing = self._definitions.get((kind, name))
        if existing:
            can_override = definition.plugin is None and existing.plugin is not None
            if not (can_override and definition.entry.override):
                remedy = "Rename yours, or give it `override: true`." if can_override else "Rename one."
                raise PluginError(
                    f"The name {name!r} is defined twice: in {existing.origin} "
                    f"and in {definition.origin}. {remedy}",
                    definition.plugin,
                )
        self._definitions[kind, name] = definition

    def _add_trained_factor(self, item: Item[Any]) -> None:
        existing = self._definitions.get(("factors", item.name))
        if existing:
            message = f"The factor {item.name!r} is defined twice: in {existing.origin} and {item.origin}."
            raise PluginError(message, existing.plugin)
        self.items["factors"][item.name] = item

    def _build_entry_error(self, kind: str, name: str, problem: object) -> PluginError:
        definition = self._definitions[kind, name]
        return PluginError(f"{definition.origin}, entry {name!r}: {problem}", definition.plugin)

    def _resolve_entry(self, kind: str, name: str, chain: tuple[str, ...]) -> Item[Any]:
        """Return the item of one entry. `chain` holds the entries whose ``use`` led to it."""
        if name in self.items[kind]:
            return self.items[kind][name]
        entry, origin, _ = self._definitions[kind, name]
        base = self._resolve_base(kind, name, chain)
        settings = entry.get_item_settings()
        try:
            if base.instance is None:
                defaults = parse_entry(kind, {"use": entry.use, **base.method.entry_defaults})
                settings = defaults.get_item_settings() | settings
            params = {**base.params, **entry.params}
            instance = base.instance
            if entry.params or instance is None:
                instance = base.method.instantiate(params)
            if hasattr(instance, "unit"):
                settings.setdefault("unit", instance.unit)
            if kind == "factors":
                _validate_inputs(getattr(instance, "inputs", None))
        except Exception as error:
            raise self._build_entry_error(kind, name, error) from error
        item = replace(base, name=name, origin=origin, params=params, instance=instance, **settings)
        self.items[kind][name] = item
        return item

    def _resolve_base(self, kind: str, name: str, chain: tuple[str, ...]) -> Item[Any]:
        """Return an entry's defaults. ``use`` names a method or, failing that, another entry."""
        entry, origin, _ = self._definitions[kind, name]
        if (kind, entry.use) in self._methods:
            return Item(name, origin, self._methods[kind, entry.use], None)
        is_entry = (kind, entry.use) in self._definitions or entry.use in self.items[kind]
        if entry.use == name or not is_entry:
            names = {
                other for other_kind, other in (*self._methods, *self._definitions) if other_kind == kind
            }
            error = unknown("method", entry.use, names - {name}, describe_disabled_plugins(self._plugins))
            raise self._build_entry_error(kind, name, error)
        if entry.use in chain:
            cycle = " -> ".join((*chain, name, entry.use))
            raise self._build_entry_error(kind, name, f"Circular `use` reference: {cycle}.")
        if len(chain) > _MAX_USE_DEPTH:
            raise self._build_entry_error(kind, name, f"A chain of `use` exceeds {_MAX_USE_DEPTH} entries.")
        return replace(self._resolve_entry(kind, entry.use, (*chain, name)), about="", tags=())

    def _sort_factors(self) -> list[str]:
        """Check the dependencies of the factor entries, and return those entries with dependencies first."""
        factors, graph = self.items["factors"], {}
        for (kind, name), definition in self._definitions.items():
            if kind == "factors" and not self._may_be_incomplete(definition):
                graph[name] = factors[name].get_dependencies(factors)
                for dependency in graph[name]:
                    if dependency not in factors:
                        raise self._build_entry_error(kind, name, unknown("factor", dependency, factors))
        try:
            return [name for name in TopologicalSorter(graph).static_order() if name in graph]
        except CycleError as error:
            # Built-in entries have no cycle among themselves, so one of the others is at fault.
            names = [name for name in graph if name in error.args[1]]
            name = max(reversed(names), key=lambda name: self._definitions["factors", name].plugin is None)
            problem = f"It depends on itself: {describe_cycle(error)}."
            raise self._build_entry_error("factors", name, problem) from None

    def _inherit_smoothing(self, name: str) -> None:
        """Give a composite of daily values its components' smoothing window, unless it sets its own."""
        factors = self.items["factors"]
        item = factors[name]
        components = [factors[component] for component in item.instance.inputs.factors]
        if not (
            components and isinstance(item.instance, CompositeFactor) and item.instance.reads_daily_values
        ):
            return
        windows = {component.smooth for component in components}
        has_own_window = (
            "smooth" in self._definitions["factors", name].entry.model_fields_set or item.smooth > 1
        )
        transforms_after_smoothing = any(
            component.transform and component.smooth > 1 for component in components
        )
        if transforms_after_smoothing or (len(windows) > 1 and not has_own_window):
            raise self._build_entry_error(
                "factors",
                name,
                "Its components are smoothed or transformed differently. Set `parts: final` under `with` to "
                "blend their final values, or blend untransformed components and set the blend's `smooth`.",
            )
        if not has_own_window:
            factors[name] = replace(item, smooth=windows.pop())


def _validate_inputs(inputs: object) -> None:
    if not isinstance(inputs, Inputs):
        raise FactorzooError(f"A factor's `inputs` must be an fz.Inputs, got {inputs!r}.")
    for column in inputs.orders:
        if column not in ORDER_COLUMNS:
            raise unknown("order column", column, ORDER_COLUMNS)
    if inputs.orders and (inputs.bars or inputs.factors):
        raise FactorzooError("An order factor reads only orders. Combine it with bars in a bar factor.")
