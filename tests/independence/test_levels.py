"""False positive rates and power on seeded data. benchmarks/calibration.py has the full grids."""

import functools

import lingic
import numpy as np
import pytest
import reference
from lingic.simulate import mixtures, scit_case, sources

quick_scit = functools.partial(lingic.scit, n_resamples=99)


def rate(draw, count, level=0.05):
    return np.mean([draw().pvalue <= level for _ in range(count)])


@pytest.mark.parametrize("noise", ["uniform", "t3", "lognormal", "poisson"])
@pytest.mark.parametrize("n", [30, 500])
def test_default_level(noise, n, rng):
    pvalues = np.array([lingic.test(*sources(n, 2, noise, rng=rng).T).pvalue for _ in range(10_000)])
    assert 0.035 <= np.mean(pvalues <= 0.05) <= 0.07
    assert 0.005 <= np.mean(pvalues <= 0.01) <= 0.015 and np.mean(pvalues == 1) < 0.005
    assert np.mean(pvalues <= 0.001) <= 0.0025


@pytest.mark.parametrize("function", [lingic.test, lingic.hsic])
@pytest.mark.parametrize("background", [0, 1])
def test_one_outlier_on_each_side_is_not_dependence(function, background, rng):
    def draw():
        x, y = background * rng.normal(size=(2, 500))
        x[rng.integers(500)] = y[rng.integers(500)] = 1000
        return function(x, y)

    # Two lone spikes are dependent only if they share a row, as they do once in 500 draws.
    assert 0.025 * background <= rate(draw, 500) <= 0.07
    assert function(*[np.arange(500) == 7] * 2).pvalue < 0.01


@pytest.mark.parametrize(
    "function",
    [
        lingic.hsic,
        lingic.fisher_z,
        lingic.combined_test,
        quick_scit,
        functools.partial(lingic.test, one_way=True),
        functools.partial(lingic.test, null="permutation", n_resamples=39),
        functools.partial(lingic.hsic, null="permutation", n_resamples=39),
    ],
)
def test_other_levels(function, rng):
    assert 0.03 <= rate(lambda: function(*sources(60, 2, "exponential", rng=rng).T), 2000) <= 0.07


def test_asymptotic_level_on_light_tails(rng):
    assert (
        0.03
        <= rate(lambda: lingic.test(*sources(200, 2, "uniform", rng=rng).T, null="asymptotic"), 2000)
        <= 0.07
    )


@pytest.mark.parametrize("noise", ["uniform", "t3", "exponential"])
def test_level_for_several_columns(noise, rng):
    assert 0.03 <= rate(lambda: lingic.test(*np.hsplit(sources(100, 6, noise, rng=rng), 2)), 2000) <= 0.075


@pytest.mark.parametrize("noise", ["uniform", "t3", "exponential"])
@pytest.mark.parametrize(
    ("function", "highest"), [(lingic.test, 0.08), (lingic.hsic, 0.08), (quick_scit, 0.085)]
)
def test_level_given_three_columns(noise, function, highest, rng):
    assert 0.025 <= rate(lambda: function(*scit_case(2, 100, 3, noise, rng=rng)), 2000) <= highest


@pytest.mark.parametrize("function", [lingic.test, lingic.hsic, lingic.combined_test, quick_scit])
def test_level_when_given_uses_up_most_rows(function, rng):
    # With 9 degrees of freedom left the tests are very conservative, so only their power bounds them below.
    assert rate(lambda: function(*scit_case(2, 30, 20, rng=rng)), 1000) <= 0.085
    x, y, z = scit_case(2, 60, 30, rng=rng)
    assert function(x, y + 20 * x, z).pvalue <= 0.05


@pytest.mark.parametrize("noise", ["uniform", "t3", "lognormal"])
@pytest.mark.parametrize(("n", "regressors"), [(100, 1), (2000, 1), (100, 3)])
def test_level_on_a_regressor_and_its_residual(noise, n, regressors, rng):
    pvalues = []
    for _ in range(1000):
        x, noise_term = np.hsplit(sources(n, regressors + 1, noise, rng=rng), [regressors])
        y = x.sum(1) + noise_term[:, 0]
        r = reference.residual(y, x)
        results = [
            lingic.residual_test(x, y),
            lingic.test(x, r),
            lingic.hsic(r, x),
            lingic.test(r.astype(np.float32), x),
        ]
        assert all(result.residual_pair for result in results[1:])
        if regressors == 1 and n == 100:
            results.append(quick_scit(x, r))
        pvalues.append([result.pvalue for result in results])
    rates = np.mean(np.array(pvalues) <= 0.05, axis=0)
    assert rates.min() >= 0.002 and rates[0] >= 0.015 and rates.max() <= 0.075


def test_power_against_uncorrelated_mixtures(rng):
    assert rate(lambda: lingic.test(*mixtures(500, 2, "exponential", rng=rng)), 200) > 0.6
    assert (
        rate(lambda: lingic.residual_test(*mixtures(500, 3, "exponential", whiten=False, rng=rng)), 200) > 0.8
    )


def test_scit_sees_negative_and_uncorrelated_dependence(rng):
    u, v = rng.uniform(-1, 1, (2, 2000))
    authors = functools.partial(
        lingic.scit, gamma=2, standardize=False, alternative="greater", n_resamples=20
    )
    assert lingic.scit(u, v - u).pvalue == lingic.scit(u + v, u - v).pvalue == 0.001
    assert (authors(u, v + u).pvalue, authors(u, v - u).pvalue) == (1 / 21, 1)


@pytest.mark.parametrize(
    "function", [lingic.scit, *(functools.partial(f, null="permutation") for f in (lingic.test, lingic.hsic))]
)
def test_permutation_pvalues(function, rng):
    x, y = rng.uniform(size=(2, 50))
    assert function(x, x, n_resamples=100).pvalue == 1 / 101
    assert len({function(x, y, n_resamples=999).pvalue for _ in range(5)}) == 1
    assert len({function(x, y, n_resamples=999, rng=None).pvalue for _ in range(10)}) > 1


@pytest.mark.parametrize("function", [lingic.test, lingic.hsic])
@pytest.mark.parametrize("null", ["moments", "permutation"])
def test_ties_count_as_extreme(function, null):
    # Every pairing of a lone 1 with a balanced column is the same up to sign.
    assert function(np.arange(8) == 0, np.arange(8) % 2, null=null).pvalue == 1


def test_interval_covers(rng):
    def estimate(n):
        u, v = sources(n, 2, "uniform", rng=rng).T
        return lingic.dependence(u, u + v, bandwidth=0.5)

    truth = estimate(2_000_000).value
    intervals = [estimate(1000).confidence_interval(0.95) for _ in range(1000)]
    assert 0.92 <= np.mean([low <= truth <= high for low, high in intervals]) <= 0.98
