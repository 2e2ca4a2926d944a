"""The paper's three input sets, min-max scaled on the training period alone."""

import numpy as np

import factorzoo as fz
from factorzoo.training import Features, Scaler
from factorzoo_models.trend.sample import Sample

BASIC = "basic"
WITH_INDICATORS = "basic + indicators"
WITH_RULES = "basic + rules"
INDICATORS = ("ma", "k", "d", "wr", "macd", "rsi", "cci")
_PRICE_FIELDS = ("open", "high", "low", "close")
_INDICATORS_WITH_PAPER_VARIANT = ("k", "d", "macd", "rsi")


def get_activity_fields(sample: Sample) -> list[str]:
    """Return volume, then amount and turnover if the bars have them. The paper does not name the last two."""
    return ["volume", *(name for name in ("amount", "turnover") if name in sample.engine.market.fields)]


def build_paper_features(sample: Sample, input_set: str, paper_table: bool = False) -> Features:
    """Return `input_set`, with basic inputs scaled to [0, 1] and indicators to [-1, 1]. Rules are +1 or -1.

    Each stock is scaled separately, since the level of an adjusted price is arbitrary, and its four prices
    share one scale. During a suspension the activity fields are 0, and the other inputs are filled forward.
    """
    columns = {name: fz.fill_forward(sample.get_field(name)) for name in _PRICE_FIELDS}
    columns |= {name: np.nan_to_num(sample.get_field(name)) for name in get_activity_fields(sample)}
    basic_count = len(columns)
    if input_set != BASIC:
        names = [_get_factor_name(indicator, input_set, paper_table) for indicator in INDICATORS]
        columns |= {name: fz.fill_forward(values) for name, values in sample.compute_factors(names).items()}
    values = np.stack(list(columns.values()), axis=2).astype(np.float32)

    training_values = values[sample.training_period]
    minimum, maximum = np.fmin.reduce(training_values), np.fmax.reduce(training_values)
    prices = slice(len(_PRICE_FIELDS))
    minimum[:, prices] = minimum[:, prices].min(axis=1, keepdims=True)
    maximum[:, prices] = maximum[:, prices].max(axis=1, keepdims=True)
    if input_set == WITH_RULES:
        minimum[:, basic_count:] = -1
        maximum[:, basic_count:] = 1
    lower_bounds = np.where(np.arange(len(columns)) < basic_count, 0, -1).astype(np.float32)
    scaler = Scaler.from_range(minimum, maximum, lower_bounds)
    return Features(scaler.apply(values), tuple(columns), (0,) * len(columns))


def _get_factor_name(indicator: str, input_set: str, paper_table: bool) -> str:
    name = indicator
    if paper_table and indicator in _INDICATORS_WITH_PAPER_VARIANT:
        name += "_paper"
    if input_set == WITH_RULES:
        name += "_rule"
    return name
