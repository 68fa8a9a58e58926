"""A discovery method, rerun on resamples of the rows."""

import dataclasses
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from itertools import count as count_from
from typing import Any, Literal

import numpy as np

from lingic._data.arguments import MIN_ROWS, NAN_POLICIES
from lingic._data.feedback import Progress, quiet, warn
from lingic._data.lags import Lag
from lingic._data.options import check_choice, resampling
from lingic._data.reading import Reading
from lingic._data.rows import columns_of, readable_columns, take_rows, whole_rows
from lingic._data.sample import Resampling, resampled
from lingic._data.typing import Data, Floats, Indices, Name, NanPolicy, Seed
from lingic._discovery.bootstrap_result import BootstrapResult
from lingic._discovery.gin.method import gin
from lingic._discovery.lingam.method import direct_lingam
from lingic._discovery.pc.method import pc
from lingic._discovery.problem import Degenerate
from lingic._graphs.graph import CausalGraph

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
    rng : int, numpy.random.Generator or None
        Seeds the resamples. The result does not depend on where they run.
    n_jobs : int, optional
        joblib's workers. By default, what `joblib.parallel_config` sets, or else every core.
    nan_policy, progress
        As for `direct_lingam`. A function of your own gets the whole rows only.
    **options
        They go to the method. With `lags`, each row is drawn together with its past.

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
    if nan_policy != "raise" and method.func in (direct_lingam, pc, gin):
        method = partial(method, nan_policy=nan_policy)
    elif nan_policy != "raise":
        data = take_rows(data, whole_rows(data))
    replace = resample == "bootstrap" or (
        resample == "auto" and method.func is direct_lingam and not method.keywords.get("hidden")
    )
    # The run on all the rows raises any error or warning once, and in the caller's process.
    whole = _graph(method, data)
    columns = columns_of(data)
    length = len(next(iter(columns.values())))
    if not replace and (rows := whole.n or length) // 2 < MIN_ROWS:
        raise ValueError(f"half-samples need at least {2 * MIN_ROWS} rows; got {rows}")
    is_series = _is_series(whole, columns)
    rare = [] if is_series else _rare_columns(whole, columns)
    job = _Job(method, data, length, replace, is_series, rare, whole._reading)

    backend, configured_jobs = joblib.parallel.get_active_backend()
    parallel = joblib.Parallel(
        n_jobs=(configured_jobs or -1) if n_jobs is None else n_jobs,
        return_as="generator" if backend.supports_return_generator else "list",
    )
    runs = []
    with bars.stage("Bootstrap", count, "resample") as advance:
        for run in parallel(joblib.delayed(job.run)([seed, i]) for i in range(count)):
            runs.append(run)
            advance(1)
    graphs, unpruned, attempts = zip(*runs, strict=True)
    if redrawn := np.count_nonzero(attempts):
        warn(f"{redrawn} of {count} resamples had collinear or constant columns, and were drawn again")
    is_refitted = all(
        own is not None and graph.nodes == whole.nodes for graph, own in zip(graphs, unpruned, strict=True)
    )
    return BootstrapResult(
        whole, graphs, "bootstrap" if replace else "half", np.array(unpruned) if is_refitted else None
    )


def _graph(method: Method, data: Data) -> CausalGraph:
    graph = method(data)
    if not isinstance(graph, CausalGraph):
        raise TypeError(f"method must return a lingic.CausalGraph; it returned a {type(graph).__name__}")
    return graph


def _is_series(graph: CausalGraph, columns: dict[Name, Any]) -> bool:
    """Whether the method read past values off the order of the rows, and not from columns of their own."""
    return any(isinstance(node, Lag) and node not in columns for node in graph.nodes)


def _rare_columns(graph: CausalGraph, columns: dict[Name, Any]) -> list[Floats]:
    """The graph's columns that a resample could leave constant."""
    names = {*graph.nodes, *graph._reading.conditions}
    # A method that renames every column may have read any of them.
    used = {name: column for name, column in columns.items() if name in names} or columns
    present = (column for column in readable_columns(used).values() if not np.isnan(column).all())
    # A resample misses 40 given rows less than once in 1e12 times.
    return [
        column for column in present if 0 < np.count_nonzero(np.abs(column - np.nanmedian(column)) > 0) < 40
    ]


@dataclasses.dataclass
class _Job:
    method: Method
    data: Data
    rows: int
    replace: bool
    is_series: bool
    rare: list[Floats]
    reading: Reading

    def run(self, seed: list[int]) -> tuple[CausalGraph, Floats | None, int]:
        """One resample's graph, its effects with no edge left out, and how many degenerate draws came before
        it.
        """
        return copy_context().run(self._run, np.random.default_rng(seed), seed[1])

    def _run(self, generator: np.random.Generator, number: int) -> tuple[CausalGraph, Floats | None, int]:
        has_drawn = False

        def choose(rows: int) -> Indices:
            return generator.choice(rows, rows if self.replace else rows // 2, replace=self.replace)

        def choose_stacked(rows: int) -> Indices:
            nonlocal has_drawn
            has_drawn = True
            return choose(rows)

        quiet.set(True)
        resampled.set(Resampling(self.reading, choose_stacked))
        for attempt in count_from():
            try:
                # With lags the method gets all the rows, and draws once each has its past beside it.
                graph = _graph(self.method, self.data if self.is_series else self._take(choose(self.rows)))
                break
            except ValueError as error:
                if not isinstance(error, Degenerate) or attempt == MOST_ATTEMPTS:
                    error.add_note(
                        f"This was in resample {number}. The method works on all {self.rows} rows, so they "
                        f"may be too few to resample."
                    )
                    raise
        if has_drawn != self.is_series:
            raise ValueError(
                "method reads the rows as a time series, but bootstrap cannot draw each row with its past. "
                "Either pass lags= to direct_lingam or pc in it and keep the Lag nodes that they return, or "
                "put the past values in columns of data named lingic.Lag(name, steps)"
            )
        unpruned = graph._moments and graph._moments.unpruned(graph, generator)
        # Separating sets are quadratic in the columns, and the summary does not use them.
        return dataclasses.replace(graph, separating_sets={}, _moments=None), unpruned, attempt

    def _take(self, rows: Indices) -> Data:
        if any(len(np.unique(own[~np.isnan(own)])) < 2 for own in (column[rows] for column in self.rare)):
            raise Degenerate("a column with rare values is constant")
        return take_rows(self.data, rows)
