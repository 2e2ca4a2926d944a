"""Plugins whose annotations use names that are imported only for type checkers."""

import os

import pytest

import factorzoo as fz
from tests.support import install_plugin, run_factorzoo

PLUGIN = """
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import factorzoo as fz

if TYPE_CHECKING:
    from collections.abc import Iterable
    from decimal import Decimal

    import pandas as pd

Window = Annotated[int, Field(ge=1)]


@fz.bar_factor(lookback=0)
def decorated(bars: fz.Bars, window: Window = 5, scale: Decimal | None = None) -> pd.DataFrame:
    return bars.close


@dataclass(frozen=True)
class Configured:
    window: Window = 5
    scale: list[Decimal] | None = None

    inputs = fz.Inputs()

    def compute(self, bars: fz.Bars) -> pd.DataFrame:
        return bars.close


def add_one(zoo: fz.Zoo, count: int = 1) -> pd.Series[int]:
    return count + 1


def take_frame(zoo: fz.Zoo, frame: pd.DataFrame) -> None:
    pass


@fz.hookimpl
def register_factors() -> Iterable[object]:
    return [decorated, Configured]


@fz.hookimpl
def register_commands() -> dict[str, pd.Series]:
    return {"add-one": add_one, "take-frame": take_frame}
"""


@pytest.fixture(params=["", "from __future__ import annotations\n"], ids=["deferred", "stringified"])
def source(request):
    return request.param + PLUGIN


def test_installed_plugin_with_type_checking_imports_works(source, tmp_path):
    install_plugin(tmp_path, "typed", source)
    options = {
        "env": {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), os.getenv("PYTHONPATH", "")])}
    }
    assert "decorated" in run_factorzoo("list", **options)
    assert "off: " not in run_factorzoo("plugins", **options)
    assert "add-one" in run_factorzoo("--help", **options)
    assert run_factorzoo("add-one", "--count", 2, **options).strip() == "3"
    message = run_factorzoo("take-frame", fails=True, **options)
    assert "The command 'take-frame' of typed has invalid parameters. NameError" in message


@pytest.mark.parametrize("method", ["decorated", "configured"])
def test_only_the_annotation_of_a_set_parameter_is_resolved(source, method, tmp_path):
    (tmp_path / "typed.py").write_text(source)
    zoo = fz.Zoo(tmp_path, plugins=[tmp_path / "typed.py"])

    def show_variant(params):
        (tmp_path / "registry.yaml").write_text(f"factors: {{variant: {{use: {method}, with: {params}}}}}")
        return zoo.show("variant")

    assert show_variant({"window": 3})["parameters"]["window"] == 3
    with pytest.raises(fz.FactorzooError, match=r"with\.window: Input should be greater than or equal to 1"):
        show_variant({"window": 0})
    with pytest.raises(fz.FactorzooError, match=r"entry 'variant'.*'scale' cannot be set from YAML"):
        show_variant({"scale": [1]})


def test_register_accepts_undefined_names_in_annotations(tmp_path):
    zoo = fz.Zoo(tmp_path)

    @zoo.register
    @fz.bar_factor(lookback=0)
    def mine(bars: fz.Bars) -> undefined.DataFrame:  # noqa: F821
        return bars.close

    assert zoo.show("mine")["lookback"] == 0
