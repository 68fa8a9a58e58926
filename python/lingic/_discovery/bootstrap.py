"""A discovery method, rerun on resamples of the rows."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import numpy as np

from lingic._data.arguments import MIN_ROWS, check_rows, complete_rows
from lingic._data.convert import Columns, to_columns
from lingic._data.feedback import Progress, quiet, warn
from lingic._data.options import check_choice, resampling
from lingic._data.table import read_columns
from lingic._data.typing import Data, Floats, Indices, NanPolicy, Seed
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._discovery.lingam.method import direct_lingam
from lingic._discovery.problem import Degenerate
from lingic._graphs.graph import CausalGraph

Method = Callable[[Any], CausalGraph]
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
) -> BootstrapResult:
    """Rerun a discovery method on resampled rows, to see how stable its graph is.

    A resample whose columns happen to be collinear or constant is drawn again, with a warning.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table.
    method : callable
        Takes the resampled table and returns a `CausalGraph`. Set its options with `functools.partial`.
    resample : {"auto", "bootstrap", "half"}
        "bootstrap" draws n rows with replacement, and "half" draws n / 2 without. Repeated rows
        inflate every independence test, so "auto" is "half" for any method but `direct_lingam` or a
        `functools.partial` of it. It cannot see inside a function of your own.
    rng : int, numpy.random.Generator or None
        Seeds the resamples. The result does not depend on where they run.
    n_jobs : int, optional
        joblib's workers. By default, what `joblib.parallel_config` sets, or else every core.
    nan_policy, progress
        As for `direct_lingam`.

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
    if not callable(method):
        raise TypeError(f"method must be a function such as lingic.pc; got {method!r}")
    (count, seed), bars = resampling(n_resamples, rng), Progress(progress)
    replace = resample == "bootstrap" or (resample == "auto" and _unwrapped(method) is direct_lingam)
    if nan_policy == "raise":
        nan_policy = getattr(method, "keywords", {}).get("nan_policy", nan_policy)
    data, rows = _complete(data, nan_policy)
    if not replace and rows // 2 < MIN_ROWS:
        raise ValueError(f"half-samples need at least {2 * MIN_ROWS} rows; got {rows}")
    # The run on all the rows raises any error or warning once, and in the caller's process.
    whole = _graph(method, data)

    varying = (column for column in to_columns(data, "data").values if np.ptp(column) > 0)
    # A resample misses 40 given rows less than once in 1e12 times.
    rare = [column for column in varying if np.count_nonzero(column != np.median(column)) < 40]

    backend, configured_jobs = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        n_jobs=(configured_jobs or -1) if n_jobs is None else n_jobs,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    graphs, redrawn = [], 0
    with bars.stage("Bootstrap", count, "resample") as advance:
        for graph, attempt in parallel(
            joblib.delayed(_run)(method, data, rows, replace, rare, [seed, i]) for i in range(count)
        ):
            graphs.append(graph)
            redrawn += attempt > 0
            advance(1)
    if redrawn:
        warn(f"{redrawn} of {count} resamples had collinear or constant columns, and were drawn again")
    return BootstrapResult(whole, tuple(graphs), "bootstrap" if replace else "half")


def _unwrapped(method: Method) -> Method:
    return _unwrapped(method.func) if isinstance(method, partial) else method


def _complete(data: Data, nan_policy: str) -> tuple[Data, int]:
    """The complete rows, as the user's kind of frame, or else as an array or a dict."""
    import narwhals

    columns, names, _ = read_columns(data, nan_policy)
    keep = complete_rows({"data": Columns(columns, names)}, nan_policy)
    check_rows(int(keep.sum()), " without missing values")
    columns = [column[keep] for column in columns]
    if narwhals.dependencies.is_into_dataframe(data):
        return _take(data, np.flatnonzero(keep)), len(columns[0])
    is_array = names == range(len(columns))
    return np.column_stack(columns) if is_array else dict(zip(names or (), columns, strict=True)), len(
        columns[0]
    )


def _take(data: Data, rows: Indices) -> Data:
    if isinstance(data, np.ndarray):
        return data[rows]
    if isinstance(data, dict):
        return {name: column[rows] for name, column in data.items()}
    import narwhals

    return narwhals.maybe_reset_index(narwhals.from_native(data, eager_only=True)[rows]).to_native()


def _graph(method: Method, data: Data) -> CausalGraph:
    graph = method(data)
    if not isinstance(graph, CausalGraph):
        raise TypeError(f"method must return a lingic.CausalGraph; it returned a {type(graph).__name__}")
    return graph


def _run(
    method: Method, data: Data, rows: int, replace: bool, rare: list[Floats], seed: list[int]
) -> tuple[CausalGraph, int]:
    """One resample's graph, and how many degenerate draws came before it."""
    generator, attempt, token = np.random.default_rng(seed), 0, quiet.set(True)
    try:
        while True:
            chosen = generator.choice(rows, rows if replace else rows // 2, replace=replace)
            try:
                if any(np.ptp(column[chosen]) == 0 for column in rare):
                    raise Degenerate("a column with rare values is constant")
                # Separating sets are quadratic in the columns, and the summary does not use them.
                return dataclasses.replace(_graph(method, _take(data, chosen)), separating_sets={}), attempt
            except ValueError as error:
                attempt += 1
                if not isinstance(error, Degenerate) or attempt == MOST_ATTEMPTS:
                    error.add_note(
                        f"This was in resample {seed[1]}, which has {len(np.unique(chosen))} of the "
                        f"{rows} rows. The method works on all of them, so they may be too few to resample."
                    )
                    raise
    finally:
        quiet.reset(token)
