"""What a plugin can supply. The protocols are structural: there is no class to inherit from."""

from factorzoo.protocols.evaluator import Evaluator, Section, SectionView, SheetRequest, TearSheet
from factorzoo.protocols.factor import Factor, Inputs
from factorzoo.protocols.model import Dataset, Fit, Model
from factorzoo.protocols.reader import ImportOptions, Reader
from factorzoo.protocols.universe import Universe

__all__ = [
    "Dataset",
    "Evaluator",
    "Factor",
    "Fit",
    "ImportOptions",
    "Inputs",
    "Model",
    "Reader",
    "Section",
    "SectionView",
    "SheetRequest",
    "TearSheet",
    "Universe",
]
