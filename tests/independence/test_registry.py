from functools import partial

import lingic
import numpy as np
import pytest
from lingic._data.table import Table
from lingic._independence.custom import Custom
from lingic._independence.registry import find_test


@pytest.mark.parametrize(
    "function",
    [
        partial(lingic.scit, gamma=2),
        partial(lingic.scit, standardize=False, alternative="greater", n_resamples=77, rng=5),
        partial(lingic.test, one_way=True, bandwidth=0.7, nan_policy="omit"),
        partial(lingic.hsic, null="permutation", n_resamples=50, rng=[1, 2]),
        partial(lingic.test, null="asymptotic"),
        lingic.combined_test,
    ],
)
@pytest.mark.parametrize("given", [[], [2, 3]])
def test_a_partial_runs_in_batches_and_equals_its_calls(function, given, rng):
    data = rng.laplace(size=(5, 150)) * [[0.1], [3], [1], [20], [1]] + 7
    test, queries = find_test(function), np.array([[0, 1, *given], [4, 1, *given]], np.int32)
    assert not isinstance(test, Custom)
    expected = [function(data[x], data[y], data[z].T).pvalue for x, y, *z in queries]
    assert test.resolving(1e-4).many(Table(tuple(range(5)), list(data)), queries)[1].tolist() == expected


def test_a_generator_is_drawn_from_once_per_call(rng):
    assert isinstance(find_test(partial(lingic.scit, rng=rng)), Custom)


def test_the_core_takes_no_names():
    with pytest.raises(TypeError):
        lingic._core.Test.kernel("hsci", lingic._core.Null.Moments(), None)
