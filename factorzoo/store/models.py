"""Trained models on disk. Every command reads their metadata, so this module imports no heavy library.

models/NAME/model.json               the metadata. Replacing this file commits a training
models/NAME/ID/                      the files of one training, under its training ID
models/NAME/ID/features.json         the definition of each feature at training time
models/NAME/ID/predictions.npz       a cache of the out-of-sample predictions
models/NAME/ID/report.html           the training report
models/NAME/ID/fitN/scaler.json      the scaler of fit N, counted from 1
models/NAME/ID/fitN/model/           the files that `Model.save` wrote
"""

import datetime as dt
import hashlib
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from factorzoo._utils.atomic import replacing
from factorzoo._utils.errors import FactorzooError
from factorzoo.store.workspace import Workspace

# Pydantic and `typing.get_args` read these two at run time.
Label = Literal["rank", "return", "up"]
Scale = Literal["rank", "zscore", "minmax"]

METADATA_FILE = "model.json"
DEFINITIONS_FILE = "features.json"
PREDICTIONS_FILE = "predictions.npz"
REPORT_FILE = "report.html"
_DERIVED_FILES = (PREDICTIONS_FILE, REPORT_FILE)
"""Scoring works without these, so they have no checksum."""

_TRAINING_ID_LENGTH = 12
_TRAINING_ID_PATTERN = f"^[0-9a-f]{{{_TRAINING_ID_LENGTH}}}$"

_STORED_KEYS = {
    "training_id": "stamp",
    "entry_name": "model",
    "method_name": "method",
    "params": "params",
    "features": "features",
    "directions": "directions",
    "history": "history",
    "universe": "universe",
    "horizon": "horizon",
    "label": "label",
    "scale": "scale",
    "seed": "seed",
    "train_start": "train_start",
    "train_ends": "train_ends",
    "checksums": "checksums",
}
"""The key in ``model.json`` of each field of `ModelMetadata`. The keys are part of workspace format 1."""


class ModelMetadata(BaseModel):
    """The method, features, options and dates of one training."""

    model_config = ConfigDict(
        frozen=True,
        defer_build=True,
        alias_generator=_STORED_KEYS.__getitem__,
        validate_by_name=True,
        serialize_by_alias=True,
    )

    training_id: Annotated[str, Field(pattern=_TRAINING_ID_PATTERN)]
    """The name of the training's directory."""
    entry_name: str
    """The catalogue entry that was trained, such as ``lstm_ic``."""
    method_name: str
    """That entry's method, such as ``lstm``."""
    params: dict[str, Any]
    features: Annotated[list[str], Field(min_length=1)]
    directions: list[int]
    history: int
    universe: str
    horizon: int
    label: Label
    scale: Scale
    seed: int
    train_start: dt.date
    train_ends: Annotated[list[dt.date], Field(min_length=1)]
    """Each fit used the data up to its date, and scores the days after it, up to the next fit's date."""
    checksums: dict[str, str] = {}
    """The SHA-256 of each file that scoring reads, by its path in the training's directory."""


@dataclass(frozen=True)
class FitPaths:
    """The files of one fit."""

    scaler_file: Path
    model_directory: Path


def get_fit_paths(training_directory: Path, fit_index: int) -> FitPaths:
    """Return the paths of the fit at the zero-based `fit_index`."""
    fit_directory = training_directory / f"fit{fit_index + 1}"
    return FitPaths(fit_directory / "scaler.json", fit_directory / "model")


def list_model_directories(workspace: Workspace) -> list[Path]:
    """Return the directory of each committed model, sorted. A directory's name is the model's."""
    return sorted(path.parent for path in (workspace.root / "models").glob(f"*/{METADATA_FILE}"))


def read_metadata(model_directory: Path) -> ModelMetadata:
    """Read a model's metadata. Raise `OSError` if it is unreadable, and `ValueError` if it is corrupt."""
    return ModelMetadata.model_validate_json((model_directory / METADATA_FILE).read_bytes(), by_name=False)


def verify_checksums(training_directory: Path, metadata: ModelMetadata) -> None:
    """Raise `FactorzooError` if a file that scoring reads is missing or has changed."""
    for name, checksum in metadata.checksums.items():
        path = training_directory / name
        if not path.is_file() or _compute_checksum(path) != checksum:
            raise build_corruption_error(path)


def build_corruption_error(path: Path) -> FactorzooError:
    """Return the error for the missing or corrupt model file at `path`."""
    return FactorzooError(
        f"{path} is missing or corrupt. Train the model again, or delete it with `factorzoo remove`."
    )


def delete_model(workspace: Workspace, name: str) -> bool:
    """Delete the trained model `name`. Return False if there is none."""
    if name not in (directory.name for directory in list_model_directories(workspace)):
        return False
    model_directory = workspace.root / "models" / name
    with _lock_model(workspace, name):
        (model_directory / METADATA_FILE).unlink(missing_ok=True)
        _delete_orphan_trainings(model_directory)
    return True


@dataclass(frozen=True)
class StagedModel:
    """A training's directory, which no reader sees until `commit`."""

    directory: Path

    @property
    def training_id(self) -> str:
        return self.directory.name

    def commit(self, metadata: ModelMetadata) -> None:
        """Flush the training's files to disk, then atomically replace the model's metadata."""
        checksums = {}
        for path in sorted(path for path in self.directory.rglob("*") if path.is_file()):
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            name = path.relative_to(self.directory).as_posix()
            if name not in _DERIVED_FILES:
                checksums[name] = _compute_checksum(path)
        text = metadata.model_copy(update={"checksums": checksums}).model_dump_json(indent=1)
        with replacing(self.directory.parent / METADATA_FILE) as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")


@contextmanager
def stage_model(workspace: Workspace, name: str) -> Iterator[StagedModel]:
    """Lock the model `name` and yield a staging directory. On exit, delete every uncommitted training."""
    model_directory = workspace.root / "models" / name
    with _lock_model(workspace, name):
        for other in list_model_directories(workspace):
            if other.name != name and _normalize_name(other.name) == _normalize_name(name):
                raise FactorzooError(
                    f"`name` {name!r} and the model {other.name!r} would share a directory on Windows and "
                    "macOS. Choose another --name."
                )
        staged = StagedModel(model_directory / uuid.uuid4().hex[:_TRAINING_ID_LENGTH])
        try:
            staged.directory.mkdir(parents=True)
            yield staged
        finally:
            _delete_orphan_trainings(model_directory)


def _delete_orphan_trainings(model_directory: Path) -> None:
    """Delete every training but the committed one, such as those of killed commands. Other files stay."""
    try:
        committed_id = read_metadata(model_directory).training_id
    except FileNotFoundError:
        committed_id = None
    except OSError, ValueError:  # the user may still restore the metadata
        return
    with suppress(OSError):
        for path in model_directory.iterdir():
            if re.match(_TRAINING_ID_PATTERN, path.name) and path.name != committed_id:
                shutil.rmtree(path, ignore_errors=True)
        model_directory.rmdir()  # fails unless it is empty


def _normalize_name(name: str) -> str:
    """Return `name` as a case-insensitive file system compares it. Windows also ignores trailing dots."""
    return name.casefold().rstrip(".")


def _lock_model(workspace: Workspace, name: str) -> AbstractContextManager[None]:
    digest = hashlib.sha256(_normalize_name(name).encode()).hexdigest()
    return workspace.acquire_lock(f"model-{digest[:12]}")


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
