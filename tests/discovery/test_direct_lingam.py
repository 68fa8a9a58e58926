import lingic
import numpy as np
import pytest
import reference
from lingic import compare, direct_lingam
from lingic.simulate import linear_model, random_dag
from pytest import approx
from scipy import stats


def model(rng, n=300, size=7, noise="mixed"):
    return linear_model(random_dag(size, rng=rng), n, noise, rng=rng)


def standardized(data):
    return (data - data.mean(axis=0)) / data.std(axis=0, ddof=1)


def textbook_order(data, score, rule):
    columns, order = dict(enumerate(data.T)), []

    def residual(j, i):
        return columns[j] - np.polyfit(columns[i], columns[j], 1)[0] * columns[i]

    while columns:
        table = np.array(
            [[0 if i == j else score(columns[i], residual(j, i)) for j in columns] for i in columns]
        )
        terms = table if rule == "sum" else np.maximum(table - table.T, 0) ** 2
        order.append(list(columns)[terms.sum(axis=1).argmin()])
        columns = {j: residual(j, order[-1]) for j in columns if j != order[-1]}
    return tuple(order)


@pytest.mark.parametrize("rule", ["difference", "sum"])
@pytest.mark.parametrize("measure", ["lingic", "hsic"])
def test_order_against_the_textbook_loop(measure, rule, rng):
    def score(x, residual):
        return {"lingic": lingic.test, "hsic": lingic.hsic}[measure](x, residual).statistic

    for _ in range(4):
        data, _ = model(rng, 150, 10)
        expected = textbook_order(data, score, rule)
        assert direct_lingam(data, measure=measure, rule=rule, refine=False, robust=False).order == expected
        assert direct_lingam(data, measure=score, rule=rule, refine=False, robust=False).order == expected


@pytest.mark.peers
def test_pwling_gives_the_order_of_the_lingam_package(rng):
    from lingam import DirectLiNGAM

    for _ in range(12):
        data, _ = model(rng)
        expected = tuple(DirectLiNGAM().fit(data).causal_order_)
        assert direct_lingam(data, measure="pwling", refine=False, robust=False).order == expected


def test_refinement_ends_at_a_local_optimum_of_the_dense_score(rng):
    data = standardized(linear_model(random_dag(6, 1.5, rng=rng), 200, rng=rng)[0])

    def parents(node, kept):
        """By backward elimination."""

        def cost(causes):
            return 200 * np.log(reference.residual(data[:, node], data[:, causes]).var()) + np.log(
                1200
            ) * len(causes)

        best = min(([other for other in kept if other != cause] for cause in kept), key=cost, default=None)
        return kept if best is None or cost(kept) <= cost(best) else parents(node, best)

    def score(order):
        return sum(
            reference.family_score(data, node, parents(node, order[:place]))
            for place, node in enumerate(order)
        )

    best = list(direct_lingam(data).order)
    for node in best:
        rest = [other for other in best if other != node]
        assert min(score([*rest[:place], node, *rest[place:]]) for place in range(6)) > score(best) - 1e-3


@pytest.mark.parametrize(
    ("noise", "n", "step", "most"),
    [("mixed", 200, 0, 1.2), ("poisson", 200, 0, 0.6), ("binary", 200, 0, 0.6), ("mixed", 2000, 1, 1.2)],
)
def test_accuracy(noise, n, step, most, rng):
    distances = []
    for _ in range(40):
        data, truth = model(rng, n, 8, noise)
        if step:
            data[:, :3] = np.round(standardized(data[:, :3]) / step)
        distances.append(compare(direct_lingam(data), truth).shd)
    assert np.mean(distances) < most


def test_refinement_does_not_trade_a_dense_graph_for_a_sparser_one(rng):
    models = [linear_model(random_dag(12, 11, rng=rng), 300, "laplace", rng=rng) for _ in range(30)]
    refined, greedy = (
        np.mean([compare(direct_lingam(data, refine=refine), truth).shd for data, truth in models])
        for refine in (True, False)
    )
    assert refined < greedy


def test_a_coarse_effect_is_not_taken_for_a_root(rng):
    cause, noise = rng.laplace(size=(2, 20_000))
    assert direct_lingam({"grade": np.round((cause + noise) / 2), "skill": cause}).order == ("skill", "grade")


def test_weights_and_pvalues_are_least_squares(rng):
    a, b = rng.uniform(size=(2, 400))
    (edge,) = direct_lingam({"a": 1000 * a + 5, "b": 0.7 * a + b}).edges
    fit = stats.linregress(1000 * a + 5, 0.7 * a + b)
    assert edge.standardized_weight == approx(fit.rvalue)
    assert (edge.cause, edge.weight, np.log(edge.pvalue)) == (
        "a",
        approx(fit.slope),
        approx(np.log(fit.pvalue)),
    )


def test_without_pruning_every_predecessor_is_a_parent(rng):
    data, _ = model(rng)
    graph = direct_lingam(data, prune=False)
    *causes, last = graph.order
    slopes = np.linalg.lstsq(data[:, causes] - data[:, causes].mean(axis=0), data[:, last], rcond=None)[0]
    assert len(graph.edges) == 21 and graph.adjacency[causes, last] == approx(slopes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"measure": "kernel"}, "'lingic', 'hsic', 'pwling'"),
        ({"rule": "max"}, "'difference', 'sum'"),
        ({"measure": lambda x, r: np.nan}, "finite number"),
    ],
)
def test_bad_options(options, message, rng):
    with pytest.raises(ValueError, match=message):
        direct_lingam(model(rng)[0], **options)


def test_exact_ties_in_a_factorial_design_break_the_same_way(on_threads):
    design = np.tile(np.indices((2, 3, 4, 5, 2, 3)).reshape(6, -1).T, (8, 1))
    first, *others = on_threads(lambda: direct_lingam(design))
    assert not first.edges and all(other == first for other in others)
