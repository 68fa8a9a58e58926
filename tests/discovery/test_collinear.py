"""Which columns are refused as collinear, and which are named."""

import numpy as np
import pytest
from lingic import direct_lingam, pc
from lingic.simulate import time_series


def labelled(codes):
    return [f"label {code}" for code in codes]


def rare_codes(rng):
    chances = np.arange(1, 41) ** -1.5
    return rng.choice(40, 500, p=chances / chances.sum())


def test_independent_categories_with_rare_labels_get_no_edge(rng):
    graphs = [direct_lingam({name: labelled(rare_codes(rng)) for name in "ab"}) for _ in range(30)]
    assert sum(len(graph.edges) for graph in graphs) <= 1


def test_dependent_ones_do(rng):
    codes = rare_codes(rng)
    copy = np.where(rng.random(500) < 0.8, codes, rare_codes(rng))
    assert len(direct_lingam({"a": labelled(codes), "b": labelled(copy)}).edges) == 1


@pytest.mark.parametrize("method", [direct_lingam, pc])
def test_categories_may_share_a_label(method, rng):
    plan = rng.integers(3, size=500)
    backup = np.where(plan == 2, 2, rng.integers(2, size=500))
    assert len(method({"plan": labelled(plan), "backup": labelled(backup)}).edges) == 1


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("states", [2, 3])
def test_a_column_that_a_category_determines_is_refused(states, step, rng):
    city = rng.integers(6, size=500)
    columns = [("city", labelled(city)), ("state", labelled(city % states))]
    with pytest.raises(ValueError, match=r"collinear.*Drop 'state', which"):
        direct_lingam(dict(columns[::step]))


def test_auto_lags_name_only_the_collinear_pair(rng):
    for _ in range(3):
        walks = time_series(13, 2000, rng=rng)[0].cumsum(axis=0)
        with pytest.raises(ValueError, match=r"columns 3, 13 are collinear.*Drop 13, which"):
            direct_lingam(np.column_stack([walks, 1.8 * walks[:, 3] + 32]), lags="auto")
