"""Detect that a feature's definition has changed since a model was trained.

Changed settings always invalidate the model. Changed code invalidates it only if the feature's values
changed too, so an upgrade, or a new function in the same file, needs no retraining. Changed values alone
mean corrected data, and those days are scored again.

The keys of the JSON file are part of workspace format 1.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from factorzoo._utils.arrays import Floats, Ints
from factorzoo._utils.errors import FactorzooError
from factorzoo.registry import Catalogue, Item
from factorzoo.registry.methods import Method, compute_fingerprints
from factorzoo.training.features import RawFeatures

_TRACE_DAY_COUNT = 24
_TRACE_TOLERANCE = 1e-6  # relative to the sum of the absolute terms


def save_definitions(path: Path, catalogue: Catalogue, raw: RawFeatures, start_row: int) -> None:
    """Write each feature's settings, code fingerprints, and trace on a sample of days from `start_row`."""
    rows = np.unique(np.linspace(start_row, len(raw.dates) - 1, _TRACE_DAY_COUNT).astype(int))
    fingerprints = _compute_code_fingerprints(catalogue, raw.names)
    features = {}
    for feature_index, name in enumerate(raw.names):
        trace, _ = _compute_trace(raw, rows, feature_index)
        features[name] = {
            "settings": _collect_settings(catalogue, name),
            "code": fingerprints[name],
            "trace": trace.tolist(),
        }
    definitions = {"dates": raw.dates[rows].astype(str).tolist(), "features": features}
    path.write_text(json.dumps(definitions), encoding="utf-8")


def check_definitions(path: Path, catalogue: Catalogue, raw: RawFeatures) -> None:
    """Raise `FactorzooError` if a feature has changed since `save_definitions` wrote `path`."""
    definitions = json.loads(path.read_text(encoding="utf-8"))
    trace_dates = np.array(definitions["dates"], "datetime64[D]")
    _, rows, trace_indices = np.intersect1d(raw.dates, trace_dates, return_indices=True)
    fingerprints = _compute_code_fingerprints(catalogue, raw.names)
    for feature_index, name in enumerate(raw.names):
        stored = definitions["features"][name]
        if stored["settings"] != _collect_settings(catalogue, name):
            raise FactorzooError(
                f"the definition of its feature {name!r} has changed since it was trained. Retrain it with "
                "`factorzoo train`, or restore the definition."
            )
        if stored["code"] is not None and stored["code"] == fingerprints[name]:
            continue
        trace, magnitude = _compute_trace(raw, rows, feature_index)
        difference = np.abs(trace - np.array(stored["trace"])[trace_indices])
        if not len(rows) or (difference > _TRACE_TOLERANCE * magnitude).any():
            raise FactorzooError(
                f"its feature {name!r} has different values than in training, and its code is not known to "
                "be unchanged. Retrain it with `factorzoo train`, or restore the code."
            )


def _get_dependency_items(catalogue: Catalogue, name: str) -> list[Item[Any]]:
    """Return the factor `name` and its transitive dependencies."""
    return [catalogue.get_factor(other) for other in catalogue.get_transitive_dependencies(name)]


def _collect_settings(catalogue: Catalogue, name: str) -> Any:
    """Return the settings of `name` and its dependencies, after a round trip through JSON."""
    settings = {
        item.name: [item.method.name, item.params, item.smooth, item.unit, item.transform]
        for item in _get_dependency_items(catalogue, name)
    }
    return json.loads(json.dumps(settings, default=str))


def _compute_code_fingerprints(catalogue: Catalogue, names: Sequence[str]) -> dict[str, list[str] | None]:
    """Return the sorted fingerprints of the plugins behind each feature, or None if any is unknown."""
    methods_by_name = {
        name: [item.method for item in _get_dependency_items(catalogue, name) if not _is_in_core(item.method)]
        for name in names
    }
    fingerprints = compute_fingerprints(method for methods in methods_by_name.values() for method in methods)
    result = {}
    for name, methods in methods_by_name.items():
        distinct = {fingerprints[method] for method in methods}
        result[name] = None if None in distinct else sorted(filter(None, distinct))
    return result


def _is_in_core(method: Method) -> bool:
    """Return whether the core defines `method`, as it does blends and trained models.

    Their settings determine their values, so they need no fingerprint.
    """
    return str(method.definition.__module__).startswith("factorzoo.")


def _compute_trace(raw: RawFeatures, rows: Ints, feature_index: int) -> tuple[Floats, Floats]:
    """Return, per row, the feature's sum under fixed pseudo-random weights, and the sum of absolute terms."""
    weights = raw.asset_hashes / 2**31 - 1  # maps the 32-bit hashes onto [-1, 1)
    terms = raw.values[rows, feature_index] * weights
    return np.nansum(terms, axis=1), np.nansum(np.abs(terms), axis=1)
