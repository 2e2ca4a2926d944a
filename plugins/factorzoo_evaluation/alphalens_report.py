"""Capture of Alphalens's full tear sheet as page blocks."""

import io
import warnings
from contextlib import redirect_stdout
from unittest.mock import patch

import pandas as pd

from factorzoo.report import Block, Image, Table


def capture_alphalens_blocks(factor_data: pd.DataFrame) -> list[Block]:
    """Run ``create_full_tear_sheet`` on `factor_data`, and return its tables and figures in display order.

    That function returns nothing: it displays each result and closes it. So `print_table` and `show` are
    replaced while it runs. The public alternatives are to start a process-wide IPython shell, or to repeat
    its computations for the ``plot_*_table`` functions.
    """
    # Deferred: these take seconds to import, and only `alphalens=True` needs them.
    import matplotlib.pyplot as plt
    from alphalens import tears, utils

    blocks: list[Block] = []
    existing_figure_numbers = set(plt.get_fignums())

    def capture_table(
        table: pd.DataFrame | pd.Series[float], name: str | None = None, fmt: object = None
    ) -> None:
        blocks.append(Table(name or "", pd.DataFrame(table)))

    def capture_figures() -> None:
        for number in sorted(set(plt.get_fignums()) - existing_figure_numbers):
            figure = plt.figure(number)
            if figure.axes:
                buffer = io.BytesIO()
                figure.savefig(buffer, format="png", dpi=80, bbox_inches="tight")
                blocks.append(Image("", buffer.getvalue()))
            plt.close(figure)

    with (
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(io.StringIO()),
        plt.ioff(),
        patch.object(utils, "print_table", capture_table),
        patch.object(plt, "show", capture_figures),
    ):
        try:
            tears.create_full_tear_sheet(factor_data)
        finally:
            capture_figures()
    return blocks
