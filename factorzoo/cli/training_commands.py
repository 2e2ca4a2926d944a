"""``train``."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from typer import Argument, Option

from factorzoo._utils.errors import FactorzooError
from factorzoo.api.zoo import Zoo
from factorzoo.cli.catalogue_commands import Tags


def train_model(
    zoo: Zoo,
    model: Annotated[str, Argument(help="As `factorzoo list --kind models` names them.")],
    name: Annotated[str, Option(help="The new factor. It replaces a model of the same name.")],
    feature: Annotated[list[str] | None, Option(help="A factor to learn from. Repeatable.")] = None,
    tag: Tags = None,
    train_end: Annotated[
        str | None,
        Option(metavar="DATE", help="Fit once, on the data up to this date. Default: walk forward."),
    ] = None,
    universe: Annotated[
        str, Option("--universe", "-u", help="The stocks to learn from. Every stock is scored.")
    ] = "all",
    horizon: Annotated[int | None, Option(help="Trading days. Default: 20; for a classifier, 1.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same model.")] = 0,
    label: Annotated[
        Literal["rank", "return", "up"] | None,
        Option(help="What to predict of the forward return. Default: rank; for a classifier, up."),
    ] = None,
    scale: Annotated[
        Literal["rank", "zscore", "minmax"] | None,
        Option(help="How features are scaled. Default: rank; for a classifier, minmax."),
    ] = None,
    refit: Annotated[int, Option(metavar="MONTHS", help="The time between walk-forward fits.")] = 6,
    param: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="A parameter of the model. Repeatable.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Also write the report and its tables to this directory.")
    ] = None,
) -> str:
    """Fit a model on some factors. Its out-of-sample predictions become a new factor."""
    report = zoo.train(
        model,
        name=name,
        features=feature or (),
        tag=tag or (),
        train_end=train_end,
        universe=universe,
        horizon=horizon,
        seed=seed,
        label=label,
        scale=scale,
        refit=refit,
        params=dict(map(_parse_parameter, param or ())),
    )
    page_path = report.save(output) if output else report.path
    return f"{report}\n\nOpen {page_path.absolute()}\nNext: factorzoo tearsheet {name} -u {universe}"


def _parse_parameter(text: str) -> tuple[str, Any]:
    """Split ``KEY=VALUE``, and parse the value as YAML."""
    key, separator, value = text.partition("=")
    if separator:
        with suppress(yaml.YAMLError):
            return key.strip(), yaml.safe_load(value)
    raise FactorzooError(f"--param must have the form KEY=VALUE, such as rounds=200; got {text!r}.")


COMMANDS: dict[str, Callable[..., object]] = {"train": train_model}
