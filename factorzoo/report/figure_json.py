"""Serialization of a page's figures to the JSON that its script passes to Plotly."""

import base64
import html
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from factorzoo.report.blocks import Block, Figure, flatten_blocks, format_label

_UNESCAPED_KEYS = {"hovertemplate", "texttemplate"}  # their values are Plotly markup
_MIN_BINARY_SIZE = 64  # float arrays with at least this many elements are encoded as base64


def serialize_figures(blocks: Sequence[Block]) -> str:
    """Return the figures in page order, and the date axes that they share, as JSON for a script element."""
    encoder = _FigureEncoder()
    figures = [
        encoder.encode_value({"data": block.traces, "layout": block.layout})
        for block in flatten_blocks(blocks)
        if isinstance(block, Figure)
    ]
    dates = [np.frombuffer(axis, "datetime64[D]").astype(str).tolist() for axis in encoder.date_axes]
    return json.dumps({"dates": dates, "figures": figures}, separators=(",", ":")).replace("<", r"\u003c")


class _FigureEncoder:
    """Converts values to JSON types, and stores each distinct date axis once."""

    def __init__(self) -> None:
        self.date_axes: dict[bytes, int] = {}
        """The index of each axis, by its ``datetime64[D]`` bytes."""

    def encode_value(self, value: Any) -> Any:
        """Convert `value` recursively. Text is escaped, because Plotly interprets tags in any string."""
        if isinstance(value, str):
            return html.escape(value, quote=False)
        if isinstance(value, float):
            return float(f"{value:.7g}") if math.isfinite(value) else None
        if value is None or isinstance(value, int):
            return value
        if isinstance(value, dict | Mapping):  # `dict` first: the abstract class is slower to check
            return {
                key: item if key in _UNESCAPED_KEYS else self.encode_value(item)
                for key, item in value.items()
            }
        if isinstance(value, list | tuple | range):
            return [self.encode_value(item) for item in value]
        if hasattr(value, "__array__"):
            return self._encode_array(np.asarray(value))
        return self.encode_value(format_label(value))

    def _encode_array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind == "M":
            array = array.astype("datetime64[D]")
            if array.ndim == 1:
                return {"dates": self.date_axes.setdefault(array.tobytes(), len(self.date_axes))}
        if array.dtype.kind == "f" and array.size >= _MIN_BINARY_SIZE:
            data = base64.b64encode(array.astype("<f4").tobytes()).decode()
            return {"dtype": "f4", "bdata": data, "shape": ",".join(map(str, array.shape))}
        return self.encode_value(array.tolist())
