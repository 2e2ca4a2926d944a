"""A method that a plugin registered, and how an entry's parameters instantiate it."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from factorzoo._utils.errors import FactorzooError, cause, unknown
from factorzoo._utils.signatures import get_parameters, resolve_annotation
from factorzoo.protocols.decorators import FunctionFactor
from factorzoo.registry.entries import format_validation_error, validate_name

_REQUIRED_ATTRIBUTES = {
    "factors": ("compute",),
    "universes": ("members",),
    "models": ("fit", "predict", "save", "load"),
    "layouts": ("recognises", "read"),
    "evaluators": ("evaluate",),
}
_PLAIN_TYPES = (int, float, str, tuple, type(None))


@dataclass(frozen=True, eq=False)
class Method:
    """A class that takes parameters, a decorated function, or any other instance."""

    kind: str
    implementation: Any
    package: str
    builtin: bool
    fingerprint: Callable[[], str | None]
    """Returns a hash of the plugin's code, or None if that cannot be known."""

    def __post_init__(self) -> None:
        missing = [name for name in _REQUIRED_ATTRIBUTES[self.kind] if not hasattr(self.implementation, name)]
        if missing:
            message = f"{self.implementation!r} lacks {', '.join(missing)}, which {self.kind} need."
            if self.kind == "factors":
                message += " Decorate a function with @fz.order_factor() or @fz.bar_factor()."
            raise FactorzooError(message)
        validate_name(self.name)

    @cached_property
    def name(self) -> str:
        """The ``name`` attribute, unless that is a parameter; else the class name in snake case."""
        name = getattr(self.implementation, "name", None)
        is_parameter = self._is_class and "name" in self.parameters
        if isinstance(name, str) and not is_parameter:
            return name
        return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", self.definition.__name__).lower()

    @property
    def definition(self) -> Any:
        """The function or class that the plugin defines."""
        if isinstance(self.implementation, FunctionFactor):
            return self.implementation.function
        return self.implementation if self._is_class else type(self.implementation)

    @property
    def doc(self) -> str:
        return inspect.cleandoc(getattr(self.implementation, "doc", None) or self.definition.__doc__ or "")

    @property
    def entry_defaults(self) -> Mapping[str, object]:
        """The registry keys that a decorator has set."""
        return self.implementation.entry_defaults if isinstance(self.implementation, FunctionFactor) else {}

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        """What an entry's ``with`` may set."""
        if not isinstance(self.implementation, type | FunctionFactor):
            return {}
        variadic_kinds = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
        parameters = [each for each in get_parameters(self.definition) if each.kind not in variadic_kinds]
        if not self._is_class:
            parameters = parameters[1:]  # the first receives the bars or the orders
        return {parameter.name: parameter for parameter in parameters}

    @property
    def is_listed_without_entry(self) -> bool:
        """Whether the catalogue lists it under its own name, with no registry entry."""
        has_defaults = all(parameter.default is not parameter.empty for parameter in self.parameters.values())
        return not self._is_class and has_defaults

    def settings(self, params: Mapping[str, Any]) -> dict[str, Any]:
        """Return `params`, completed with the defaults that are plain values."""
        defaults = {
            name: parameter.default
            for name, parameter in self.parameters.items()
            if isinstance(parameter.default, _PLAIN_TYPES)
        }
        return {**defaults, **params}

    def instantiate(self, params: Mapping[str, Any]) -> Any:
        """Validate `params` against the annotations, and return the instance."""
        for name in params:
            if name not in self.parameters:
                raise unknown(f"parameter of {self.name}:", name, self.parameters)
        for name, parameter in self.parameters.items():
            if parameter.default is parameter.empty and name not in params:
                raise FactorzooError(f"{self.name} needs the parameter {name!r} under `with`.")
        arguments = {name: self._validate_argument(name, value) for name, value in params.items()}
        if isinstance(self.implementation, FunctionFactor):
            return replace(self.implementation, params=self.settings(arguments))
        if not self._is_class:
            return self.implementation
        try:
            return self.implementation(**arguments)
        except ValidationError as error:
            raise FactorzooError(format_validation_error(error, "with")) from None
        except (ValueError, TypeError) as error:
            raise FactorzooError(f"{str(error).removesuffix('.')}.") from error

    @property
    def _is_class(self) -> bool:
        return isinstance(self.implementation, type)

    def _validate_argument(self, name: str, value: object) -> object:
        parameter = self.parameters[name]
        if parameter.annotation is parameter.empty:
            return value
        try:
            return _get_type_adapter(resolve_annotation(parameter, self.definition)).validate_python(value)
        except ValidationError as error:
            raise FactorzooError(format_validation_error(error, "with", name)) from None
        except (NameError, PydanticUserError) as error:
            raise FactorzooError(
                f"The type of {self.name}'s parameter {name!r} cannot be set from YAML. "
                f"{cause(error).splitlines()[0]}"
            ) from error


def compute_fingerprints(methods: Iterable[Method]) -> dict[Method, str | None]:
    """Return each method's code fingerprint, hashing each plugin's files once.

    The result is not cached between calls, because a file may be edited while the process runs.
    """
    functions = {method: method.fingerprint for method in methods}
    fingerprints = {function: function() for function in set(functions.values())}
    return {method: fingerprints[function] for method, function in functions.items()}


@cache
def _get_type_adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)
