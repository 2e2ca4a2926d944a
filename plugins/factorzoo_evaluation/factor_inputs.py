"""The factors to evaluate, from the registry or from a user's table."""

import datetime as dt
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import factorzoo as fz
from factorzoo_evaluation.alignment import TableAlignment
from factorzoo_evaluation.user_tables import UserFactorTable

_DEFINITION_KEYS = ("method", "parameters", "smooth", "transform")


@dataclass(frozen=True, eq=False)
class FactorInput:
    """A factor whose values are loaded on demand, so that a comparison never has all of them in memory."""

    name: str
    load_values: Callable[[], fz.Floats]
    """Returns the values on the market's axes, shape (date, asset)."""
    direction: int | None = None
    description: str = ""
    definition: dict[str, Any] = field(default_factory=dict)
    train_end: dt.date | None = None
    count_rows: Callable[[], dict[str, int]] | None = None
    """For a user's table: returns the number of rows that were matched, or dropped for each reason."""

    def resolve_direction(self, request: fz.SheetRequest) -> int:
        """Return the factor's declared direction, or else the requested one, or else 1."""
        return self.direction or request.direction or 1


def create_registry_inputs(engine: fz.Engine, names: Sequence[str]) -> dict[str, FactorInput]:
    """Return an input for each of `names`. They share one computation, so load them in this order."""
    computation = engine.run(names)
    factors = {}
    for name in names:
        item = engine.catalogue.get_factor(name)
        metadata = item.describe()
        factors[name] = FactorInput(
            name,
            load_values=partial(computation.array, name, comparable=True),
            direction=item.direction,
            description=item.doc,
            definition={key: metadata.get(key) for key in _DEFINITION_KEYS},
            train_end=fz.parse_day(item.params.get("train_end")),
        )
    return factors


def create_table_inputs(table: UserFactorTable, trading: fz.Trading) -> list[FactorInput]:
    """Return an input for each value column of `table`."""
    alignment = TableAlignment(table, trading.market, trading.lag)
    return [
        FactorInput(
            name,
            load_values=partial(alignment.align_values, values),
            definition={"origin": table.source_name},
            count_rows=partial(alignment.count_rows, values),
        )
        for name, values in table.columns
    ]


def deduplicate_names(factors: Iterable[FactorInput]) -> list[FactorInput]:
    """Return `factors` with `` (2)``, `` (3)`` and so on appended to repeated names."""
    factors_by_name: dict[str, FactorInput] = {}
    for factor in factors:
        name, number = factor.name, 1
        while name in factors_by_name:
            number += 1
            name = f"{factor.name} ({number})"
        factors_by_name[name] = replace(factor, name=name)
    return list(factors_by_name.values())
