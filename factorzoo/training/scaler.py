"""The scaling step that is fitted on the training period alone, and stored with each fit."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from factorzoo._utils.arrays import Bools
from factorzoo.protocols.model import Floats32


@dataclass(frozen=True, eq=False)
class Scaler:
    """Computes value x `gain` + `offset`, per feature or per stock and feature. A missing value becomes 0.

    A feature without values in the training period has gain 0, since the model was not fitted to it.
    """

    gain: Floats32
    offset: Floats32 | None = None
    """None for features that are already scaled across each day's stocks."""

    @classmethod
    def from_mask(cls, is_used: Bools) -> Scaler:
        """Return a scaler that zeroes the features whose `is_used` is False, and changes no others."""
        return cls(is_used.astype(np.float32))

    @classmethod
    def from_range(cls, minimum: Floats32, maximum: Floats32, lower_bound: Floats32 | float = -1.0) -> Scaler:
        """Return a min-max scaler, which maps `minimum` to `lower_bound` and `maximum` to 1.

        Values outside that range are not clipped. A constant feature becomes 0.
        """
        is_variable = maximum > minimum
        gain = np.where(is_variable, (1 - lower_bound) / np.where(is_variable, maximum - minimum, 1), 0)
        offset = np.where(is_variable, lower_bound - minimum * gain, 0)
        return cls(gain.astype(np.float32), offset.astype(np.float32))

    def apply(self, values: Floats32) -> Floats32:
        """Scale `values`, day x stock x feature. They are copied only if any of them would change."""
        if self.offset is None:
            return values * self.gain if values[..., self.gain == 0].any() else values
        scaled = values * self.gain
        scaled += self.offset
        np.copyto(scaled, 0, where=np.isnan(scaled))
        return scaled

    def save(self, path: Path) -> None:
        """Write the scaler as JSON. The keys are part of workspace format 1."""
        stored = {"gain": self.gain.tolist(), "offset": None if self.offset is None else self.offset.tolist()}
        path.write_text(json.dumps(stored), encoding="utf-8")

    @classmethod
    def load(cls, path: Path) -> Scaler:
        """Read a scaler that `save` wrote."""
        stored = json.loads(path.read_text(encoding="utf-8"))
        offset = None if stored["offset"] is None else np.array(stored["offset"], np.float32)
        return cls(np.array(stored["gain"], np.float32), offset)
