"""A-share factor research on plugins: from vendor files to factors, models and tear sheets."""

from factorzoo._utils.arrays import (
    Bools,
    Dates,
    Floats,
    Ints,
    Panel,
    between,
    date_index,
    read_only,
)
from factorzoo._utils.atomic import replacing
from factorzoo._utils.errors import FactorzooError, MissingDataError, cause, unknown
from factorzoo._utils.memoization import Sharing
from factorzoo._utils.option_parsing import listed, parse_day
from factorzoo._utils.parallel import by_days, cores, in_blocks, in_order, in_steps
from factorzoo._utils.progress import progress
from factorzoo.api.standalone import compute, tearsheet
from factorzoo.api.zoo import Zoo
from factorzoo.engine import Engine
from factorzoo.ingest.report import ImportRefusedError, ImportReport
from factorzoo.market import Market, Trading
from factorzoo.protocols import (
    Dataset,
    Evaluator,
    Factor,
    Fit,
    ImportOptions,
    Inputs,
    Model,
    Reader,
    Section,
    SectionView,
    SheetRequest,
    TearSheet,
    Universe,
)
from factorzoo.protocols.bar_inputs import Bars
from factorzoo.protocols.decorators import bar_factor, order_factor
from factorzoo.protocols.hookspecs import hookimpl
from factorzoo.protocols.order_batch import OrderBatch, Orders
from factorzoo.protocols.order_source import MemoryOrders
from factorzoo.registry import Item
from factorzoo.time_series import fill_forward, shift

__all__ = [
    "Bars",
    "Bools",
    "Dataset",
    "Dates",
    "Engine",
    "Evaluator",
    "Factor",
    "FactorzooError",
    "Fit",
    "Floats",
    "ImportOptions",
    "ImportRefusedError",
    "ImportReport",
    "Inputs",
    "Ints",
    "Item",
    "Market",
    "MemoryOrders",
    "MissingDataError",
    "Model",
    "OrderBatch",
    "Orders",
    "Panel",
    "Reader",
    "Section",
    "SectionView",
    "Sharing",
    "SheetRequest",
    "TearSheet",
    "Trading",
    "Universe",
    "Zoo",
    "bar_factor",
    "between",
    "by_days",
    "cause",
    "compute",
    "cores",
    "date_index",
    "fill_forward",
    "hookimpl",
    "in_blocks",
    "in_order",
    "in_steps",
    "listed",
    "order_factor",
    "parse_day",
    "progress",
    "read_only",
    "replacing",
    "shift",
    "tearsheet",
    "unknown",
]
