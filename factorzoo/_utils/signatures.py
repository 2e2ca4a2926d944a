"""Read a plugin's signatures without evaluating annotations that exist only for type checkers."""

import inspect
import typing
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from typing import Any


def get_parameters(function: Callable[..., object]) -> list[inspect.Parameter]:
    """Return the parameters of a function or class. An undefined name in an annotation raises nothing."""
    return list(inspect.signature(function, annotation_format=Format.FORWARDREF).parameters.values())


def resolve_annotation(parameter: inspect.Parameter, function: Callable[..., object]) -> Any:
    """Evaluate the annotation of one `parameter` of `function`. Raise `NameError` if a name is undefined."""
    annotation = parameter.annotation
    if isinstance(annotation, str):  # quoted, or under `from __future__ import annotations`
        annotation = ForwardRef(annotation)
    if not isinstance(annotation, ForwardRef):
        return annotation
    unwrapped = inspect.unwrap(function)
    namespace = getattr(unwrapped, "__globals__", None) or vars(inspect.getmodule(unwrapped) or typing)
    return typing.evaluate_forward_ref(annotation, globals=namespace)
