"""``list``, ``show`` and ``plugins``. None of them needs a workspace, or loads pandas."""

import json
from collections.abc import Callable, Sequence
from typing import Annotated

import typer
import yaml

from factorzoo.api.zoo import Zoo

Tags = Annotated[list[str] | None, typer.Option("--tag", help="Every factor with this tag. Repeatable.")]


def list_items(
    zoo: Zoo,
    tag: Tags = None,
    kind: Annotated[str, typer.Option(help="factors, universes, models or layouts.")] = "factors",
    as_json: Annotated[bool, typer.Option("--json", help="Print whole definitions as JSON.")] = False,
) -> str:
    """List the catalogue."""
    items = zoo.catalogue.listed(kind, tag or ())
    if as_json:
        return json.dumps([item.describe() for item in items], indent=1, default=str)
    return _format_columns([(item.name, ",".join(item.tags), item.doc.partition("\n")[0]) for item in items])


def show_item(zoo: Zoo, name: Annotated[str, typer.Argument(help="A name in the catalogue.")]) -> str:
    """Show the definition of a factor, universe, model or layout."""
    definition = json.loads(json.dumps(zoo.show(name), default=str))  # only types that YAML can write
    doc = definition.pop("doc")
    settings = {key: value for key, value in definition.items() if value not in (None, [], {})}
    return f"{yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)}\n{doc}"


def list_plugins(zoo: Zoo) -> str:
    """Show each plugin's version, state and contributions."""
    rows = [plugin.describe() for plugin in zoo.catalogue.plugins]
    return _format_columns(
        [
            (row["plugin"], row["package"], row["version"], f"{row['state']}  {row['contributes']}")
            for row in rows
        ]
    )


def _format_columns(rows: Sequence[Sequence[str]]) -> str:
    """Align the cells in columns. A Chinese character is two cells wide."""
    from rich.cells import cell_len, set_cell_size

    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(set_cell_size, row, widths, strict=True)).rstrip() for row in rows)


COMMANDS: dict[str, Callable[..., object]] = {"list": list_items, "show": show_item, "plugins": list_plugins}
