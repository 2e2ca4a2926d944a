"""Plugins and registry files in, a validated catalogue out."""

from factorzoo.registry.catalogue import Catalogue
from factorzoo.registry.items import Item
from factorzoo.registry.plugins import Plugin, create_object_plugin, load_file_plugin, load_installed_plugins

__all__ = [
    "Catalogue",
    "Item",
    "Plugin",
    "create_object_plugin",
    "load_file_plugin",
    "load_installed_plugins",
]
