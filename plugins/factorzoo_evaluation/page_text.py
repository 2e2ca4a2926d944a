"""The subtitle, warnings and conventions that the factor page and the comparison page share."""

from collections.abc import Iterator
from dataclasses import fields
from importlib.metadata import version

import pandas as pd

import factorzoo as fz
from factorzoo.report import Block, Heading, Text
from factorzoo_evaluation.context import EvaluationContext
from factorzoo_evaluation.labels import Labels

_MAX_FRACTION_WITHOUT_BARS = 0.05
_DATE_OPTIONS = ("start", "end", "split")
_KEYWORDS_BY_FIELD = {"universes": "universe", "horizons": "horizon"}


def format_subtitle(context: EvaluationContext, labels: Labels, rows: slice) -> str:
    """Return the date range of `rows` and the main options, as one line."""
    dates, request = context.market.dates[rows], context.request
    items = [
        labels.translate("dates", first=dates[0], last=dates[-1]),
        labels.translate("n groups", n=request.groups),
    ]
    if isinstance(request.rebalance, str):
        items.append(labels.translate(request.rebalance))
    else:
        items.append(labels.translate("every n days", n=request.rebalance))
    if request.neutralize:
        exposures = labels.format_exposures(request.neutralize)
        items.append(labels.translate("neutralised against", against=exposures))
    return " · ".join(items)


def describe_missing_universes(context: EvaluationContext, labels: Labels) -> list[str]:
    """Return a line for each default universe that lacks its data."""
    lines = [
        labels.translate("universe missing", name=name, error=error)
        for name, error in context.universe_errors.items()
    ]
    if "microcap" in context.universe_errors and "float_cap" in context.market.fields:
        lines.append(labels.translate("microcap_float hint"))
    return lines


def build_context_warnings(context: EvaluationContext, labels: Labels) -> Iterator[Text]:
    """Yield the warnings about the options and the data, which apply to every factor."""
    if not context.trading.lag:
        yield Text(labels.translate("same close" if context.engine else "alphalens contract"), warning=True)
    if context.request.filters and "is_st" not in context.market.fields:
        yield Text(labels.translate("no st flags"), warning=True)
    for universe in context.universes:
        stock_day_count = max(int(universe.member_counts[context.rows].sum()), 1)
        fraction_without_bars = universe.exclusion_counts["no bars"][context.rows].sum() / stock_day_count
        if fraction_without_bars > _MAX_FRACTION_WITHOUT_BARS:
            fraction = f"{1 - fraction_without_bars:.0%}"
            yield Text(
                labels.translate("partly covered", name=universe.name, fraction=fraction), warning=True
            )
    if context.universe_errors:
        yield Text(" ".join(describe_missing_universes(context, labels)))


def build_conventions(context: EvaluationContext, labels: Labels) -> Iterator[Block]:
    """Yield the rules of the evaluation, and the data and command that produced the page."""
    request, market = context.request, context.market
    if context.engine:
        entry_key = f"{request.entry} rule"
    else:
        entry_key = "next row rule" if context.trading.lag else "same row rule"
    cost_rule = labels.translate("cost rule", cost=f"{context.cost_basis_points:g}")
    duty_rule = labels.translate("duty rule" if context.has_stamp_duty else "no duty rule")
    rules = [
        labels.translate(entry_key),
        labels.translate("filters rule" if request.filters else "no filters rule"),
        labels.translate("groups rule"),
        labels.translate("portfolio rule"),
        f"{cost_rule} {duty_rule}",
        labels.translate("statistics rule", year=f"{context.periods_per_year:.0f}"),
        labels.translate("window rule"),
    ]
    yield Heading(labels.translate("rules"), 2)
    yield Text("\n".join(f"• {rule}" for rule in rules))

    data_description = labels.translate(
        "data",
        stocks=f"{market.shape[1]:,}",
        first=market.dates[0],
        last=market.dates[-1],
        version=version("factorzoo"),
    )
    yield Heading(labels.translate("provenance"), 2)
    yield Text(f"{data_description}\n{request.command or _format_python_call(context)}")


def _format_python_call(context: EvaluationContext) -> str:
    """Return the Python call that reproduces the page, with the options that differ from their defaults."""
    request, default_request = context.request, fz.SheetRequest(())
    options = []
    for field in fields(request):
        name, value = field.name, getattr(request, field.name)
        # `fz.tearsheet` has different defaults for these two, so without an engine they are always shown.
        is_always_shown = name in ("entry", "filters") and not context.engine
        if name != "factors" and (is_always_shown or value != getattr(default_request, name)):
            keyword = _KEYWORDS_BY_FIELD.get(name, name)
            options.append(f"{keyword}={str(value) if name in _DATE_OPTIONS else value!r}")
    if not context.engine:
        return f"fz.tearsheet({', '.join(['factor', 'prices', *options])})"
    factors = ", ".join(
        "frame" if isinstance(factor, pd.Series | pd.DataFrame) else repr(str(factor))
        for factor in request.factors
    )
    return f"zoo.tearsheet({', '.join([f'[{factors}]', *options])})"
