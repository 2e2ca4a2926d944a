"""Each trained model of a workspace, as a factor in the catalogue."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factorzoo._utils.arrays import Floats
from factorzoo.protocols import Inputs
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.registry import Catalogue, Item
from factorzoo.registry.methods import Method
from factorzoo.store.models import (
    METADATA_FILE,
    ModelMetadata,
    build_corruption_error,
    list_model_directories,
    read_metadata,
    verify_checksums,
)
from factorzoo.store.workspace import Workspace
from factorzoo.training.scoring import compute_model_factor


# The class name gives the method name, which is stored with every model that has this one as a feature.
@dataclass(frozen=True, eq=False)
class TrainedModel:
    """It has values only after `train_end`, each from a fit that used no data of that day or a later one.

    High values are long. The latest fit scores new days, without retraining.
    """

    directory: Path
    metadata: ModelMetadata | None
    """None if it is unreadable or corrupt."""
    get_catalogue: Callable[[], Catalogue]

    @property
    def inputs(self) -> Inputs:
        if self.metadata is None:
            return Inputs()
        return Inputs(factors=tuple(self.metadata.features), lookback=self.metadata.history - 1)

    def compute(self, bars: Bars, /) -> Floats:
        if self.metadata is None:
            raise build_corruption_error(self.directory / METADATA_FILE)
        training_directory = self.directory / self.metadata.training_id
        verify_checksums(training_directory, self.metadata)
        return compute_model_factor(self.metadata, training_directory, self.get_catalogue(), bars)


TRAINED_MODEL_METHOD = Method("factors", TrainedModel, "factorzoo", builtin=True, fingerprint=lambda: None)


def load_trained_factors(workspace: Workspace, get_catalogue: Callable[[], Catalogue]) -> list[Item[Any]]:
    """Return each trained model as a factor. An item's `params` change when the model is retrained.

    A model with corrupt metadata is listed too, and fails only when it is computed.
    """
    return [_load_item(directory, get_catalogue) for directory in list_model_directories(workspace)]


def _load_item(directory: Path, get_catalogue: Callable[[], Catalogue]) -> Item[TrainedModel]:
    try:
        metadata = read_metadata(directory)
    except OSError, ValueError:
        metadata = None
    if metadata is None:
        params = {}
        about = "A trained model whose metadata is corrupt."
    else:
        params = _build_params(metadata)
        about = f"Out-of-sample predictions of {metadata.entry_name}, from {len(metadata.features)} features."
    return Item(
        name=directory.name,
        origin=f"the trained model at {directory}",
        method=TRAINED_MODEL_METHOD,
        instance=TrainedModel(directory, metadata, get_catalogue),
        params=params,
        about=about,
        tags=("model",),
        direction=1,
    )


def _build_params(metadata: ModelMetadata) -> dict[str, Any]:
    """Return the item's parameters. A model that has this one as a feature stores and compares them."""
    params = metadata.model_dump(mode="json", exclude={"checksums", "directions", "features"})
    return params | {"train_end": metadata.train_ends[0].isoformat()}
