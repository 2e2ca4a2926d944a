"""The tutorial's plugin. This module imports no heavy library, so that `factorzoo list` stays fast."""

from pathlib import Path

import factorzoo as fz
from factorzoo_tutorial.factors import late_buying, overnight
from factorzoo_tutorial.model import IcWeighted
from factorzoo_tutorial.reader import JsonBars
from factorzoo_tutorial.sheets import IcByBoard, Neutralized
from factorzoo_tutorial.universe import MostTraded


def list_top_stocks(zoo: fz.Zoo, factor: str, count: int = 10) -> str:
    """List the stocks at a factor's long end on its last day."""
    values = zoo.compute(factor)[factor].dropna()
    latest = values.xs(values.index.get_level_values("date").max(), drop_level=False)
    return latest.sort_values(ascending=zoo.show(factor)["direction"] == -1).head(count).to_string()


@fz.hookimpl
def register_factors():
    return [overnight, late_buying]


@fz.hookimpl
def register_universes():
    return [MostTraded]


@fz.hookimpl
def register_readers():
    return [JsonBars()]


@fz.hookimpl
def register_models():
    return [IcWeighted]


@fz.hookimpl
def register_sections():
    return [IcByBoard()]


@fz.hookimpl
def register_evaluators():
    return [Neutralized]


@fz.hookimpl
def register_entries():
    return [Path(__file__).with_name("registry.yaml")]


@fz.hookimpl
def register_commands():
    return {"top": list_top_stocks}
