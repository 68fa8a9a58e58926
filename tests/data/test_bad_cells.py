"""Which cells are set aside, and what that does to graphs and effects."""

import warnings

import lingic
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, compare, direct_lingam, gin, pc
from lingic.simulate import latent_model, linear_model, random_dag, spoil, time_series
from pytest import approx

TRIAL = CausalGraph.from_edges([("x", "y")])
quietly = pytest.mark.filterwarnings("ignore:.*far")


def plain(rng, n=1000):
    return linear_model(random_dag(10, rng=rng), n, "laplace", rng=rng)


def set_aside(data):
    frame = pd.DataFrame(data)
    return CausalGraph.from_edges([], list(frame)).fit(frame).graph.set_aside


@quietly
@pytest.mark.parametrize("n", [500, 2000])
@pytest.mark.parametrize("tail", ["lognormal", "pareto", "standard_cauchy"])
def test_a_tail_is_data(tail, n, rng):
    shape = {"lognormal": (0, 1.5), "pareto": (1.5,), "standard_cauchy": ()}[tail]
    graphs = [direct_lingam(getattr(rng, tail)(*shape, size=(n, 10))) for _ in range(20)]
    assert np.mean([len(graph.edges) for graph in graphs]) <= 0.3
    assert np.mean([graph.set_aside for graph in graphs]) <= 25


def test_a_shock_that_reaches_an_effect_stays(rng):
    x, u = rng.uniform(-1, 1, (2, 500))
    x[0] = 8
    assert set_aside({"x": x, "y": x + u}) == 0


def test_a_rare_large_dose_and_its_effect_stay(rng):
    x, u = rng.normal(size=(2, 1000))
    x[:10] = rng.normal(30, 3, 10)
    assert set_aside({"x": x, "y": x + u}) == 0


def test_a_distant_minority_stays(rng):
    columns = rng.normal(size=(10, 1000))
    columns[:, :80] = rng.normal(25, 2, (10, 80))
    assert sum(set_aside({"x": x}) for x in columns) == 0


@quietly
@pytest.mark.parametrize(("shape", "code"), [((1, 1), -99), ((0, 1.5), 999)])
def test_a_code_beside_a_long_tail(shape, code, rng):
    columns = rng.lognormal(*shape, (30, 1000))
    columns[:, :20] = code
    assert np.mean([set_aside({"x": x}) >= 20 for x in columns]) >= 0.6


@quietly
def test_a_common_value_does_not_account_for_far_cells(rng):
    site = np.arange(1000) < 300
    y = rng.uniform(-1, 1, 1000)
    y[:20] = rng.uniform(50, 100, 20)
    assert set_aside({"site": site, "y": y}) == 20


def test_two_spikes_in_one_row_are_no_edge(rng):
    data = rng.laplace(size=(500, 2))
    data[0] = 30
    assert not direct_lingam(data, robust=False).edges


@quietly
@pytest.mark.parametrize("value", [-99, 9999])
def test_a_common_code(value, rng):
    errors = []
    for data, truth in (plain(rng) for _ in range(10)):
        graph = direct_lingam(spoil(data, 0.08, value, rng=rng))
        assert graph.set_aside == approx(800, abs=5)
        errors.append(compare(graph, truth).shd)
    assert np.mean(errors) < 1


@quietly
@pytest.mark.parametrize("n", [1000, 5000])
def test_cells_in_the_wrong_unit(n, rng):
    errors = []
    for data, truth in (plain(rng, n) for _ in range(11)):
        spoiled = np.where(rng.random(data.shape) < 0.01, 100 * data, data)
        errors.append(compare(direct_lingam(spoiled), truth).shd)
    assert np.median(errors) == 0


@quietly
@pytest.mark.parametrize("count", [1, 80])
@pytest.mark.parametrize(("levels", "code"), [(2, 9), (5, -9), (5, 99), (60, 999)])
def test_a_code_among_whole_numbers(levels, code, count, rng):
    values = rng.integers(levels, size=1000)
    values[:count] = code
    assert set_aside({"x": values}) == count


@quietly
def test_codes_do_not_account_for_each_other(rng):
    data = rng.normal(size=(1000, 3))
    data[:30] = -99
    assert set_aside(np.column_stack([data, np.arange(1000) < 30])) == 90


def slope(data):
    return CausalGraph.from_edges([("x", "y")], list(data)).fit(data).effect("x", "y").value


@quietly
@pytest.mark.parametrize("count", [6, 15, 40])
def test_adjacent_codes(count, rng):
    x = rng.integers(1, 6, 1000) * 1.0
    data = {"x": x, "y": 0.5 * x + rng.laplace(size=1000)}
    x[:count] = np.resize([97, 98, 99], count)
    assert set_aside(data) == count and slope(data) == approx(0.5, abs=0.1)


@quietly
def test_adjacent_codes_do_not_account_for_each_other(rng):
    x = rng.integers(1, 6, 1000)
    items = np.column_stack([x, np.clip(x + rng.integers(-1, 2, 1000), 1, 5)])
    items[:30] = np.resize([97, 98, 99], 30)[:, None]
    assert set_aside(items) == 60


@quietly
def test_wrong_units_do_not_account_for_each_other(rng):
    height = rng.normal(170, 9, 1000)
    x = 0.9 * height - 80 + 8 * rng.laplace(size=1000)
    data = {"height": height, "x": x, "y": 0.4 * x + 8 * rng.laplace(size=1000)}
    height[:10] /= 100
    x[:10] *= 1000
    assert set_aside(data) == approx(20, abs=1) and slope(data) == approx(0.4, abs=0.1)


@quietly
@pytest.mark.parametrize("count", [40, 100])
@pytest.mark.parametrize("mistake", [lambda x: 1000 * x, lambda x: 2024 - x], ids=["grams", "birth years"])
def test_a_bunch_beyond_a_wide_gap_goes_whole(mistake, count, rng):
    x = rng.normal(75, 12, 1000).round(1)
    data = {"x": x, "y": 0.5 * x + 6 * rng.laplace(size=1000)}
    x[:count] = mistake(x[:count])
    assert set_aside(data) == count and slope(data) == approx(0.5, abs=0.1)


@pytest.mark.parametrize("method", [direct_lingam, TRIAL.fit])
@pytest.mark.parametrize(("count", "factor"), [(200, 1000), (100, 0.01)])
def test_a_bunch_too_large_to_go_is_named(count, factor, method, rng):
    x, y = rng.normal(170, 9, (2, 1000))
    x[:count] *= factor
    with pytest.warns(UserWarning, match=f"are kept, .* in {count} rows of 'x'"):
        method({"x": x, "y": y})


def test_cells_that_stay_beyond_a_wide_gap_are_named(rng):
    x, u = rng.uniform(-1, 1, (2, 1000))
    x[:10] = rng.normal(300, 30, 10)
    with pytest.warns(UserWarning, match="are kept, .* in 10 rows of 'x'"):
        assert set_aside({"x": x, "y": x + u}) == 0


@quietly
@pytest.mark.parametrize(
    "draw",
    [lambda rng, n: rng.zipf(2, n), lambda rng, n: 10 * 4.0 ** np.minimum(rng.poisson(1, n), 6)],
    ids=["zipf", "titres"],
)
def test_a_discrete_tail_is_data(draw, rng):
    assert np.mean([set_aside({"x": draw(rng, 2000)}) > 0 for _ in range(50)]) <= 0.15


@quietly
@pytest.mark.parametrize(("weight", "count"), [(0.5, 0), (0, 10)])
def test_rare_values_stay_if_they_lie_on_the_line(weight, count, rng):
    x = rng.choice([5.0, 10, 20, 25, 50, 100, 250], 1000)
    x[:10] = 1000
    y = np.where(x < 1000, 0.5, weight) * x + 60 * rng.laplace(size=1000)
    assert set_aside({"x": x, "y": y}) == count


def test_piles_of_zeros_and_designed_doses_stay(rng):
    works = rng.random(1000) < 0.9
    data = {
        "log earnings": works * rng.normal(10, 0.5, 1000),
        "gains": ~works * rng.lognormal(8, 1, 1000).round(),
        "dose": rng.choice([0, 0.1, 1, 10, 100], 1000),
    }
    assert set_aside(data) == 0


@quietly
@pytest.mark.parametrize("typos", [0, 1])
def test_a_rare_treatment_stays_and_a_typo_beside_it_goes(typos, rng):
    treated = np.arange(300) < 5
    y = 20 * treated + rng.uniform(-1.7, 1.7, 300)
    y[:typos] = 9999
    graph = direct_lingam({"treated": treated, "y": y})
    assert graph.set_aside == typos and graph.adjacency[0, 1] == approx(20, abs=2)


@quietly
def test_order_and_units_do_not_matter(rng):
    data = np.column_stack([rng.standard_cauchy((3000, 4)), rng.laplace(size=(3000, 4))])
    data = np.where(rng.random(data.shape) < 0.01, 100 * data, data)
    changed = rng.permutation(data)[:, ::-1] * [-1e-9, 1e12, 3, -7, 1, 2, 0.1, -1] + [
        0,
        0,
        50,
        -3,
        0,
        0,
        9,
        1,
    ]
    assert set_aside(data) == set_aside(changed) > 80


@pytest.mark.parametrize("method", [direct_lingam, pc, gin, CausalGraph.from_edges([(0, 1)], range(6)).fit])
def test_one_warning_names_the_cells(method, rng):
    data, _ = latent_model(1000, 2, noise="uniform", rng=rng)
    data[:80, 0], data[100:102, 1] = -99, [400, 500]
    message = "-99 in 80 rows of 0; 400 to 500 in 2 rows of 1. Pass robust=False"
    with pytest.warns(UserWarning, match=message) as caught:
        method(data)
    assert len(caught) == 1 and caught[0].filename == __file__


def claims(rng, x):
    return rng.random(len(x)) < 0.01 + 0.02 * x


@quietly
@pytest.mark.parametrize(
    ("outcome", "truth"),
    [
        (lambda rng, x: (1 + x) * rng.lognormal(0, 1.5, len(x)), np.exp(1.125)),
        (lambda rng, x: rng.negative_binomial(0.2, 0.2 / (2.2 + 2 * x)), 2),
        (lambda rng, x: (1 + x) * rng.pareto(2.5, len(x)), 1 / 1.5),
        (lambda rng, x: 50 * claims(rng, x) + rng.normal(size=len(x)), 1),
        (lambda rng, x: np.where(claims(rng, x), 50, rng.normal(size=len(x))), 1),
    ],
)
def test_an_effect_keeps_true_outcomes(outcome, truth, rng):
    coins = rng.integers(2, size=(40, 10_000))
    effects = [TRIAL.fit({"x": x, "y": outcome(rng, x)}).effect("x", "y") for x in coins]
    intervals = [effect.confidence_interval() for effect in effects]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.8


@pytest.mark.parametrize(("value", "count"), [(9999, 1), (4321, 1), (-99, 50), (1e30, 3), (-1e300, 1)])
def test_an_effect_drops_blatant_outcomes_and_gives_both_estimates(value, count, rng):
    x = np.arange(1000) % 2
    y = x + rng.uniform(-1, 1, 1000)
    y[1 : 2 * count : 2] = value
    with pytest.warns(UserWarning, match="set aside"):
        model = TRIAL.fit({"x": x, "y": y})
    with pytest.warns(UserWarning, match=r"is \+[01]\S* without some far-out cells, and \S+ with them"):
        effect = model.effect("x", "y")
    assert effect.value == approx(1, abs=0.15) and (effect.n, effect.n_lost) == (1000 - count, count)
    assert f"Rows used: {1000 - count}, with {count} lost" in str(effect)


@quietly
def test_an_effect_says_what_kept_outcomes_add(rng):
    x = np.arange(10_000) % 2
    model = TRIAL.fit({"x": x, "y": 50 * claims(rng, x) + rng.normal(size=10_000)})
    with pytest.warns(UserWarning, match="without them: .* rows of 'y'. They may be true outcomes"):
        assert model.effect("x", "y").n == 10_000


@quietly
def test_other_columns_bad_cells_cost_an_effect_no_rows(rng):
    x, y, other = rng.uniform(size=(3, 1000))
    other[np.argsort(y)[:20]] = -99
    model = CausalGraph.from_edges([("x", "y"), ("y", "other")]).fit({"x": x, "y": y, "other": other})
    with warnings.catch_warnings(action="error"):
        assert model.effect("x", "y").n == 1000


@quietly
def test_a_lagged_effect_with_a_bad_cell(rng):
    data, _ = time_series(2, 2000, noise="uniform", rng=rng)
    graph = lingic.direct_lingam(data, lags=1)
    clean = graph.fit(data).effect(0, 1, lag=2)
    data[500, 1] = 9999
    assert graph.fit(data).effect(0, 1, lag=2).value == approx(clean.value, abs=clean.stderr)
