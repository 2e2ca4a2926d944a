"""Every name that a command can be given, validated."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo._utils.option_parsing import Names, listed
from factorzoo.protocols import Evaluator, Factor, Model, Reader, Section
from factorzoo.registry.builder import CatalogueBuilder, PluginError
from factorzoo.registry.entries import KINDS
from factorzoo.registry.items import Item
from factorzoo.registry.plugins import Plugin, describe_disabled_plugins

log = logging.getLogger("factorzoo")


class Catalogue:
    """The built-in registry, then each plugin's entries, then the user's.

    An error in one of the `installed_plugins` disables that plugin. An error in `user_plugins` or in
    `user_registry` is raised. No plugin may add a command that starts with one of `reserved_commands`.
    """

    def __init__(
        self,
        installed_plugins: Sequence[Plugin],
        user_plugins: Sequence[Plugin] = (),
        user_registry: Path | None = None,
        trained_factors: Sequence[Item[Any]] = (),
        reserved_commands: Collection[str] = (),
    ) -> None:
        self.plugins = [*installed_plugins, *user_plugins]
        while True:
            builder = CatalogueBuilder(self.plugins, reserved_commands)
            try:
                builder.build(user_registry, trained_factors)
                break
            except PluginError as error:
                if not any(error.plugin is plugin for plugin in installed_plugins):
                    raise FactorzooError(str(error)) from error.__cause__
                self.plugins = [
                    plugin.to_disabled(str(error)) if plugin is error.plugin else plugin
                    for plugin in self.plugins
                ]
        self.items = builder.items
        self.commands = builder.commands
        for plugin in self.plugins:
            if plugin.error:
                log.warning("The plugin %r of %s is disabled: %s", plugin.name, plugin.package, plugin.error)

    @property
    def sections(self) -> list[Section]:
        return [section for plugin in self.plugins for section in plugin.sections]

    def get_item(self, kind: str, name: str) -> Item[Any]:
        """Return the item `name` of the section `kind`. For an unknown name, suggest the closest."""
        if name not in self.items[kind]:
            remedy = self._build_remedy(f"`factorzoo list --kind {kind}` shows them all.")
            raise unknown(kind.removesuffix("s"), name, self.items[kind], remedy)
        return self.items[kind][name]

    def find_item(self, name: str) -> Item[Any]:
        """Return the first item of any kind that has this `name`."""
        for kind in KINDS:
            if name in self.items[kind]:
                return self.items[kind][name]
        names = {name for items in self.items.values() for name in items}
        raise unknown("name", name, names, self._build_remedy("`factorzoo list` shows the factors."))

    def get_factor(self, name: str) -> Item[Factor[Any]]:
        return self.get_item("factors", name)

    def get_model(self, name: str) -> Item[Model]:
        return self.get_item("models", name)

    def evaluator(self, name: str = "standard") -> Evaluator:
        evaluator: Evaluator = self.get_item("evaluators", name).instance
        return evaluator

    def get_readers(self, kind: str) -> dict[str, Reader]:
        """Return the layouts of one data `kind`, such as ``bars``, by name. The user's come last."""
        return {
            name: item.instance for name, item in self.items["layouts"].items() if item.instance.kind == kind
        }

    def select(self, names: Names = (), tags: Names = (), *, required: bool = True) -> list[str]:
        """Return the factors in `names`, then those with any of `tags`, each once."""
        selected = [self.get_factor(name).name for name in listed(names)]
        factors = self.items["factors"].values()
        for tag in listed(tags):
            tagged = [item.name for item in factors if tag in item.tags]
            if not tagged:
                raise unknown("tag", tag, {tag for item in factors for tag in item.tags})
            selected += tagged
        if required and not selected:
            raise FactorzooError("Name at least one factor, or a tag. `factorzoo list` shows them.")
        return list(dict.fromkeys(selected))

    def listed(self, kind: str, tags: Names = ()) -> list[Item[Any]]:
        """Return the items of one `kind` or, given `tags`, the factors with any of them."""
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        tagged = self.select((), tags, required=False)
        return [self.get_factor(name) for name in tagged] or list(self.items[kind].values())

    def get_dependencies(self, name: str) -> list[str]:
        """Return the factors that `name` reads directly: its inputs, and those it is neutralized against."""
        return self.get_factor(name).get_dependencies(self.items["factors"])

    def get_transitive_dependencies(self, name: str) -> list[str]:
        """Return `name`, then every factor that it reads directly or indirectly, in breadth-first order."""
        queue, visited = [name], {name}
        for reader in queue:
            for dependency in self.get_dependencies(reader):
                if dependency not in visited:
                    visited.add(dependency)
                    queue.append(dependency)
        return queue

    def _build_remedy(self, sentence: str) -> str:
        return f"{sentence} {describe_disabled_plugins(self.plugins)}".rstrip()
