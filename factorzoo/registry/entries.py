"""The schema of one registry entry."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo.registry.transforms import parse_transform_step

KINDS = ("factors", "universes", "models", "layouts", "evaluators")
_MAX_REPORTED_ERRORS = 3


def _wrap_single_value(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


class Entry(BaseModel):
    """A named instance of a method."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    use: str
    params: dict[str, Any] = Field({}, alias="with")
    about: str = ""
    tags: Annotated[tuple[str, ...], BeforeValidator(_wrap_single_value)] = ()
    override: bool = False

    def get_item_settings(self) -> dict[str, Any]:
        """Return the explicitly set keys that become attributes of the entry's `Item`."""
        return {key: getattr(self, key) for key in self.model_fields_set - {"use", "params", "override"}}


class FactorEntry(Entry):
    """A factor's entry also says what the engine does with the method's daily values."""

    smooth: int = Field(1, ge=1, le=2500, strict=True)
    direction: Literal[1, -1] | None = None
    unit: Literal["price"] | None = None
    transform: Annotated[
        tuple[Annotated[Any, AfterValidator(parse_transform_step)], ...], BeforeValidator(_wrap_single_value)
    ] = ()


def parse_entry(kind: str, mapping: object) -> Entry:
    """Validate the keys and types of one entry of the section `kind`."""
    model = FactorEntry if kind == "factors" else Entry
    if not isinstance(mapping, dict):
        raise FactorzooError("An entry must be a mapping with at least `use`, the method's name.")
    allowed_keys = [field.alias or name for name, field in model.model_fields.items()]
    for key in mapping:
        if key not in allowed_keys:
            raise unknown("key", str(key), [*allowed_keys, "each"])
    try:
        return model.model_validate(mapping)
    except ValidationError as error:
        raise FactorzooError(format_validation_error(error)) from None


def format_validation_error(error: ValidationError, *parent_keys: str) -> str:
    """Return pydantic's first few errors on one line, each after the path of its key."""
    sentences = []
    for detail in error.errors()[:_MAX_REPORTED_ERRORS]:
        path = ".".join(map(str, (*parent_keys, *detail["loc"])))
        sentences.append(f"{path}: {detail['msg'].removeprefix('Value error, ')}.")
    return " ".join(sentences)


def validate_name(name: str) -> str:
    """Return `name` if it is safe as a column name and as a file name."""
    if not re.fullmatch(r"\w[\w.-]{0,79}", name) or name in ("date", "asset"):
        raise FactorzooError(
            f"{name!r} cannot be a name. Use up to 80 letters, digits and underscores, other than "
            "'date' and 'asset'."
        )
    return name
