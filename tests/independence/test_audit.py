"""A seeded slice of benchmarks/audit.py, and the nulls that its kinds of fault stand for."""

from itertools import combinations

import audit
import lingic
import numpy as np
import pandas as pd
import pytest
from audit_cells import KINDS, SIZES, WAYS, Cell, cells, column

CONDITIONAL = ["test", "combined_test", "nonlinear_test", "hsic"]


def assert_level(pvalues, lowest=0.025):
    """The bounds are 0.08 and 0.003, with two standard errors to spare."""
    error = 2 / len(pvalues) ** 0.5
    assert lowest - 0.15 * error <= np.mean(np.less_equal(pvalues, 0.05)) <= 0.08 + 0.22 * error
    assert np.sum(np.less_equal(pvalues, 0.001)) <= 3 + 0.003 * len(pvalues)


def test_the_cells_cover_every_pair_of_factors(rng):
    counts = {"x": len(KINDS), "y": len(KINDS), "given": len(KINDS), "way": len(WAYS), "n": len(SIZES)}
    found = cells(rng)
    for a, b in combinations(counts, 2):
        assert len({(getattr(cell, a), getattr(cell, b)) for cell in found}) == counts[a] * counts[b]


@pytest.mark.parametrize(("n", "draws", "lowest"), [(50, 40, 0.015), (500, 25, 0.03)])
def test_a_slice_of_the_audit(n, draws, lowest, rng):
    pooled = {name: [] for name in audit.TESTS}
    for cell in (cell for cell in cells(rng) if cell.n == n):
        names = [name for name in audit.tests_of(cell) if name != "scit" or n == 50]
        for name, pvalues in audit.run_cell(cell, names, draws, rng).items():
            assert np.mean(pvalues <= 0.05) < 0.35, (name, cell)
            pooled[name].extend(pvalues)
    for pvalues in filter(None, pooled.values()):
        assert_level(pvalues, lowest)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("coin", "coin", "count", "not at all", (), 3000),
        Cell("normal", "normal", "count", "not at all", (), 3000),
        Cell("count", "count", "count", "line", (), 1000),
        Cell("rare coin", "rare coin", "rating", "not at all", (), 1000),
        Cell("skewed", "skewed", "coin", "groups", ("coin",), 500),
        Cell("mostly zeros", "skewed", "category", "spread", ("category",), 1000),
        Cell("rare coin", "coin", "category", "step", ("category",), 500),
        Cell("normal", "count", "category", "interaction", ("category",), 500),
        Cell("normal", "count", "category", "interaction", ("normal",), 500),
        Cell("normal", "coin", "normal", "step", ("normal", "normal"), 50),
        Cell("category", "category", "normal", "absent", (), 500),
        Cell("category", "rating", "normal", "groups", (), 500),
    ],
    ids=str,
)
def test_hard_cells(cell, rng):
    names = [name for name in audit.tests_of(cell) if name in CONDITIONAL]
    for pvalues in audit.run_cell(cell, names, 400, rng).values():
        assert_level(pvalues, lowest=0.02)


def test_two_categories_of_many_labels_given_curves(rng):
    def pvalue():
        z = rng.lognormal(size=(3, 3000))
        shift = np.tanh(2 * (z - 1.6)).sum(axis=0)
        return lingic.nonlinear_test(*(column("category", shift, 1.0, rng) for _ in "xy"), list(z)).pvalue

    assert 0.42 < np.mean([pvalue() for _ in range(100)]) < 0.65


def test_scit_given_rare_coins_that_interact(rng):
    def pvalue():
        a, b = given = 1.0 * (rng.random((2, 2000)) < 0.05)
        x, y = rng.poisson(1.5 + 2 * a * b), rng.random(2000) < 0.03 + 0.3 * a * b
        return lingic.scit(x, y, list(given), n_resamples=99, robust=False).pvalue

    assert_level([pvalue() for _ in range(400)])


SHAPES = {
    "a step": (20_000, lambda z: 2.0 * (z[0] > 0.3)),
    "stairs": (3000, lambda z: 1.5 * np.floor(z[0])),
    "three cycles": (5000, lambda z: 2 * np.sin(3 * z[0])),
    "two steps at once": (5000, lambda z: 3.0 * (z[0] > 0) * (z[1] > 0)),
    "a mean for each code": (1000, lambda z: np.sin(7 * z[2])),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_shapes_that_no_smooth_basis_follows(shape, rng):
    n, common = SHAPES[shape]
    pvalues = []
    for _ in range(200):
        u, v, *z = rng.normal(size=(4, n))
        z.append(rng.integers(52, size=n))
        given = {"two steps at once": z[:2], "a mean for each code": z[2]}.get(shape, z[0])
        pvalues.append(lingic.test(common(z) + u, common(z) + v, given).pvalue)
    assert_level(pvalues)
    assert lingic.test(common(z) + u, common(z) + v + u / 5, given).pvalue < 1e-3


@pytest.mark.parametrize(("n", "width"), [(100, 6), (300, 10), (1000, 20)])
def test_a_product_among_many_columns(n, width, rng):
    samples = rng.normal(size=(400, width + 2, n))
    assert_level([lingic.test(*(z[2] * z[3] + z[:2]), z[2:].T).pvalue for z in samples], lowest=0.015)


def test_a_slope_for_each_group(rng):
    pvalues = []
    for z, u, v in rng.normal(size=(600, 3, 300)):
        group = rng.integers(30, size=300)
        common = z * rng.normal(1, 0.5, 30)[group]
        pvalues.append(lingic.test(common + u, common + v, {"z": z, "group": pd.Categorical(group)}).pvalue)
    assert_level(pvalues)


@pytest.mark.parametrize(("n", "width", "labels"), [(60, 2, 0), (300, 5, 0), (1000, 8, 0), (200, 2, 6)])
def test_the_order_of_given_and_of_its_labels_does_not_matter(n, width, labels, rng):
    for u, v, *z in rng.normal(size=(60, width + 2, n)):
        codes = rng.integers(labels, size=(2, n)) if labels else []
        given = dict(enumerate([*z, *map(pd.Categorical, codes)]))
        turned = dict(enumerate([*(pd.Categorical(-own) for own in codes[::-1]), *z[::-1]]))
        first, second = (lingic.nonlinear_test(sum(z) + u, sum(z) + v, own).pvalue for own in (given, turned))
        assert first == pytest.approx(second, rel=1e-3)


@pytest.mark.parametrize(
    ("x", "noise", "n"),
    [("mostly zeros", "rare coin", 3000), ("rare coin", "mostly zeros", 3000), ("rare coin", "coin", 80)],
)
def test_residual_level_on_a_sparse_regressor(x, noise, n, rng):
    cell = Cell(x, noise, "normal", "absent", (), n)
    assert_level(audit.run_cell(cell, ["residual_test"], 1000, rng)["residual_test"], lowest=0.012)


def test_counts_given_a_count(rng):
    pvalues = []
    for z in rng.poisson(3, (600, 1000)):
        pvalues.append(lingic.test(*rng.poisson(np.exp(0.3 * (z - 3)), (2, 1000)), z).pvalue)
    assert_level(pvalues)


def test_skewed_noise_given_five_columns_is_not_conservative(rng):
    pvalues = []
    for data in rng.exponential(size=(2500, 7, 500)):
        common = rng.uniform(0.3, 1, (2, 5)) @ data[2:]
        pvalues.append(lingic.test(*(common + data[:2]), data[2:].T).pvalue)
    assert 0.03 <= np.mean(np.less_equal(pvalues, 0.05)) <= 0.065


def test_scit_on_small_groups(rng):
    pairs = pd.Categorical(np.arange(200) // 2)
    samples = rng.exponential(size=(500, 2, 200))
    assert_level([lingic.scit(x, y, pairs, n_resamples=39).pvalue for x, y in samples])


def test_rare_values_that_coincide_are_dependent(rng):
    for _ in range(10):
        x, y = rng.random((2, 2000)) < 0.01
        y[np.flatnonzero(x)[:6]] = True
        z = rng.normal(size=2000)
        assert lingic.nonlinear_test(x, y).pvalue < 1e-3 and lingic.nonlinear_test(x, y, z).pvalue < 1e-2


def test_a_residual_that_is_rounding_error_in_most_rows(rng):
    cell = Cell("mostly zeros", "rare coin", "rare coin", "curve", ("category",), 50)
    for _ in range(2000):
        assert 0 < lingic.test(*cell.draw(rng)).pvalue <= 1


@pytest.mark.parametrize("table", ["actg175", "nsw_lalonde", "concrete", "wine_red"])
def test_real_columns_against_shuffled_ones(table, shared, rng):
    found = audit.run_table(audit.real_table(shared / "real", table), ["test", "nonlinear_test"], 300, rng)
    for pvalues in found.values():
        assert_level(pvalues)


@pytest.mark.parametrize("linked", [True, False])
def test_two_large_categories_against_their_indicators(linked, rng):
    first = np.append(np.arange(40), rng.integers(40, size=560))
    second = rng.integers(30, size=600) if linked else first // 20 * 15 + rng.integers(15, size=600)
    x, y, z = rng.normal(size=(3, 600)) + np.sin(first) + np.cos(second)
    absorbed = lingic.fisher_z(x, y, {"a": pd.Categorical(first), "b": pd.Categorical(second), "z": z})
    dense = lingic.fisher_z(x, y, np.column_stack([np.eye(40)[first], np.eye(30)[second], z]))
    assert absorbed.statistic == pytest.approx(dense.statistic, rel=1e-6)
