"""Validate the arguments of `train_model`, and apply their defaults."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo._utils.option_parsing import is_integer_between
from factorzoo.protocols.model import Model
from factorzoo.registry import Catalogue, Item
from factorzoo.registry.entries import validate_name
from factorzoo.store.models import Label, Scale
from factorzoo.training.trained_model import TRAINED_MODEL_METHOD

_MAX_HORIZON = 250


class TaskOptions(NamedTuple):
    """The options whose defaults depend on whether the model is a classifier."""

    horizon: int
    label: Label
    scale: Scale


_REGRESSION_DEFAULTS = TaskOptions(horizon=20, label="rank", scale="rank")
_CLASSIFICATION_DEFAULTS = TaskOptions(horizon=1, label="up", scale="minmax")


def resolve_task_options(
    model_name: str, horizon: int | None, label: Label | None, scale: Scale | None, *, classifier: bool
) -> TaskOptions:
    """Validate `horizon`, `label` and `scale`, replacing None with the default."""
    defaults = _CLASSIFICATION_DEFAULTS if classifier else _REGRESSION_DEFAULTS
    if horizon is None:
        horizon = defaults.horizon
    horizon = validate_integer("horizon", horizon, 1, _MAX_HORIZON)
    label = label or defaults.label
    scale = scale or defaults.scale
    if label not in get_args(Label):
        raise unknown("label", str(label), get_args(Label))
    if scale not in get_args(Scale):
        raise unknown("scale", str(scale), get_args(Scale))
    if classifier and label != "up":
        raise FactorzooError(f"{model_name} is a classifier, so `label` must be 'up', got {label!r}.")
    return TaskOptions(horizon, label, scale)


def resolve_params(item: Item[Model], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Return the model's parameters after a round trip through JSON, as scoring will read them.

    They include the defaults, since a later version's defaults may differ.
    """
    params = item.method.settings({**item.params, **overrides})
    try:
        return dict(json.loads(json.dumps(params, allow_nan=False)))
    except (TypeError, ValueError) as error:
        raise FactorzooError(f"`params` must be finite numbers, strings or lists: {error}.") from error


def validate_name_and_features(catalogue: Catalogue, name: str, features: Sequence[str]) -> None:
    """Check that `name` is free or a trained model's, and that none of `features` depends on it."""
    validate_name(name)
    if not features:
        raise FactorzooError("`features` must not be empty. Name them with --feature or --tag.")
    for kind, items in catalogue.items.items():
        if name in items and items[name].method is not TRAINED_MODEL_METHOD:
            raise FactorzooError(f"`name` {name!r} is already among the {kind}. Choose another --name.")
    for feature in features:
        if name in catalogue.get_transitive_dependencies(feature):
            raise FactorzooError(
                f"The feature {feature!r} is, or depends on, the model {name!r} that this training would "
                "replace. Choose another --name."
            )


def validate_integer(parameter: str, value: int, minimum: int, maximum: int) -> int:
    """Return `value` as a Python integer, or raise if it is not one from `minimum` to `maximum`."""
    if not is_integer_between(value, minimum, maximum):
        raise FactorzooError(f"`{parameter}` must be an integer from {minimum} to {maximum}, got {value!r}.")
    return int(value)
