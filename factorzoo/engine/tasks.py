"""The unit of work for order factors, which is the same on a thread and on another machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Floats
from factorzoo._utils.errors import FactorzooError, cause
from factorzoo.protocols import Factor
from factorzoo.protocols.order_batch import OrderBatch
from factorzoo.protocols.order_source import OrderPartition


@dataclass
class TaskResult:
    """The values for some stocks of one day, and the errors of the factors that failed on them."""

    assets: list[str] = field(default_factory=list)
    columns: dict[str, list[Floats]] = field(default_factory=dict)
    """By factor: an array for each partition."""
    failures: dict[str, FactorzooError] = field(default_factory=dict)


def compute_partitions(
    factors: Mapping[str, Factor[Any]], partitions: Sequence[OrderPartition]
) -> TaskResult:
    """Read each partition's declared columns once, and run every factor on them."""
    result = TaskResult(columns={key: [] for key in factors})
    order_columns = {column for factor in factors.values() for column in factor.inputs.orders}
    for partition in partitions:
        batch = partition.read(order_columns)
        result.assets += batch.assets
        for key in list(result.columns):
            try:
                result.columns[key].append(_compute_batch(factors[key], batch))
            except Exception as error:
                del result.columns[key]
                result.failures[key] = _locate_failure(factors[key], batch, error)
    return result


def _compute_batch(factor: Factor[Any], batch: OrderBatch) -> Floats:
    with np.errstate(all="ignore"):
        values = np.array(factor.compute(batch), dtype=np.float64)
    if values.shape != (len(batch),):
        raise ValueError(f"it must return one number per stock, shape {(len(batch),)}; got {values.shape}")
    return values


def _locate_failure(factor: Factor[Any], batch: OrderBatch, error: Exception) -> FactorzooError:
    """Run the stocks one by one, and return an error that names the first on which `factor` fails."""
    location = f"the stocks from {batch.assets[0]} to {batch.assets[-1]}"
    for index, asset in enumerate(batch.assets):
        try:
            _compute_batch(factor, batch.stocks(index, index + 1))
        except Exception as stock_error:
            location, error = asset, stock_error
            break
    failure = FactorzooError(f"failed on {location}, {batch.date}: {cause(error)}")
    failure.__cause__ = error
    return failure
