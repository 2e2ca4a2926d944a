"""The stored out-of-sample predictions of a model.

Each day has a cache key: a hash of its window of features and of the model's code. A stored day is reused
only while its key matches. The array names in the file are part of workspace format 1.
"""

import hashlib
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats, Panel
from factorzoo._utils.atomic import replacing
from factorzoo.protocols.model import Floats32
from factorzoo.training.datasets import get_window_start
from factorzoo.training.features import RawFeatures


@dataclass(frozen=True, eq=False)
class PredictionCache:
    """The file at `path`, and the axes and the cache keys that the current features give."""

    path: Path
    dates: Dates
    assets: Sequence[str]
    keys: Sequence[str]
    """One per date. An empty key never matches."""

    @classmethod
    def from_features(
        cls, path: Path, raw: RawFeatures, first_row: int, history: int, code_fingerprint: str | None
    ) -> PredictionCache:
        """Compute the cache keys of the rows of `raw` from `first_row` on, for windows of `history` days.

        Without a `code_fingerprint`, as for a class defined in a notebook, no prediction is reused.
        """
        rows = range(first_row, len(raw.dates))
        if code_fingerprint is None:
            keys = [""] * len(rows)
        else:
            digests = raw.compute_day_digests(get_window_start(first_row, history))
            windows = (b"".join(digests[get_window_start(row, history) : row + 1]) for row in rows)
            keys = [hashlib.sha256(code_fingerprint.encode() + window).hexdigest() for window in windows]
        return cls(path, raw.dates[first_row:], raw.assets, keys)

    def read_into(self, out: Floats) -> Bools:
        """Copy the stored predictions into `out`, date x asset. Return whether each date's are current.

        A missing or corrupt file has no current date.
        """
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                dates = stored["dates"]
                stored_keys = dict(zip(dates.tolist(), stored["keys"].astype(str).tolist(), strict=True))
                panel = Panel(dates, stored["assets"].tolist(), stored["values"])
                out[:] = panel.reindex(self.dates, self.assets)
        except OSError, ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile:
            stored_keys = {}
        pairs = zip(self.dates.tolist(), self.keys, strict=True)
        return np.array([key != "" and stored_keys.get(date) == key for date, key in pairs], dtype=bool)

    def write(self, predictions: Floats | Floats32) -> None:
        """Atomically replace the file with `predictions`, date x asset."""
        with replacing(self.path) as temporary_path, temporary_path.open("wb") as file:
            np.savez(
                file,
                dates=self.dates,
                assets=np.array(self.assets, "U"),
                keys=np.array(self.keys, "S"),
                values=predictions.astype(np.float32, copy=False),
            )
