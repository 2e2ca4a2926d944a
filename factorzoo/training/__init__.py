"""Datasets, splits, training and scoring for any `Model`.

Every command imports this package to list the trained models, so importing it loads no heavy library.
"""

from factorzoo.protocols.model import Dataset, Fit, Floats32
from factorzoo.training.datasets import Features
from factorzoo.training.fit_progress import report_share, track_fit_progress
from factorzoo.training.labels import labels_from, tradable_returns
from factorzoo.training.model_factory import create_model
from factorzoo.training.report import TrainingReport
from factorzoo.training.scaler import Scaler
from factorzoo.training.splits import Split, split_at, walk_forward
from factorzoo.training.torch_model import TorchModel
from factorzoo.training.trainer import train_model

__all__ = [
    "Dataset",
    "Features",
    "Fit",
    "Floats32",
    "Scaler",
    "Split",
    "TorchModel",
    "TrainingReport",
    "create_model",
    "labels_from",
    "report_share",
    "split_at",
    "track_fit_progress",
    "tradable_returns",
    "train_model",
    "walk_forward",
]
