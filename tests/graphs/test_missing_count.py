"""A graph's count of missing cells."""

import lingic
import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def whole(rng):
    x, noise, z = rng.uniform(size=(3, 500))
    return pd.DataFrame({"x": x, "y": x + noise, "z": z, "site": rng.choice(["a", "b", "c"], 500)})


@pytest.fixture
def gappy(whole):
    frame = whole.copy()
    frame.loc[10:12, "x"], frame.loc[12, "z"], frame.loc[20, "site"] = np.nan, np.nan, None
    return frame


@pytest.mark.parametrize("options", [{}, {"given": "z"}, {"lags": 1}])
@pytest.mark.parametrize("method", [lingic.direct_lingam, lingic.pc])
def test_each_missing_cell_counts_once(method, options, gappy):
    graph = method(gappy, nan_policy="omit", **options)
    assert graph.missing == 5 and str(graph).endswith(f"Rows used: {graph.n}, with 5 cells missing")


def test_cells_set_aside_are_counted_apart(gappy):
    gappy.loc[30, "y"] = 9999
    with pytest.warns(UserWarning, match="9999|9,999"):
        graph = lingic.direct_lingam(gappy, nan_policy="omit")
    assert str(graph).endswith(", with 5 cells missing and 1 far-out cell set aside")


def test_a_fit_counts_the_cells_that_it_reads(whole, gappy):
    refitted = lingic.direct_lingam(gappy, nan_policy="omit").fit(whole).graph
    assert refitted.missing == 0 and str(refitted).endswith("Rows used: 500")
    assert lingic.CausalGraph.from_edges([("x", "y")]).fit(gappy, nan_policy="omit").graph.missing == 3
