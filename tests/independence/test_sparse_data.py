"""Rare indicators, spikes and balanced designs, on which approximate nulls tend to break."""

from functools import partial
from types import SimpleNamespace

import lingic
import numpy as np
import pandas as pd
import pytest
import reference
from lingic._independence.combined import guarded_fisher, most_guarded

SPARSE = {
    "indicator": lambda rng, shape: rng.random(shape) < 0.02,
    "zero-inflated": lambda rng, shape: (rng.random(shape) < 0.05) * rng.exponential(size=shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
}


@pytest.mark.parametrize("kind", SPARSE)
@pytest.mark.parametrize("n", [100, 1000])
@pytest.mark.parametrize("function", [lingic.test, lingic.hsic, partial(lingic.scit, n_resamples=39)])
def test_level_given_unrelated_columns(function, n, kind, rng):
    pvalues = [function(*SPARSE[kind](rng, (2, n)), rng.normal(size=(n, 3))).pvalue for _ in range(800)]
    assert 0.005 <= np.mean(np.array(pvalues) <= 0.05) <= 0.085


@pytest.mark.parametrize("n", [25, 300])
def test_conditioned_hsic_against_dense_matrices(n, rng):
    for _ in range(4):
        x, y, *z = rng.normal(size=(5, n))
        x[0] = y[1] = 20 * n**0.5
        design = np.column_stack([np.ones(n), *z])
        keep = np.eye(n) - design @ np.linalg.pinv(design)
        sides = [reference.standardize(keep @ side).ravel() for side in (x, y)]
        kx, ky = (np.exp(-0.5 * np.subtract.outer(side, side) ** 2) for side in sides)
        # The quadratic route, which few rows take, changes both sides; the linear route needs only one.
        kx, ky = keep @ kx @ keep, keep @ ky @ keep if n == 25 else ky
        orders = (rng.permutation(n) for _ in range(1000))
        expected = np.mean([(kx * ky[order][:, order]).sum() >= (kx * ky).sum() for order in orders])
        assert lingic.hsic(x, y, z, null="permutation", robust=False).pvalue == pytest.approx(
            expected, abs=0.05
        )


@pytest.mark.parametrize("kind", SPARSE)
def test_combined_level_far_in_the_tail(kind, rng):
    pvalues = np.array([lingic.combined_test(*SPARSE[kind](rng, (2, 300))).pvalue for _ in range(10_000)])
    assert 0.002 <= np.mean(pvalues <= 0.01) <= 0.02 and np.mean(pvalues <= 0.001) <= 0.003


def test_pc_skips_no_test_that_could_pass(rng):
    correlations, kurtoses = np.meshgrid(np.linspace(0, 1, 500), np.geomspace(1, 1e6, 500))
    assert (
        guarded_fisher(SimpleNamespace(correlation=correlations, rank=1, kurtoses=kurtoses, rows=1000))
        <= most_guarded(correlations, 1, 1000)
    ).all()
    data = SPARSE["zero-inflated"](rng, (500, 12))
    assert (
        lingic.pc(data, alpha=0.01).edges
        == lingic.pc(data, test=lambda *a: lingic.combined_test(*a), alpha=0.01).edges
    )


@pytest.mark.parametrize("function", [lingic.test, lingic.hsic, partial(lingic.test, one_way=True)])
def test_groups_with_equal_means(function, rng):
    group = np.repeat([0, 1], 200)
    assert function(group, np.tile([-1, 1], 200) * (1 + 4 * group)).pvalue < 1e-6
    pvalues = [
        function(group, reference.residual(rng.exponential(size=400), group)).pvalue for _ in range(1000)
    ]
    assert 0.01 <= np.mean(np.array(pvalues) <= 0.05) <= 0.075


def test_hsic_sees_an_interaction_in_a_factorial_design():
    factors = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (50, 1))
    assert lingic.hsic(factors, factors[:, 0] ^ factors[:, 1]).pvalue < 1e-6


def test_residual_level_on_two_groups(rng):
    groups = rng.integers(2, size=(4000, 200))
    pvalues = np.array([lingic.residual_test(x, x + rng.poisson(0.5, 200)).pvalue for x in groups])
    assert 0.02 <= np.mean(pvalues <= 0.05) <= 0.07 and np.mean(pvalues <= 0.001) <= 0.0025


@pytest.mark.parametrize("kind", SPARSE)
def test_an_outlier_that_shifts_its_group_is_not_dependence(kind, rng):
    pvalues = []
    for _ in range(1500):
        group, y = rng.integers(2, size=50), 1.0 * SPARSE[kind](rng, 50)
        residual = reference.residual(y, group)
        pair = np.column_stack([residual, group])
        results = [lingic.residual_test(group, y), lingic.test(group, residual), lingic.hsic(residual, group)]
        assert lingic.pairwise(pair).pvalue[0, 1] == pytest.approx(results[1].pvalue)
        pvalues.append([result.pvalue for result in results])
    assert 0 < (np.array(pvalues) <= 0.05).mean(axis=0).max() <= 0.07
    assert (np.array(pvalues) <= 0.001).mean(axis=0).max() <= 0.003


def test_columns_that_only_their_names_tell_apart(rng):
    for _ in range(30):
        values = rng.laplace(size=(100, 3)).cumsum(axis=1)
        frame = pd.DataFrame(values > np.median(values, axis=0), columns=list("abc"))
        for names in (["a", "b"], ["a", "b", "c"]):
            shuffled = frame[names[::-1]].sample(frac=1, random_state=rng)
            assert lingic.direct_lingam(shuffled).order == lingic.direct_lingam(frame[names]).order


def test_degenerate_resamples_are_drawn_again(rng):
    with pytest.warns(UserWarning, match="drawn again"):
        assert len(lingic.bootstrap(rng.laplace(size=(20, 10)), n_jobs=1).graphs) == 200
    with pytest.raises(ValueError, match="too few to resample"):
        lingic.bootstrap(rng.laplace(size=(40, 38)), n_jobs=1)


@pytest.mark.parametrize("kind", SPARSE)
@pytest.mark.parametrize("grouped", [False, True])
def test_a_spiky_residual_is_not_clipped_down_to_its_fit(kind, grouped, rng):
    pairs = ((rng.normal(size=2000), SPARSE[kind](rng, 2000)) for _ in range(300))
    pvalues = [lingic.residual_test(x > 0 if grouped else x, y).pvalue for x, y in pairs]
    assert 0.015 <= np.mean(np.less(pvalues, 0.05)) <= 0.09
