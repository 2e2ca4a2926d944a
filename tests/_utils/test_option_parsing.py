import numpy as np
import pytest

from factorzoo import FactorzooError, parse_day


def test_parse_day_accepts_only_year_first_formats():
    assert {
        str(parse_day(day)) for day in ("2024-01-02", "2024/1/2", 20240102, np.datetime64("2024-01-02"))
    } == {"2024-01-02"}
    for invalid in ("01/02/2024", "2024-13-01", "soon"):
        with pytest.raises(FactorzooError, match="year first"):
            parse_day(invalid)
