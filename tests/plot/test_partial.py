import io
import pickle

import lingic
import matplotlib
import numpy as np
import pandas as pd
import pytest
from lingic import CausalGraph, Edge, Lag, simulate
from lingic._models.curves import curves_of
from lingic.plot._partial import FIT_LABEL, MOST_POINTS
from matplotlib import pyplot as plt

matplotlib.use("agg")


def model_of(data, **options):
    """Every other column is a parent of y."""
    edges = [(name, "y") for name in data if name != "y"]
    return CausalGraph.from_edges(edges, list(data)).fit(data, **options)


def model_given(data, given):
    required = [(name, "y") for name in data if name not in ("y", *given)]
    return lingic.direct_lingam(data, given=given, knowledge=lingic.Knowledge(required=required)).fit(data)


def partials(model):
    return model._additive_fit("y").partials


def line(ax, label=FIT_LABEL):
    return next(own for own in ax.lines if own.get_label() == label).get_data()


def dots(ax):
    marks = [own.get_offsets() for own in ax.collections if own.get_label() == "partial residuals"]
    return np.concatenate([np.zeros((0, 2)), *marks])


def ticks(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_on_linear_data_the_line_and_band_are_least_squares(rng):
    a, b, noise = rng.uniform(-1, 1, (3, 2000))
    a, b = 50 + 10 * a, a + b
    y = 7 + 0.3 * a - 2 * b + noise
    design = np.column_stack([np.ones(2000), a, b])
    pulls = np.linalg.pinv(design)
    residuals = y - design @ pulls @ y
    model = model_of({"a": a, "b": b, "y": y})
    partial = partials(model)[0]
    at = np.column_stack([np.ones_like(partial.grid), partial.grid, np.full_like(partial.grid, b.mean())])
    assert np.allclose(line(model.plot("y")[0]), [partial.grid, at @ pulls @ y])
    assert np.allclose(partial.margins, 1.96 * np.sqrt((at @ pulls) ** 2 @ residuals**2), rtol=0.01)
    assert np.allclose(np.diff(partial.means) / np.diff(partial.grid), model.graph.edges[0].weight)


def test_a_line_in_the_normal_scores_does_not_win_by_chance():
    for seed in range(40):
        a, b, noise = simulate.sources(2000, 3, "uniform", rng=seed).T
        for partial in partials(model_of({"a": a, "b": a + b, "y": a + 0.3 * b + noise})):
            assert np.ptp(np.diff(partial.means) / np.diff(partial.grid)) < 1e-6


def test_curves_match_a_dense_regression_on_the_whole_rows(rng):
    a, b, noise = rng.normal(size=(3, 1500))
    kind = rng.integers(3, size=1500)
    y = np.sin(2 * a) + b**2 + kind % 2 + 0.4 * noise
    a[:100], y[100:150] = np.nan, np.nan
    data = {"a": a, "b": b, "kind": np.array(["p", "q", "r"])[kind], "y": y}
    model = model_of(data, nan_policy="omit", robust=False)
    shapes = curves_of(model._linear, model._equations.core).shapes_of_mean(3, [0, 1, 2])
    cells = {0: a[150:], 1: b[150:], 2: kind[150:] * 1.0}

    def design(cells):
        return np.column_stack([np.ones(1350), *shapes.regressors(cells)])

    slopes = np.linalg.lstsq(design(cells), y[150:], rcond=1e-9)[0]
    for parent, partial in enumerate(partials(model)):
        means = [(design(cells | {parent: np.full(1350, at)}) @ slopes).mean() for at in partial.grid]
        assert np.allclose(partial.means, means, atol=1e-6)
        on_grid = np.isin(cells[parent], partial.grid)
        left = partial.partial_residuals - np.interp(cells[parent], partial.grid, partial.means)
        assert np.allclose(left[on_grid], (y[150:] - design(cells) @ slopes)[on_grid], atol=1e-6)


def test_given_is_taken_out_even_with_thousands_of_labels(rng):
    site = np.repeat(np.arange(2000), 3)
    level = rng.normal(size=2000)[site]
    x = level + rng.uniform(-1, 1, 6000)
    y = 2 * x - 5 * level + rng.uniform(-1, 1, 6000)
    (partial,) = partials(model_given({"x": x, "y": y, "site": pd.Categorical(site)}, ["site"]))
    within_x, within_y = (own - own.reshape(-1, 3).mean(axis=1)[site] for own in (x, y))
    slope = within_x @ within_y / (within_x @ within_x)
    assert np.allclose(partial.means, y.mean() + slope * (partial.grid - x.mean()))
    error = np.sqrt((1 / 6000 + (partial.grid - x.mean()) ** 2 / (within_x @ within_x)) / 3)
    assert np.allclose(partial.margins, 1.96 * error, rtol=0.05)


@pytest.mark.parametrize(
    "shape", [lambda x: x, lambda x: x**2, lambda x: np.sin(2 * x)], ids=["line", "U", "wave"]
)
def test_the_band_covers_95_percent_under_unequal_spread(shape, rng):
    covered = []
    for _ in range(200):
        a, b = rng.uniform(-2, 2, (2, 500))
        mean = shape(a) + (a + b)
        y = mean + (0.2 + 0.5 * np.abs(a)) * rng.normal(size=500)
        partial = partials(model_of({"a": a, "b": a + b, "y": y}))[0]
        truth = mean.mean() + shape(partial.grid) - shape(a).mean()
        covered.append(np.mean(np.abs(partial.means - truth) <= partial.margins))
    assert 0.92 < np.mean(covered) < 0.985


def test_labels_show_their_means_and_their_own_text(rng):
    names = ["$a^$", "_b", "c\\$"]
    codes = np.r_[rng.integers(2, size=299), 2]
    y = codes + rng.uniform(size=300)
    model = model_of({"$x^$": np.array(names)[codes], "y": y})
    (ax,) = model.plot("y")
    ax.figure.savefig(io.BytesIO())
    assert (ax.get_xlabel(), ticks(ax.xaxis)) == ("$x^$", names)
    assert np.allclose(line(ax)[1], [y[codes == code].mean() for code in range(3)])
    # The last label has one row, and so no residual.
    assert partials(model)[0].margins[2] == pytest.approx(1.96 * 12**-0.5, rel=0.15)


def test_few_values_are_the_only_ones_drawn_through(rng):
    dose = rng.choice([0.0, 1, 5, 20], 600)
    (ax,) = model_of({"dose": dose, "y": np.sqrt(dose) + rng.uniform(size=600)}).plot("y")
    assert np.allclose(line(ax), [[0, 1, 5, 20], np.sqrt([0, 1, 5, 20]) + 0.5], atol=0.1)


def test_a_yes_no_node_shows_binned_shares(rng):
    x = rng.normal(size=3000)
    (ax,) = model_of({"x": x, "y": np.where(x + rng.logistic(size=3000) > 0, "yes", "no")}).plot("y")
    centres, shares = line(ax, "binned means")
    assert ax.get_ylabel() == "share with y = yes" and not len(dots(ax))
    assert np.allclose(shares, 1 / (1 + np.exp(-centres)), atol=0.12)
    assert -0.06 < ax.get_ylim()[0] < ax.get_ylim()[1] < 1.06


def test_a_rating_has_its_labels_on_the_axis(rng):
    x, names = rng.normal(size=1000), ["low", "middle", "high"]
    y = pd.Categorical.from_codes(np.digitize(x + rng.normal(size=1000), [-1, 1]), names, ordered=True)
    assert ticks(model_of({"x": x, "y": y}).plot("y")[0].yaxis) == names


def test_many_skewed_rows_give_the_same_few_dots_on_a_log_scale(rng):
    x, noise = rng.normal(size=(2, 100_000))
    model = model_of({"x": np.exp(2 * x), "y": x + noise}, robust=False)
    (first,), (second,) = model.plot("y"), pickle.loads(pickle.dumps(model)).plot("y")
    assert first.get_xscale() == "log" and len(dots(first)) == MOST_POINTS
    assert np.array_equal(dots(first), dots(second))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_only_scale_the_picture(unit, rng):
    x, noise = rng.uniform(size=(2, 300))
    (plain,), (scaled,) = (partials(model_of({"x": x * own, "y": (x + noise) * own})) for own in (1, unit))
    assert np.allclose([scaled.means / unit, scaled.margins / unit], [plain.means, plain.margins])


def test_parents_that_copy_each_other_get_a_note_and_no_line(rng):
    a, b, noise = rng.uniform(size=(3, 300))
    axes = model_of({"a": a, "copy": 2 * a, "b": b, "y": a + b + noise}).plot("y")
    assert [(len(ax.texts), bool(ax.lines)) for ax in axes] == [(1, False), (1, False), (0, True)]


def test_a_past_value_is_a_parent(rng):
    x, noise = rng.uniform(-1, 1, (2, 1000))
    data = {"x": x, "y": 2 * np.roll(x, 1) + noise}
    model = lingic.direct_lingam(data, lags=1).fit(data)
    (ax,) = model.plot("y")
    assert ax.get_xlabel() == "x[t-1]" and np.polyfit(*line(ax), 1)[0] == pytest.approx(2, abs=0.1)
    with pytest.raises(ValueError, match="no parents"):
        model.plot(Lag("x", 1))


def test_it_draws_in_the_users_axes(rng):
    a, b, noise = rng.uniform(size=(3, 200))
    model = model_of({"a": a, "b": b, "y": a + noise})
    _, axes = plt.subplots(2, 1, squeeze=False)
    assert list(model.plot("y", ax=axes)) == list(axes.flat)
    assert [ax.get_xlabel() for ax in axes.flat] == ["a", "b"] and len(plt.get_fignums()) == 1
    assert model_of({"a": a, "y": a + noise}).plot("y", ax=axes[0, 0]).shape == (1,)
    with pytest.raises(ValueError, match="one Axes for each parent, and 'y' has 2 parents"):
        model.plot("y", ax=axes[0, 0])
    with pytest.raises(TypeError, match="ax must be"):
        model.plot("y", ax=[1, 2])


@pytest.mark.parametrize(
    ("edges", "confounded", "node", "message"),
    [
        ([("a", "b")], [], "c", "'c' is no node of the graph"),
        ([("a", "b")], [], "a", "'a' has no parents"),
        ([("a", "kind")], [], "kind", "'kind' is an unordered category"),
        ([Edge("a", "b", directed=False)], [], "b", "needs directed edges"),
        ([("a", "b")], [("a", "b")], "b", "'b' shares a hidden cause with 'a'"),
    ],
)
def test_errors(edges, confounded, node, message, rng):
    data = {"a": rng.uniform(size=200), "b": rng.uniform(size=200), "kind": rng.choice(list("pqr"), 200)}
    model = CausalGraph.from_edges(edges, list(data), confounded=confounded).fit(data)
    with pytest.raises(ValueError, match=message):
        model.plot(node)
    assert not plt.get_fignums()


def test_a_latent_graph_is_refused():
    data, _ = simulate.latent_model(500, noise="exponential", rng=0)
    with pytest.raises(ValueError, match="among observed nodes"):
        lingic.gin(data).fit(data).plot(0)


def test_parents_that_share_no_rows_are_refused(rng):
    a, b, y = rng.uniform(size=(3, 200))
    a[:100], b[100:] = np.nan, np.nan
    with pytest.raises(ValueError, match="present in 0 rows"):
        model_of({"a": a, "b": b, "y": y}, nan_policy="omit").plot("y")
