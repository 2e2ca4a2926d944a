"""The steps of a factor's ``transform``: their format in a registry file, and what each one does."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from factorzoo._utils.arrays import Floats

_DEFAULT_MADS = 3.0


class TransformStep(NamedTuple):
    """One cross-sectional step. Stored models compare it as the JSON list ``[name, setting]``."""

    name: Literal["rank", "zscore", "winsorize", "neutralize"]
    setting: Any = None
    """The number of MADs for ``winsorize``; a tuple of names for ``neutralize``."""

    @property
    def exposure_names(self) -> tuple[str, ...]:
        """The factors and bar fields that the step reads."""
        return self.setting if self.name == "neutralize" else ()

    def apply(self, values: Floats, exposures: Sequence[Floats] = (), groups: Floats | None = None) -> Floats:
        """Transform `values`, given the numeric and the categorical arrays of `exposure_names`."""
        from factorzoo import cross_section

        match self.name:
            case "rank":
                return cross_section.rank(values)
            case "zscore":
                return cross_section.zscore(values)
            case "winsorize":
                return cross_section.winsorize(values, self.setting)
            case "neutralize":
                return cross_section.neutralize(values, exposures, groups)

    def to_yaml_value(self) -> object:
        """Return the step as a registry file has it."""
        return self.name if self.setting is None else {self.name: self.setting}


def parse_transform_step(value: object) -> TransformStep:
    """Parse ``rank``, ``zscore``, ``winsorize``, ``{winsorize: 5}`` or ``{neutralize: [size, industry]}``."""
    match value:
        case "rank":
            return TransformStep("rank")
        case "zscore":
            return TransformStep("zscore")
        case "winsorize":
            return TransformStep("winsorize", _DEFAULT_MADS)
        case {"winsorize": int(mads) | float(mads), **other_keys} if mads > 0 and not other_keys:
            return TransformStep("winsorize", float(mads))
        case {"neutralize": str(name), **other_keys} if not other_keys:
            return TransformStep("neutralize", (name,))
        case {"neutralize": list(names), **other_keys} if names and not other_keys:
            return TransformStep("neutralize", tuple(map(str, names)))
    raise ValueError(
        f"{value!r} is not one of rank, zscore, winsorize, {{winsorize: MADS}}, {{neutralize: [NAME, ...]}}"
    )
