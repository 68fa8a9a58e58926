"""A graph checked against data."""

import lingic
import numpy as np
import pytest
from lingic import CausalGraph
from lingic._models import normality
from lingic.simulate import linear_model, random_dag, sources
from pytest import approx
from scipy import stats

CHAIN = CausalGraph.from_edges([("a", "b", 2.0), ("b", "c", -0.5)], nodes="abcd")


def test_check_ignores_other_columns(rng):
    table = dict(zip("abcd", linear_model(CHAIN, 200, rng=rng)[0].T, strict=True))
    assert CHAIN.check({"id": ["x"] * 200, "gaps": [None] * 200} | table) == CHAIN.check(table)


def test_check_passes_true_models(rng):
    models = (linear_model(random_dag(6, 2, rng=rng), 400, "uniform", rng=rng) for _ in range(100))
    assert np.mean([truth.check(data).ok for data, truth in models]) >= 0.9


def test_check_finds_a_reversed_edge_and_a_curve(rng):
    a, b, c = sources(1000, 3, "uniform", rng=rng).T
    check = CausalGraph.from_edges([("b", "a"), ("a", "c")]).check({"a": a, "b": a + b, "c": a**2 + c})
    assert set(check.dependent) == {"a", "c"} and not check.ok
    assert "depend on their parents" in str(check)


def test_check_on_many_rows_ignores_their_order(rng):
    data, truth = linear_model(CausalGraph.from_edges([(0, 2), (1, 2)], range(3)), 60_000, rng=rng)
    assert truth.check(data[::-1]).residual_pvalues == approx(truth.check(data).residual_pvalues)


@pytest.mark.parametrize(("noise", "doubtful"), [("gaussian", True), ("uniform", False), ("gamma5", False)])
def test_gaussian_residuals_are_reported(noise, doubtful, rng):
    data, _ = linear_model(CHAIN, 1000, noise, rng=rng)
    graph = lingic.direct_lingam(data)
    assert ("too close to Gaussian" in str(graph)) == doubtful
    assert ("too close to Gaussian" in str(graph.check(data))) == doubtful


def test_normality_test(rng):
    values = rng.laplace(size=50)
    assert normality.kurtosis_z(stats.kurtosis(values, fisher=False), 50) == approx(
        stats.kurtosistest(values)[0]
    )
    pvalues = [normality.gaussian_pvalue(row - row.mean()) for row in rng.normal(size=(3000, 200))]
    assert 0.03 < np.mean(np.array(pvalues) < 0.05) < 0.07
