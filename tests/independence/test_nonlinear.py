from itertools import permutations

import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import nonlinear_test
from pytest import approx
from reference import residual
from scipy import stats


def rank_features(values, design):
    n = len(values)
    c = (2 * stats.rankdata(residual(values, design)) - 1) / n - 1
    score, side = np.sign(c) * np.sqrt(-np.pi / 2 * np.log(1 - c**2)), abs(2 * abs(c) - 1)
    raw = np.column_stack([score, abs(score), c**3, side**2 * (3 - 2 * side)])
    return np.linalg.qr(residual(raw, design))[0] * n**0.5 * [1, 0.8, 0.3, 0.15]


def dense(x, y, design):
    """The test from its definition, for a `design` that is its whole basis."""
    n = len(x)
    products = np.einsum("ni,nj->nij", rank_features(x, design), rank_features(y, design)).reshape(n, -1)
    whole = np.column_stack([np.ones(n), design])
    leverage = np.diag(whole @ np.linalg.pinv(whole))
    scaled = products / np.sqrt(n * (1 - leverage))[:, None]
    inner, weights = scaled @ scaled.T, np.linalg.eigvalsh(scaled.T @ scaled)
    statistic, variance = (products.sum(axis=0) ** 2).sum() / n, 4 * (np.triu(inner, 1) ** 2).sum()
    skewness = 8 * (weights**3).sum() / (2 * (weights**2).sum()) ** 1.5
    return statistic, stats.pearson3(skewness, weights.sum(), variance**0.5).sf(statistic)


@pytest.mark.parametrize("kind", ["numbers", "labels"])
def test_with_nothing_given_against_every_pairing(kind, rng):
    x, y = rng.normal(size=(2, 7))
    if kind == "numbers":
        sides = [rank_features(values, np.ones(7)) for values in (x, y)]
    else:
        x, y = pd.Categorical([0, 0, 0, 1, 1, 2, 3]), pd.Categorical([0, 0, 1, 1, 1, 2, 2])
        marks = [pd.get_dummies(values).to_numpy(float) for values in (x, y)]
        sides = [(own - own.mean(0)) / np.sqrt(own.mean(0) + 1 / own.shape[1]) for own in marks]
    every = np.array(
        [((sides[0].T @ sides[1][list(order)]) ** 2).sum() / 7 for order in permutations(range(7))]
    )
    expected = stats.pearson3(stats.skew(every), every.mean(), every.std()).sf(every[0])
    assert tuple(nonlinear_test(x, y)) == approx((every[0], expected), rel=1e-6)


@pytest.mark.parametrize("labels", [3, 30])
def test_against_the_dense_formulas(labels, rng):
    group = np.append(np.arange(labels), rng.integers(labels, size=70 if labels == 3 else 300))
    x, y = rng.normal(size=(2, len(group))) + group
    y += 0.4 * (x - group)
    found = nonlinear_test(x, y, pd.Categorical(group))
    statistic, pvalue = dense(x, y, np.eye(labels)[group])
    assert found.statistic == approx(statistic) and np.log(found.pvalue) == approx(np.log(pvalue), rel=0.01)


@pytest.mark.parametrize("n", [40, 500])
@pytest.mark.parametrize("size", [0, 1, 4])
def test_level(n, size, rng):
    samples = rng.exponential(size=(800, n, 2 + size))
    pvalues = [
        nonlinear_test(*(data[:, :2].T + data[:, 2:].sum(axis=1)), data[:, 2:]).pvalue for data in samples
    ]
    assert (0.005 if n == 40 else 0.025) <= np.mean(np.array(pvalues) <= 0.05) <= 0.08


@pytest.mark.parametrize(
    "effect", [lambda u, v: 0.2 * u + v, lambda u, v: 0.2 * u**2 + v, lambda u, v: v * np.exp(u / 5)]
)
def test_power(effect, rng):
    for z, u, v in rng.normal(size=(10, 3, 1000)):
        assert nonlinear_test(np.sin(z) + u, z**2 + effect(u, v), z).pvalue < 0.05


def test_order_signs_and_units_do_not_matter(rng, on_threads):
    data = rng.laplace(size=(3000, 5)).cumsum(axis=1)[:, ::-1]
    first, *others = on_threads(lambda: nonlinear_test(data[:, 0], data[:, 4], data[:, 1:4]))
    moved = rng.permutation(data) * [-1, 1e9, -3, 1e-9, 2]
    assert others == [first] * 2
    assert nonlinear_test(moved[:, 4], moved[:, 0], moved[:, [3, 1, 2]]).pvalue == approx(
        first.pvalue, rel=1e-3
    )


def test_nothing_left_to_test(rng):
    z, y = rng.normal(size=(2, 200))
    assert tuple(nonlinear_test(np.ones(200), y)) == tuple(nonlinear_test(2 * z + 1, y, z)) == (0, 1)
    for n in (6, 7, 12):
        for data in rng.integers(3, size=(50, n, 4)):
            assert 0 < nonlinear_test(data[:, 0], data[:, 1], data[:, 2:]).pvalue <= 1


@pytest.mark.peers
def test_by_name(rng):
    z, u, v = rng.normal(size=(3, 1000))
    frame = pd.DataFrame({"x": z**2 + u, "y": z**2 + v, "z": z})
    expected = nonlinear_test(frame.x, frame.y, z).pvalue
    lingic.integrations.causal_learn.register()
    from causallearn.utils.cit import CIT

    assert expected == CIT(frame.to_numpy(), "lingic_nonlinear")(0, 1, [2])
    assert expected == lingic.integrations.pgmpy.CITest(frame, test="nonlinear").run_test("x", "y", ["z"])[1]
    assert expected == lingic.integrations.dowhy.independence_test(frame.x, frame.y, z, test="nonlinear")
    assert expected == lingic.pairwise(frame, given="z", test="nonlinear").pvalue[0, 1]
    assert lingic.pc(frame, test="nonlinear", alpha=0.01).separating_sets["x", "y"] == ("z",)


def test_a_slope_that_switches_at_a_threshold(rng):
    def pvalue():
        (z, w), (u, v) = rng.normal(size=(2, 1000)), rng.laplace(0, 0.7, (2, 1000))
        return lingic.nonlinear_test(2 * (z > 0) * w + u, 2 * (z > 0) * w + v, [z, w]).pvalue

    assert 0.015 <= np.mean([pvalue() <= 0.05 for _ in range(300)]) <= 0.09
