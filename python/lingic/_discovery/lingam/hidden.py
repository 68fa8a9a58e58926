"""The search for a graph with hidden common causes.

Each node's error comes from instrumental variables, with its parents' errors as the instruments (as in
Wang and Drton, 2023). In the true graph two errors are then dependent only where a hidden cause joins
them. A graph pays for its edges and for each dependent pair, up to a cap, at which the pair is confounded.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import numpy as np
from scipy.special import chdtrc

from lingic import _core
from lingic._data.feedback import Progress
from lingic._data.typing import Floats, Mask
from lingic._discovery.lingam.edges import LEAST_EVIDENCE, STRONG
from lingic._discovery.problem import Problem
from lingic._graphs.algorithms import Arrow, arrows_of, respecting
from lingic._graphs.graph import Edge
from lingic._models.equations import Equations
from lingic._models.instruments import fit_slopes
from lingic._models.noises import misfit_of

#: In units of -log p. The first FREE of each pair's evidence is what chance gives.
EDGE, FREE, CAP, ADJACENT_CAP = 4.0, 2.0, 7.2, 12.0
#: A third pair among three confounded nodes needs no third cause.
TRIANGLE_REFUND = 3.0
#: A pair with this much evidence is worth trying to mend.
TROUBLE = 2.0

Parents = tuple[frozenset[int], ...]


#: The number of a parent's error, and whether that is confounded. Then the instrument is the rest of the
#: parent, which comes from its own parents.
Instrument = tuple[int, bool]


@dataclass
class State:
    parents: Parents
    arrows: Mask
    #: The edges whose ends are taken to be confounded, so that the cause's own error is no instrument.
    bows: frozenset[Arrow]
    order: list[int]
    #: Per node, the number of its error.
    errors: list[int]
    evidence: Floats
    caps: Floats
    score: float


class Scorer:
    def __init__(self, problem: Problem, fixed: list[int]) -> None:
        self.linear, self.size = problem.linear, problem.sample.size
        self.precedes = [set(column.nonzero()[0].tolist()) for column in problem.constraints.precedes.T]
        self.fixed, self.is_tested = set(fixed), np.ones(self.size, np.bool_)
        self.is_root = problem.constraints.is_root
        self.is_tested[fixed] = (self.is_root & ~problem.sample.table.categories[: self.size])[fixed]
        self.core = _core.Errors(self.linear.values, [gaps.tolist() for gaps in self.linear.gaps])
        self.numbers: dict[tuple[int, frozenset[Instrument]], int] = {}
        #: As weights on the columns.
        self.instruments: dict[Instrument, Floats] = {}
        # With more rows, a slight misfit shows more.
        self.growth = max(1.0, self.linear.rows / 1000) ** 0.15

    def _error(self, node: int, parents: frozenset[int], bows: frozenset[Arrow], errors: list[int]) -> int:
        """The number of the node's error, which is made if it is new."""
        causes = [] if node in self.fixed else sorted(parents)
        instruments = [(errors[cause], (cause, node) in bows) for cause in causes]
        key = node, frozenset(instruments)
        if key in self.numbers:
            return self.numbers[key]
        correlations, own = self.linear.correlations, self.linear.columns[node]
        columns = self.linear.expand(causes)
        whole, leaks = np.eye(len(correlations))[own], np.zeros((len(columns), len(correlations)))
        rest = np.zeros_like(whole)
        if causes:
            stacked = np.concatenate([self.instruments[one] for one in instruments])
            slopes = fit_slopes(correlations, [node], columns, stacked)
            rest[0, columns], leaks[: slopes.root.shape[1], columns] = slopes.values[:, 0], slopes.root.T
        number = self.numbers[key] = len(self.numbers)
        error = whole - rest
        self.instruments[number, False], self.instruments[number, True] = error, rest
        reach = error[0] @ correlations
        self.core.add(error[0], reach / max(reach @ error[0], 1e-20) ** 0.5, leaks, [node, *causes])
        return number

    def state(self, parents: Parents, bows: frozenset[Arrow] = frozenset()) -> State | None:
        """None if the graph has a cycle, or a path against the tiers."""
        try:
            order = list(
                TopologicalSorter(
                    {node: own | self.precedes[node] for node, own in enumerate(parents)}
                ).static_order()
            )
        except CycleError:
            return None
        bows = frozenset(
            (cause, effect)
            for cause, effect in bows
            if cause in parents[effect] and parents[cause] - parents[effect]
        )
        errors, arrows = [0] * self.size, np.zeros((self.size, self.size), np.bool_)
        for node in order:
            errors[node] = self._error(node, parents[node], bows, errors)
        arrows.flat[[cause * self.size + node for node in order for cause in parents[node]]] = True
        statistics, adjacent = self.core.statistics(errors, self.is_tested), arrows | arrows.T
        evidence = np.zeros_like(statistics)
        # Most pairs are far under what chance gives.
        some = (statistics > 8) & ~(self.is_root[:, None] & self.is_root)
        evidence[some] = np.maximum(-np.log(chdtrc(6 - adjacent[some], statistics[some]) + 1e-300) - FREE, 0)
        caps = np.where(adjacent, ADJACENT_CAP, CAP) * self.growth
        # The past is not confounded with the present, so only an edge can account for their dependence.
        caps[self.is_root] = caps[:, self.is_root] = np.inf
        for cause, effect in bows:
            evidence[cause, effect] = evidence[effect, cause] = caps[cause, effect]
        joined = (evidence >= caps).astype(np.float64)
        refund = TRIANGLE_REFUND * self.growth * (joined * (joined @ joined > 0)).sum() / 6
        score = EDGE * self.growth * arrows.sum() + np.minimum(evidence, caps).sum() / 2 - refund
        return State(parents, arrows, bows, order, errors, evidence, caps, float(score))


def _changed(parents: Parents, removed: list[Arrow], added: list[Arrow]) -> Parents:
    new = list(parents)
    for cause, effect in removed:
        new[effect] -= {cause}
    for cause, effect in added:
        new[effect] |= {cause}
    return tuple(new)


def _moves(state: State, node: int) -> Iterator[tuple[list[Arrow], list[Arrow]]]:
    """The arrows to remove and to add, around the edges into one node."""
    parents, troubled = state.parents, state.evidence > TROUBLE
    for cause in sorted(parents[node]):
        arrow, shared = (cause, node), sorted(parents[node] & parents[cause])
        yield [arrow], []
        # A confounder that was taken for an edge brings false edges from the cause's own parents.
        if shared:
            yield [arrow, *((other, node) for other in shared)], []
            yield from (([arrow, (other, node)], []) for other in shared if len(shared) > 1)
            yield [arrow, *((other, cause) for other in shared)], []
        yield from (
            ([arrow, (other, node)], [])
            for other in sorted(parents[node])
            if other < cause and other not in shared and cause not in parents[other]
        )
        if troubled[cause].any() or troubled[node].any():
            yield [arrow], [(node, cause)]
    for other in troubled[node].nonzero()[0].tolist():
        if other not in parents[node] and node not in parents[other]:
            yield [], [(other, node)]


def allow_hidden(
    problem: Problem, order: list[int], edges: list[Edge], evidence: dict[Arrow, float], progress: Progress
) -> tuple[list[int], list[Edge], list[Arrow]]:
    """Climbs from the graph without hidden causes, whose arrows have this `evidence`. Returns the order, the
    edges and the confounded pairs.
    """
    sample, (required, forbidden, precedes, is_root) = problem.sample, problem.constraints
    place = {name: node for node, name in enumerate(sample.names)}
    plain = {(place[edge.cause], place[edge.effect]): edge for edge in edges}
    start = _changed((frozenset(),) * sample.size, [], list(plain))
    # A discrete effect has no error that adds to its causes, so its edges stay as they are.
    fixed = [
        node
        for node in range(sample.size)
        if is_root[node] or (sample.is_discrete(node) and (start[node] or sample.table.categories[node]))
    ]
    scorer = Scorer(problem, fixed)

    def is_allowed(removed: list[Arrow], added: list[Arrow]) -> bool:
        breaks_knowledge = any(required[arrow] for arrow in removed) or any(
            forbidden[arrow] for arrow in added
        )
        return not breaks_knowledge and all(
            scorer.is_tested[cause] and effect not in scorer.fixed for cause, effect in removed + added
        )

    def hides_rows(parents: Parents, removed: list[Arrow], added: list[Arrow]) -> bool:
        """A thin parent leaves its child's error few rows, on which any dependence would seem gone."""
        linear = problem.linear
        return any(linear.is_thin(cause, effect) for cause, effect in added) or any(
            linear.is_thin(parent, cause) and linear.is_thin(parent, effect)
            for cause, effect in removed
            for parent in (parents[cause] | parents[effect]) - {cause}
        )

    def neighbours(state: State, node: int) -> Iterator[State | None]:
        for move in _moves(state, node):
            if is_allowed(*move) and not hides_rows(state.parents, *move):
                yield scorer.state(_changed(state.parents, *move), state.bows)
        for cause in sorted(state.parents[node]):
            # Beside a confounded edge, the cause's parents seem to act directly too.
            removed = [(other, node) for other in state.parents[node] & state.parents[cause]]
            if (
                (removed or (cause, node) in state.bows)
                and state.evidence[cause, node] > TROUBLE
                and is_allowed(removed, [])
            ):
                yield scorer.state(_changed(state.parents, removed, []), state.bows ^ {(cause, node)})

    state = scorer.state(start)
    assert state is not None
    with progress.stage("Hidden causes", None, "node") as advance:
        # Among many pairs some look dependent by chance, and a search would make the most of them.
        waiting = list(order) if state.evidence.max(initial=0) + FREE > np.log(4 * sample.size**2) else []
        while waiting:
            node = waiting.pop(0)
            if (
                best := min(
                    filter(None, neighbours(state, node)), key=lambda found: found.score, default=state
                )
            ).score < state.score - 1e-6:
                moved = [
                    other
                    for other in best.order
                    if best.errors[other] != state.errors[other]
                    or (best.evidence[other] != state.evidence[other]).any()
                ]
                state, waiting = best, list(dict.fromkeys([node, *waiting, *moved]))
            advance(1)

    joined = state.evidence >= state.caps
    # Two confounded pairs that meet make the third likely.
    joined |= (joined.astype(np.float64) @ joined > 0) & (state.evidence > TROUBLE)
    confounded, arrows = arrows_of(np.triu(joined)), state.arrows
    order = respecting(order, arrows | precedes)
    found = {arrow: edge for arrow, edge in plain.items() if arrow[1] in scorer.fixed}
    equations = Equations(problem.linear, arrows, joined)
    for node in set(order) - scorer.fixed:
        found |= equations.edges_into(node)
    settled = _settled(problem, equations, evidence)
    return order, [replace(edge, settled=arrow in settled) for arrow, edge in found.items()], confounded


def _settled(problem: Problem, equations: Equations, evidence: dict[Arrow, float]) -> set[Arrow]:
    """What knowledge fixes; and where the model holds, what the evidence fixes between unconfounded ends."""
    arrows, confounded = arrows_of(equations.arrows), equations.confounded
    known = {arrow for arrow in arrows if problem.constraints.fixes(*arrow)}
    # The evidence is that of least squares, which a hidden cause of the cause can bias.
    needed = np.where(confounded.any(axis=1), STRONG, LEAST_EVIDENCE)
    clear = {arrow for arrow in arrows if evidence.get(arrow, 0) > needed[arrow[0]] and not confounded[arrow]}
    if clear <= known or not misfit_of(equations, problem.constraints.is_root).holds:
        return known
    return known | clear
