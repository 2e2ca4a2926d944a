"""A name in the catalogue, resolved to an instance of its method."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from factorzoo.registry.methods import Method
from factorzoo.registry.transforms import TransformStep


@dataclass(frozen=True, eq=False)
class Item[Instance]:
    """A named factor, universe, model, layout or evaluator."""

    name: str
    origin: str
    """The file or package that defines it."""
    method: Method
    instance: Instance
    params: Mapping[str, Any] = field(default_factory=dict)
    about: str = ""
    tags: tuple[str, ...] = ()
    smooth: int = 1
    direction: Literal[1, -1] | None = None
    """Which end is long; None if undeclared."""
    unit: Literal["price"] | None = None
    """``price``: in yuan, so it is divided by the close wherever stocks are compared."""
    transform: tuple[TransformStep, ...] = ()

    @property
    def doc(self) -> str:
        """The entry's ``about``, then its method's docstring."""
        return "\n\n".join(filter(None, [self.about, self.method.doc]))

    @property
    def exposure_names(self) -> list[str]:
        """The factors and bar fields that a factor is neutralized against."""
        return [name for step in self.transform for name in step.exposure_names]

    def get_dependencies(self: Item[Any], factor_names: Container[str]) -> list[str]:
        """Return a factor's input factors, then its exposures that are in `factor_names`."""
        return [
            *self.instance.inputs.factors,
            *(name for name in self.exposure_names if name in factor_names),
        ]

    def describe(self: Item[Any]) -> dict[str, Any]:
        """Return the definition that ``list --json`` and ``show`` print."""
        description: dict[str, Any] = {
            "name": self.name,
            "kind": self.method.kind.removesuffix("s"),
            "method": self.method.name,
            "parameters": self.method.settings(self.params),
            "tags": list(self.tags),
        }
        if self.method.kind == "factors":
            inputs = self.instance.inputs
            names_by_source = {"orders": inputs.orders, "bars": inputs.bars, "factors": inputs.factors}
            description |= {
                "inputs": {source: list(names) for source, names in names_by_source.items() if names},
                "lookback": inputs.lookback,
                "smooth": self.smooth,
                "transform": [step.to_yaml_value() for step in self.transform],
                "direction": self.direction,
                "unit": self.unit,
            }
        return description | {"package": self.method.package, "origin": self.origin, "doc": self.doc}
