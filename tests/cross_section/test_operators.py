import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo import cross_section

NAN = np.nan


def make_edge_case_values(seed, shape):
    """Return values with ties, near ties, signed zeros, gaps, infinities and an empty day."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal(shape)
    kind = rng.integers(0, 8, shape)
    values = np.where(kind == 0, np.round(values), values)
    values = np.where(kind == 1, 0.1 + rng.integers(0, 9, shape) * 2e-17, values)
    values = np.where(kind == 2, rng.choice([NAN, np.inf, -np.inf, 0.0, -0.0, 1e-310], shape), values)
    values[0] = NAN
    return values


def to_finite_frame(values):
    return pd.DataFrame(np.where(np.isfinite(values), values, NAN))


@pytest.mark.parametrize("shape", [(5, 1), (30, 16), (30, 17), (300, 700), (3, 70_000)])
def test_rank_equals_pandas(shape):
    values = make_edge_case_values(1, shape)
    frame = to_finite_frame(values)
    assert_array_equal(
        cross_section.rank(values), (frame.rank(axis=1) - 0.5).div(frame.count(axis=1), axis=0)
    )


def test_rank_orders_huge_and_tiny_values():
    values = np.array([[1.7e308, 1e301, -1e305, -1.7e308, 1e-320, -1e-320, 0]])
    assert_array_equal(cross_section.compute_doubled_ranks(values), [[13, 11, 3, 1, 9, 5, 7]])


@pytest.mark.parametrize("shape", [(20, 30), (300, 700)])
@pytest.mark.parametrize(
    ("function", "method"), [(cross_section.ic, "pearson"), (cross_section.rank_ic, "spearman")]
)
def test_correlations_use_stocks_with_both_inputs(shape, function, method):
    values, other = make_edge_case_values(2, shape), make_edge_case_values(3, shape)
    other[1:9] = np.where(np.isfinite(values[1:9]), np.arange(shape[1]) // 2, NAN)
    assert_allclose(
        function(values, other),
        to_finite_frame(values).corrwith(to_finite_frame(other), axis=1, method=method),
        atol=1e-13,
    )


def test_zscore_uses_population_moments():
    frame = to_finite_frame(values := make_edge_case_values(4, (20, 50)))
    expected = frame.sub(frame.mean(axis=1), axis=0).div(frame.std(axis=1, ddof=0), axis=0)
    assert_allclose(cross_section.zscore(values), expected, atol=1e-13)


def test_rounding_noise_counts_as_no_variation():
    flat = np.array([[0.3, 0.1 + 0.2, 0.3, 0.3, 0.1 + 0.2]])
    returns = np.array([[1.0, 5, 2, 3, 4]])
    assert_array_equal(cross_section.rank(flat), np.full((1, 5), 0.5))
    for result in (
        cross_section.zscore(flat),
        cross_section.ic(flat, returns),
        cross_section.rank_ic(flat, returns),
        cross_section.neutralize(flat),
    ):
        assert np.isnan(result).all()


def test_winsorize_matches_worked_example():
    values = np.array([[1, 2, 3, 4, 100, NAN], [1, 1, 1, 1, 9, np.inf], [NAN] * 6, [-50, 1, 2, 3, 4, 5]])
    expected = [[1, 2, 3, 4, 3 + 3 * 1.4826, NAN], [1, 1, 1, 1, 9, NAN], [NAN] * 6]
    assert_allclose(cross_section.winsorize(values), [*expected, [2.5 - 4.5 * 1.4826, 1, 2, 3, 4, 5]])


@pytest.mark.parametrize("codes", [[0, 1, 2], [801010, 801020, -3], [0.25, 0.5, 0.75]])
def test_neutralize_equals_regression_on_dummies(codes):
    rng = np.random.default_rng(5)
    values, size, other = (
        make_edge_case_values(5, (6, 80)),
        22 + rng.standard_normal((6, 80)),
        1e9 * make_edge_case_values(6, (6, 80)),
    )
    groups = rng.choice([*codes, NAN], (6, 80))
    result = cross_section.neutralize(values, [size, 2 * size, other, np.ones((6, 80))], groups)
    for day in range(1, 6):
        known = np.isfinite([values[day], other[day], groups[day]]).all(axis=0)
        design = np.column_stack([size[day], other[day] / 1e9, *(groups[day] == code for code in codes)])[
            known
        ]
        residual = values[day, known] - design @ np.linalg.lstsq(design, values[day, known])[0]
        assert_allclose(result[day, known], residual, atol=1e-10)
        assert np.isnan(result[day, ~known]).all()


def test_neutralize_gives_nan_when_regressors_explain_everything():
    size = np.array([[20.0, 21.5, 23, 22, 25]])
    assert np.isnan(cross_section.neutralize(3 * size + 1, [size])).all()
    assert_allclose(
        cross_section.neutralize(size, groups=np.array([[0.0, 0, 1, 1, 2]])), [[-0.75, 0.75, 0.5, -0.5, NAN]]
    )


def test_frames_are_aligned_by_label_and_keep_their_labels():
    frame = pd.DataFrame([[1.0, 2, 4]], ["day"], list("abc"))
    assert cross_section.ic(frame, frame[["c", "a", "b"]]) == pytest.approx([1])
    assert cross_section.rank(frame).loc["day", "c"] == pytest.approx(5 / 6)
    with pytest.raises(fz.FactorzooError, match=r"shape of `values`, \(2, 3\); got \(2, 4\)"):
        cross_section.ic(np.ones((2, 3)), np.ones((2, 4)))


@pytest.mark.parametrize("shape", [(0, 3), (3, 0)])
def test_operators_accept_empty_tables(shape):
    for function in (
        cross_section.rank,
        cross_section.zscore,
        cross_section.winsorize,
        cross_section.neutralize,
    ):
        assert function(np.empty(shape)).shape == shape
    assert_array_equal(cross_section.rank_ic(np.empty(shape), np.empty(shape)), np.full(shape[0], NAN))
