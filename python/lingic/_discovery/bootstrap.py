"""A discovery method, rerun on resamples of the rows."""

import dataclasses
from collections.abc import Callable
from functools import partial
from itertools import count as count_from
from typing import Any, Literal

import numpy as np

from lingic._data.arguments import MIN_ROWS, NAN_POLICIES
from lingic._data.feedback import Progress, warn, without_warnings
from lingic._data.options import check_choice, resampling
from lingic._data.rows import take_rows, whole_rows
from lingic._data.typing import Data, Floats, Name, NanPolicy, Seed
from lingic._discovery import resamples
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._discovery.collinear import Degenerate
from lingic._discovery.discover.method import discover
from lingic._discovery.gin.method import gin
from lingic._discovery.lingam.method import direct_lingam
from lingic._discovery.pc.method import pc
from lingic._graphs.graph import CausalGraph
from lingic._models.unpruned import unpruned_effects

Method = Callable[..., CausalGraph]
MOST_ATTEMPTS = 100


def bootstrap(
    data: Data,
    method: Method = direct_lingam,
    *,
    n_resamples: int = 200,
    resample: Literal["auto", "bootstrap", "half"] = "auto",
    rng: Seed = 0,
    n_jobs: int | None = None,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
    **options: Any,
) -> BootstrapResult:
    """Rerun a discovery method on resampled rows, to see how stable its graph is.

    A resample whose columns happen to be collinear or constant is drawn again, with a warning.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    method : callable
        Takes the resampled table and returns a `CausalGraph`.
    resample : {"auto", "bootstrap", "half"}
        "bootstrap" draws n rows with replacement, and "half" draws n / 2 without. Repeated rows
        inflate every independence test, so "auto" is "half" for any method but `direct_lingam` or a
        `functools.partial` of it, and with ``hidden=True``. It cannot see inside a function of your own.
        One that returns `Lag` nodes that are not columns always gets half of the rows: as blocks in time
        order, or as whole units if there are at least 16.
    rng : int, numpy.random.Generator or None
        Seeds the resamples. The result does not depend on where they run.
    n_jobs : int, optional
        joblib's workers. By default, what `joblib.parallel_config` sets, or else every core.
    nan_policy, progress
        As for `direct_lingam`. A function of your own gets the whole rows only.
    **options
        They go to the method. With `lags`, lingic's methods draw each row together with its past.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b = np.random.default_rng(0).uniform(-1, 1, (2, 500))
    >>> result = lingic.bootstrap({"rain": a, "mud": a + b}, n_resamples=50, n_jobs=1)
    >>> result.edge_probability
    array([[0., 1.],
           [0., 0.]])
    """
    import joblib

    check_choice("resample", resample, ("auto", "bootstrap", "half"))
    check_choice("nan_policy", nan_policy, NAN_POLICIES)
    if not callable(method):
        raise TypeError(f"method must be a function such as lingic.pc; got {method!r}")
    (count, seed), bars = resampling(n_resamples, rng), Progress(progress)
    method = partial(method, **options)
    is_ours = method.func in (discover, direct_lingam, pc, gin)
    if nan_policy != "raise" and is_ours:
        method = partial(method, nan_policy=nan_policy)
    elif nan_policy != "raise":
        data = take_rows(data, whole_rows(data))
    is_plain_lingam = method.func is direct_lingam and not method.keywords.get("hidden")
    with_replacement = resample == "bootstrap" or (resample == "auto" and is_plain_lingam)
    # The run on all the rows raises any error or warning once, and in the caller's process.
    whole = _graph(method, data)
    with without_warnings():
        if is_ours:
            method = partial(method, progress=False)
            source = resamples.of_sample(data, whole, with_replacement, unpruned=is_plain_lingam)
        else:
            source = resamples.of_table(data, whole, with_replacement)
    if not source.with_replacement and (rows := whole.n or source.rows) // 2 < MIN_ROWS:
        raise ValueError(f"half-samples need at least {2 * MIN_ROWS} rows; got {rows}")
    job = joblib.delayed(partial(_run, method, source, whole.nodes, seed))

    backend, configured_jobs = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        n_jobs=(configured_jobs or -1) if n_jobs is None else n_jobs,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    runs = []
    # Threads share one list of filters and restore it in any order, so it is also set around them all.
    with without_warnings(), bars.stage("Bootstrap", count, "resample") as advance:
        for run in parallel(job(number) for number in range(count)):
            runs.append(run)
            advance(1)
    graphs, unpruned, attempts = zip(*runs, strict=True)
    if redrawn := np.count_nonzero(attempts):
        warn(f"{redrawn} of {count} resamples had collinear or constant columns, and were drawn again")
    has_unpruned = all(own is not None for own in unpruned)
    return BootstrapResult(
        whole,
        graphs,
        "bootstrap" if source.with_replacement else "half",
        np.array(unpruned) if has_unpruned else None,
    )


def _graph(method: Method, data: Data) -> CausalGraph:
    graph = method(data)
    if not isinstance(graph, CausalGraph):
        raise TypeError(f"method must return a lingic.CausalGraph; it returned a {type(graph).__name__}")
    return graph


def _run(
    method: Method, source: resamples.Resamples, nodes: tuple[Name, ...], seed: int, number: int
) -> tuple[CausalGraph, Floats | None, int]:
    """One resample's graph, its effects with no edge left out, and how many draws were degenerate."""
    generator = np.random.default_rng([seed, number])
    for attempt in count_from():
        rows = source.draw(generator)
        try:
            taken = source.take(rows)
            # Another process does not inherit the caller's filter.
            with without_warnings():
                graph = _graph(method, taken)
            break
        except ValueError as error:
            if not isinstance(error, Degenerate) or attempt == MOST_ATTEMPTS:
                error.add_note(
                    f"This was in resample {number}. The method works on all {source.rows} rows, so they "
                    f"may be too few to resample."
                )
                raise
    unpruned = None
    if graph.nodes == nodes and (linear := source.linear(rows, taken)) is not None:
        unpruned = unpruned_effects(graph, linear, generator)
    # Separating sets are quadratic in the columns, and the summary does not use them.
    return dataclasses.replace(graph, separating_sets={}), unpruned, attempt
