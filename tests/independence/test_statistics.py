"""Every fast path against the dense reference."""

import json
import warnings
from pathlib import Path

import lingic
import numpy as np
import pandas as pd
import pytest
import reference
from pytest import approx
from reference import plain
from scipy import stats

CASES = json.loads((Path(__file__).parent / "reference_values.json").read_text())

SAMPLES = {
    "laplace": lambda rng, n: rng.laplace(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "outlier": lambda rng, n: np.append(rng.normal(size=n - 1), 1e6),
    "ties": lambda rng, n: rng.poisson(2, n) + (np.arange(n) == 0),
    "two-valued": lambda rng, n: rng.permutation(n) < n // 3,
    "sorted": lambda rng, n: np.sort(rng.exponential(size=n)),
}


def close(expected, rel=1e-8):
    return approx(expected, rel=rel, abs=1e-20)


def assert_matches_case(x, y, case):
    assert plain.test(x, y).statistic == close(case["statistic"])
    assert plain.test(x, y, one_way=True).statistic == close(case["one_way"])
    assert plain.test(x, y, null="asymptotic").pvalue == approx(case["paper_pvalue"], rel=1e-4, abs=0)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_authors_values(case):
    assert_matches_case(case["x"], case["y"], case)


def test_authors_values_on_sachs(shared):
    table = pd.read_csv(shared / "sachs" / "observational.csv")
    cases = [case for case in json.loads((shared / "reference_values.json").read_text()) if "columns" in case]
    assert len(cases) == 5
    for case in cases:
        assert_matches_case(*(table[name] for name in case["columns"]), case)


@pytest.mark.parametrize("kind", SAMPLES)
def test_every_small_size(kind, rng):
    for n in range(6, 71):
        x, y = SAMPLES[kind](rng, n), rng.laplace(size=n)
        assert plain.test(x, y).statistic == close(reference.lingic(x, y))
        assert plain.hsic(x, y).statistic == close(reference.hsic(x, y))


@pytest.mark.parametrize("kind", SAMPLES)
@pytest.mark.parametrize("bandwidth", [None, 1e-4, 0.02, 3, 100])
def test_bandwidths(kind, bandwidth, rng):
    x, y = SAMPLES[kind](rng, 700), SAMPLES[kind](rng, 700)
    assert plain.test(x, y, bandwidth=bandwidth).statistic == close(reference.lingic(x, y, bandwidth))
    assert plain.hsic(x, y, bandwidth=bandwidth).statistic == close(reference.hsic(x, y, bandwidth))


def test_many_rows_sum_like_few(rng):
    """Repeating every row changes the distribution's standardising only by a known factor."""
    x, y = rng.standard_t(3, (2, 300))
    many = [np.tile(v, 200) for v in (x, y)]
    shrink = np.sqrt((1 - 1 / 300) / (1 - 1 / 60_000))
    assert plain.hsic(*many, bandwidth=0.5).statistic == close(reference.hsic(x, y, 0.5 * shrink))
    zx, zy = (reference.standardize(v)[:300] for v in many)
    dense = np.mean(reference.centre(reference.gaussian(zx, 0.5)) * reference.polynomial(zy))
    assert plain.test(*many, bandwidth=0.5, one_way=True).statistic == close(dense)


@pytest.mark.parametrize("columns", [(1, 1), (3, 2)])
def test_parts(columns, rng):
    x, y = (rng.exponential(size=(150, count)) for count in columns)
    result = plain.test(x, y)
    zx, zy = reference.standardize(x), reference.standardize(y)
    kx, ky = reference.grams(x)[0], reference.grams(y)[0]
    expected = [np.mean(k * m) for k, z in ((kx, zy), (ky, zx)) for m in (2 * z @ z.T, (z @ z.T) ** 2)]
    assert list(result.parts) == close(expected)
    assert sum(result.parts) == close(result.statistic)
    assert plain.test(x, y, one_way=True).parts == (*result.parts[:2], 0, 0)


@pytest.mark.parametrize("columns", [(2, 1), (1, 4), (3, 3)])
@pytest.mark.parametrize("n", [6, 13, 300])
def test_several_columns(columns, n, rng):
    x, y = (rng.standard_t(3, (n, count)) for count in columns)
    assert plain.test(x, y).statistic == close(reference.lingic(x, y))
    assert plain.hsic(x, y).statistic == close(reference.hsic(x, y))


def test_given_tests_the_residuals(rng):
    z = rng.laplace(size=(300, 3))
    x, y = (z @ rng.normal(size=3) + rng.exponential(size=300) for _ in range(2))
    rx, ry = reference.residual(x, z), reference.residual(y, z)
    assert plain.test(x, y, z).statistic == close(reference.lingic(rx, ry, 1))
    assert plain.hsic(x, y, z).statistic == close(reference.hsic(rx, ry, 1))
    assert plain.scit(x, y, z, gamma=2, standardize=False).statistic == close(reference.scit(rx, ry, 2))
    assert plain.scit(x, y, z).statistic == close(reference.scit(*map(reference.standardize, (rx, ry)), 0.5))
    z_score = np.arctanh(np.corrcoef(rx, ry)[0, 1]) * np.sqrt(300 - 3 - 3)
    assert tuple(lingic.fisher_z(x, y, z)) == close((z_score, 2 * stats.norm.sf(abs(z_score))))
    bound = min(1, lingic.fisher_z(x, y, z).pvalue / 0.9, plain.test(x, y, z).pvalue / 0.1)
    assert plain.combined_test(x, y, z).pvalue == close(bound)


@pytest.mark.parametrize("regressors", [1, 3])
@pytest.mark.parametrize("n", [20, 400])
def test_residual_statistic(regressors, n, rng):
    x = rng.exponential(size=(n, regressors))
    y = x.sum(1) + rng.laplace(size=n)
    expected = sum(np.mean(a * b) for a, b in reference.residual_terms(x, y))
    assert plain.residual_test(x, y).statistic == close(expected, 1e-7)


@pytest.mark.parametrize("call", ["lingic", "hsic", "residual", "columns"])
def test_moment_null_matches_dense_permutations(call, rng):
    x, y = rng.uniform(size=(90, 2 if call == "columns" else 1)), rng.uniform(size=90)
    y += 0.25 * np.cos(6 * x[:, 0])
    (kx, lx), (ky, ly) = reference.grams(x), reference.grams(y)
    terms = {"hsic": [(kx, ky)], "residual": reference.residual_terms(x, y)}.get(call, [(kx, ly), (lx, ky)])
    function = {"hsic": plain.hsic, "residual": plain.residual_test}.get(call, plain.test)
    observed, null = reference.permuted(terms, 10_000, rng)
    assert np.log(function(x, y).pvalue) == approx(np.log(reference.pearson_pvalue(observed, null)), rel=0.1)


@pytest.mark.parametrize("function", [plain.test, plain.hsic])
@pytest.mark.parametrize("shape", [(600,), (600, 3)])
def test_moment_null_matches_the_permutation_null(function, shape, rng):
    x, y = rng.laplace(size=shape), rng.uniform(size=shape)
    expected = function(x, y, null="permutation", n_resamples=999).pvalue
    assert function(x, y).pvalue == approx(expected, abs=0.06)


@pytest.mark.parametrize("one_way", [False, True])
def test_estimates(one_way, rng):
    x = rng.exponential(size=120)
    y = x + rng.laplace(size=120)
    zx, zy = reference.standardize(x), reference.standardize(y)
    directions = [(zx, zy), (zy, zx)][: 1 if one_way else 2]
    expected = sum(
        reference.unbiased(reference.gaussian(a, 0.8), reference.polynomial(b)) for a, b in directions
    )
    assert plain.dependence(x, y, unbiased=True, one_way=one_way).value == close(expected)
    estimate = plain.dependence(x, y, one_way=one_way)
    assert (estimate.value, estimate.bandwidth) == close((reference.lingic(x, y, one_way=one_way), 0.8))


def test_standard_error_is_the_spread_of_the_influence_function(rng):
    n, step = 100, 1e-6
    x = rng.exponential(size=n)
    y = x + rng.uniform(size=n)

    def tilted(row, amount):
        return reference.weighted_lingic(x, y, (1 - amount) / n + amount * (np.arange(n) == row), 0.8)

    influence = [(tilted(row, step) - tilted(row, -step)) / (2 * step) for row in range(n)]
    assert plain.dependence(x, y).stderr == approx(np.std(influence, ddof=1) / np.sqrt(n), rel=0.02)


@pytest.mark.parametrize("call", ["lingic", "hsic", "residual"])
def test_landmarks_against_the_dense_formula(call, rng):
    """With few distinct rows, all are landmarks. Repeats change the standardising by 1e-2 at most."""
    x = rng.uniform(size=(12, 2))
    y = (x[:, 0] - x[:, 1]) ** 2 + rng.uniform(size=12)
    x, y = np.tile(x, (25, 1)), np.tile(y, 25)
    function = {"lingic": plain.test, "hsic": plain.hsic, "residual": plain.residual_test}[call]
    terms = {"lingic": reference.lingic(x, y, 0.5), "hsic": reference.hsic(x, y, 0.5)}
    expected = terms.get(call) or sum(np.mean(a * b) for a, b in reference.residual_terms(x, y, 0.5))
    with warnings.catch_warnings(action="ignore"):
        assert function(np.tile(x, (200, 1)), np.tile(y, 200), bandwidth=0.5).statistic == approx(
            expected, rel=0.02
        )


def test_level_and_power_with_landmarks(rng):
    pairs = [np.hsplit(rng.exponential(size=(10_001, 3)), [2]) for _ in range(150)]
    assert stats.kstest([plain.test(x, y).pvalue for x, y in pairs], "uniform").pvalue > 0.01
    assert all(lingic.test(x, y + x[:, :1] / 10).pvalue < 0.01 for x, y in pairs[:5])
