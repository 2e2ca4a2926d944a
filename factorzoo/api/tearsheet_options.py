"""Convert a tear sheet's options from the forms that users type to those that evaluators receive."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.option_parsing import Names, listed
from factorzoo.registry import Catalogue

if TYPE_CHECKING:
    import pandas as pd

type FactorInput = str | os.PathLike[str] | pd.Series[float] | pd.DataFrame
"""A registry name, a file of factor values, or the values themselves."""


def resolve_factor_inputs(
    catalogue: Catalogue, factors: FactorInput | Sequence[FactorInput], tags: Names = ()
) -> list[str | Path | pd.Series[float] | pd.DataFrame]:
    """Return `factors`, then the factors with any of `tags`. A name is returned once, and a file as a `Path`.

    A string is a name if the catalogue has it, or if it does not look like a path.
    """
    inputs = factors if isinstance(factors, list | tuple) else [factors]
    resolved: list[str | Path | pd.Series[float] | pd.DataFrame] = []
    names: set[str] = set()
    for factor in [*inputs, *catalogue.select((), tags, required=not inputs)]:
        if isinstance(factor, str) and (factor in catalogue.items["factors"] or not _is_path(factor)):
            if factor not in names:
                names.add(factor)
                resolved.append(catalogue.get_factor(factor).name)
        elif isinstance(factor, str | os.PathLike):
            resolved.append(Path(factor))
        else:
            resolved.append(factor)
    if not resolved:
        raise FactorzooError("Name a factor, a factor file or a tag.")
    return resolved


def to_unique_tuple[Value](option: Value | Iterable[Value] | None) -> tuple[Value, ...]:
    """Return a repeatable option's values, each once."""
    return tuple(dict.fromkeys(listed(option)))


def _is_path(text: str) -> bool:
    path = Path(text)
    return path.is_file() or bool(path.suffix) or len(path.parts) > 1
