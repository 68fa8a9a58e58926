"""Outliers, and a `given` that acts through curves. benchmarks/real_columns.py has the full grids."""

import warnings
from functools import partial

import lingic
import numpy as np
import pytest
import reference
from pytest import approx
from reference import plain
from scipy.signal import lfilter

quick_scit = partial(lingic.scit, n_resamples=39)
LINEAR = [lingic.test, lingic.hsic, lingic.combined_test, quick_scit]


def rate(function, draw, count=400):
    return np.mean([function(*draw()).pvalue <= 0.05 for _ in range(count)])


@pytest.mark.parametrize("noise", ["laplace", "t3", "lognormal"])
@pytest.mark.parametrize("bad", [0, 9999, -1e300])
def test_clipping_against_the_plain_iteration(noise, bad, rng):
    x, y = lingic.simulate.sources(700, 2, noise, rng=rng).T
    x[:3] += bad
    expected = [reference.clipped(np.clip(values, -1e4, 1e4)) for values in (x, y)]
    result = lingic.test(x, y)
    assert result.statistic == approx(reference.lingic(*expected), rel=1e-6)
    assert result.clipped == (expected[0] != x).sum() + (expected[1] != y).sum()
    assert lingic.dependence(x, y).value == approx(result.statistic)


def test_light_tails_are_left_alone(rng):
    data = rng.uniform(size=(3, 500))
    assert lingic.test(*data[:2]) == plain.test(*data[:2])


@pytest.mark.parametrize("function", [*LINEAR, lingic.nonlinear_test])
@pytest.mark.parametrize(("place", "size"), [(0, 2), (1, 3), (2, 3)])
@pytest.mark.parametrize(("count", "code"), [(1, 9999), (10, -999), (3, 9.97e36)])
def test_bad_cells(function, place, size, count, code, rng):
    def draw(slope):
        u, v, z = rng.uniform(-1, 1, (3, 1000))
        data = [u + z * (size - 2), slope * u + 2 * v + z * (size - 2), z][:size]
        data[place][rng.choice(1000, count)] = code
        return data

    assert 0.02 <= rate(function, partial(draw, 0)) <= 0.085
    assert rate(function, partial(draw, 1), 20) == 1


@pytest.mark.parametrize("place", [0, 1])
def test_a_bad_cell_in_a_regression(place, rng):
    def draw(way):
        u, v = rng.uniform(-1, 1, (2, 1000))
        data = [u, u + v][::way]
        data[place][5] = 9999
        return data

    assert 0.02 <= rate(lingic.residual_test, partial(draw, 1)) <= 0.08
    assert rate(lingic.residual_test, partial(draw, -1), 20) == 1


def test_a_rare_indicator_is_not_clipped_away(rng):
    rare = rng.random(2000) < 0.01
    for x in (rare, rare * rng.exponential(size=2000)):
        assert lingic.test(x, 5 * x + rng.normal(size=2000)).pvalue < 1e-4


CURVED = {
    "square": lambda z, u, rng: (z[0] ** 2 + u, z[0]),
    "tanh": lambda z, u, rng: (np.tanh(2 * z[0]) + u, z[0]),
    "product": lambda z, u, rng: (z[0] * z[1] + u, z.T),
    "log": lambda z, u, rng: (z[0] + u, np.exp(z[0])),
    "coins": lambda z, u, rng: (rng.random(u.shape) < 0.1 + 0.4 * (z[0] > 0), z[0] > 0),
    "counts": lambda z, u, rng: (rng.poisson(1 + 3 * (z[0] > 0), u.shape), z[0] > 0),
    "spread": lambda z, u, rng: (u * (1 + (z[0] > 0)), z[0] > 0),
}


@pytest.mark.parametrize("shape", CURVED)
@pytest.mark.parametrize("function", [lingic.test, lingic.combined_test, lingic.nonlinear_test])
def test_a_shared_curve_is_not_dependence(function, shape, rng):
    def draw():
        (x, y), z = CURVED[shape](rng.normal(size=(2, 1000)), rng.uniform(-1, 1, (2, 1000)), rng)
        return x, y, z

    assert 0.015 <= rate(function, draw) <= 0.085


@pytest.mark.parametrize("function", LINEAR)
def test_the_result_says_when_it_allowed_for_a_curve(function, rng):
    z, u, v = rng.uniform(-1, 1, (3, 3000))
    curved, straight = (function(3 * f + u, 3 * f + v, z) for f in (z**2, z))
    assert curved.curved and "curved=True" in str(curved) and not straight.curved
    assert curved.pvalue == approx(lingic.nonlinear_test(3 * z**2 + u, 3 * z**2 + v, z).pvalue, abs=0.026)
    assert function(3 * z**2 + u, 3 * z**2 + v + u / 4, z).pvalue <= 0.025


def test_a_residual_rounded_to_three_decimals(rng):
    def draw():
        x, noise = rng.lognormal(size=(2, 500))
        return x, reference.residual(x + noise, x).round(3)

    assert 0.005 <= rate(lingic.test, draw, 1000) <= 0.07


@pytest.mark.parametrize("groups", [3, 4])
def test_residual_level_on_a_few_groups_with_wild_noise(groups, rng):
    def draw():
        return np.eye(groups)[rng.integers(groups, size=50)], rng.standard_cauchy(50)

    assert 0.01 <= rate(lingic.residual_test, draw, 2000) <= 0.065


@pytest.mark.parametrize("function", [lingic.test, lingic.nonlinear_test, lingic.fisher_z])
def test_rows_that_are_not_independent(function, rng):
    for _ in range(10):
        with pytest.warns(UserWarning, match=r"serially correlated.*lags="):
            function(*lfilter([1], [1, -0.9], rng.normal(size=(2, 1000))))
        rows = rng.normal(size=(2, 500))
        for twice in (rows.repeat(2, axis=1), np.tile(rows, 2), np.tile(rows, 2)[:, rng.permutation(1000)]):
            with pytest.warns(UserWarning, match="repeated.*Drop the repeats"):
                function(*twice)


@pytest.mark.parametrize("n", [10, 50, 1000])
def test_no_warning_on_independent_rows(n, rng):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for _ in range(100):
            u, v = rng.laplace(size=(2, n))
            on = rng.random(n) < 0.3
            for x, y in [
                (u, u + v),
                (np.sort(u), np.sort(u) + v),
                (u > 0, v.round()),
                (u * on, v * on),
                (u.round(1), (u + v).round(1)),
            ]:
                assert lingic.test(x, y).n == n


def test_a_code_too_common_to_clip_is_named(rng):
    x, y, z = rng.normal(50, 10, (3, 1000))
    z[rng.random(1000) < 0.1] = -999
    with pytest.warns(UserWarning, match="given has the far-out value -999"):
        lingic.test(x, y, z)
