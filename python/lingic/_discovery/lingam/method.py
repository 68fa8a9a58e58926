"""DirectLiNGAM (Shimizu et al., 2011), with refinement and pruning."""

from functools import partial
from typing import Any, Literal

from lingic._data.feedback import Progress
from lingic._data.options import check_choice, check_flag
from lingic._data.typing import Data, Name, NanPolicy
from lingic._discovery.lingam.edges import direction_evidence, gaussian_nodes, settled_arrows
from lingic._discovery.lingam.hidden import allow_hidden
from lingic._discovery.lingam.order import MEASURES, RULES, Measure, greedy_order
from lingic._discovery.lingam.search import Search
from lingic._discovery.problem import Lags, prepare
from lingic._graphs.graph import CausalGraph
from lingic._graphs.knowledge import Knowledge
from lingic._models import normality
from lingic._models.mechanisms import to_edges


def direct_lingam(
    data: Data,
    *,
    measure: Measure = "lingic",
    rule: Literal["difference", "sum"] = "difference",
    refine: bool = True,
    prune: bool = True,
    knowledge: Knowledge | None = None,
    given: Any = None,
    lags: Lags = 0,
    unit: Name | None = None,
    hidden: bool = False,
    robust: bool = True,
    nan_policy: NanPolicy = "raise",
    progress: bool | None = None,
) -> CausalGraph:
    """Find a causal graph, with every direction and weight, assuming linear effects.

    Parameters
    ----------
    data : array-like
        A 2-D array, or a pandas, polars or Arrow table. Columns may be continuous, discrete or categories.
    measure : {"lingic", "hsic", "pwling"} or callable
        Scores the dependence ``T[i, j]`` between column i and column j's residual on it. "pwling" is
        the lingam package's default. A callable ``f(x, residual)`` gets standardised columns.
    rule : {"difference", "sum"}
        The next root has the smallest sum of ``max(0, T[i, j] - T[j, i])**2``, or of ``T[i, j]``.
    refine : bool
        Move each variable to the place with the best penalised likelihood, until no move helps. This
        does not use `measure`, and on a large sparse graph it does not need the default one's order.
    prune : bool
        Keep only the parents that pay a penalty of at least ``log(n * d)``. Otherwise keep every predecessor.
    knowledge : Knowledge, optional
    given : name or list of names, optional
        Columns that are adjusted for and are not nodes, such as age, batch or site.
    lags : int or "auto"
        The rows are in time order, and this many past values of each column become `Lag` nodes.
    unit : name, optional
        The column that says whose series each row belongs to. Each unit's own level is allowed for.
    hidden : bool
        Allow hidden common causes, and list the pairs that share one in ``graph.confounded``.
    robust : bool
        Treat cells beyond a gap in their column as missing, with a warning, unless other columns account
        for them. A long tail stays.
    nan_policy : {"raise", "omit"}
        "omit" uses every row that a step can use.
    progress : bool, optional
        Show a bar after a second. By default, only in a terminal or a notebook.

    Returns
    -------
    CausalGraph
        With `order`, and least-squares weights and p-values on the edges. Test its assumptions with
        `CausalGraph.check`.

    Notes
    -----
    Non-Gaussian noise is what tells a cause from its effect. It settles an arrow only if the effect is
    continuous and the whole model fits the data. An edge that neither it nor the knowledge directs holds
    the best guess, and is not `settled`. ``refine=False, robust=False`` is the papers' algorithm.

    References
    ----------
    - Shimizu et al. (2011), "DirectLiNGAM: a direct method for learning a linear non-Gaussian
      structural equation model", JMLR 12.

    Examples
    --------
    >>> import lingic, numpy as np
    >>> a, b, c = np.random.default_rng(0).uniform(-1, 1, (3, 1000))
    >>> graph = lingic.direct_lingam({"mud": 2 * a + b, "rain": a, "mess": 2 * a + b + c})
    >>> graph.order
    ('rain', 'mud', 'mess')
    >>> [(edge.cause, edge.effect, round(edge.weight, 1)) for edge in graph.edges]
    [('mud', 'mess', 1.0), ('rain', 'mud', 2.0)]
    """
    if not callable(measure):
        check_choice("measure", measure, MEASURES, " or a function f(x, residual)")
    check_choice("rule", rule, RULES)
    refine, prune, bars = check_flag("refine", refine), check_flag("prune", prune), Progress(progress)
    if check_flag("hidden", hidden) and not prune:
        raise ValueError(
            "hidden=True needs prune=True: in a complete graph, edges can stand in for any hidden cause"
        )
    problem = prepare(data, nan_policy, robust, given, knowledge, lags, unit, pool_labels=True)
    sample = problem.sample
    if not (refine and prune) and 0 < sample.table.rows - problem.linear.rank <= len(problem.linear.values):
        raise ValueError(
            f"refine=False and prune=False need more rows than columns; got {sample.table.rows} rows and "
            f"{len(problem.linear.values)} columns"
        )
    if not sample.size:
        return problem.graph([], order=problem.constants)
    search = Search(problem, bars)
    ordering = partial(greedy_order, problem, measure, rule, bars)
    if refine:
        fitted = search.refine(ordering, measure != "lingic" or rule != "difference", prune)
    else:
        fitted = search.keep(ordering(), prune)
    order, normal = search.core.order, search.gaussian_pvalues()
    near_gaussian = [node for node, pvalue in normal.items() if pvalue > normality.LEVEL]
    gaussian = gaussian_nodes(normal)
    if hidden:
        plain = to_edges(problem.linear, fitted, set())
        evidence = direction_evidence(problem, fitted, gaussian)
        order, edges, confounded = allow_hidden(problem, order, plain, evidence, bars)
    else:
        settled = settled_arrows(problem, fitted, search.misfit(), gaussian)
        edges, confounded = to_edges(problem.linear, fitted, settled), []
    return problem.graph(
        edges,
        order=tuple(sample.names[node] for node in order) + problem.constants,
        near_gaussian=problem.named(near_gaussian),
        confounded=problem.pairs(confounded),
    )
