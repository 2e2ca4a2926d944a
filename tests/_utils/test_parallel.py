import time

import numpy as np
import pytest

import factorzoo as fz


@pytest.mark.parametrize("split", [fz.in_blocks, fz.in_steps])
@pytest.mark.parametrize(("count", "width"), [(0, 5), (1, 10**6), (7, 3), (1001, 500)])
def test_slices_cover_each_index_once(split, count, width):
    visits = np.zeros(count, int)

    def visit(rows):
        visits[rows] += 1

    split(visit, count, width)
    assert visits.tolist() == [1] * count


def test_in_order_keeps_order_and_reads_few_items_ahead():
    produced = []

    def generate_items():
        for item in range(30):
            produced.append(item)
            yield item

    def double(item):
        time.sleep(0.002 * (item % 3))
        return 2 * item

    for index, result in enumerate(fz.in_order(double, generate_items())):
        assert result == 2 * index
        assert len(produced) <= index + 6
    assert len(produced) == 30
