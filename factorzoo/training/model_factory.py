"""Create model instances, and read their optional attributes."""

import copy
import importlib
import sys
from collections.abc import Mapping
from typing import Any

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.progress import progress
from factorzoo.protocols.model import Model
from factorzoo.registry import Item


def create_model(item: Item[Model], params: Mapping[str, Any] | None = None) -> Model:
    """Return an untrained instance of `item`, with `params` overriding the entry's parameters.

    If a module that the model `requires` is missing, the error gives the command that installs it.
    """
    # A model that was registered as an instance is shared, so each fit gets a copy.
    model: Model = copy.deepcopy(item.method.instantiate({**item.params, **(params or {})}))
    for module, install_command in getattr(model, "requires", {}).items():
        if sys.modules.get(module) is not None:
            continue
        try:
            with progress(f"Loading {module}"):
                importlib.import_module(module)
        except ImportError as error:
            raise FactorzooError(
                f"The model {item.name!r} requires {module}. Install it with: {install_command}"
            ) from error
    return model


def get_history_length(model: Model) -> int:
    """Return the window length of `model`, in days."""
    return int(getattr(model, "history", 1))


def is_classifier(model: Model) -> bool:
    """Return whether `model` predicts the probability of up."""
    return bool(getattr(model, "classifier", False))
