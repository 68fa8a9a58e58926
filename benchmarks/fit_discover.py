"""Fits the constants of `discover`, and scores them on families of real tables that the fit has not seen."""

import warnings
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import lingic
import numpy as np
from common import REAL, Report, main
from joblib import Parallel, delayed
from known_answers import Study, forward_pairs, studies
from lingic._data.feedback import Progress
from lingic._discovery.discover.constants import FITTED, Constants
from lingic._discovery.discover.directions import directions
from lingic._discovery.discover.prior import Prior
from lingic._discovery.problem import Problem, prepare
from misleading import KINDS
from scipy.optimize import minimize

#: On the sum of the squared weights, where each family of tables has a weight of 1.
RIDGE = 0.1
SIMULATED_ROWS = (300, 1000, 3000) * 4


class Examples(NamedTuple):
    """A logistic regression's rows from one table. Their weights sum to the table's."""

    family: str
    terms: np.ndarray
    verdicts: np.ndarray
    weights: np.ndarray


class Run(NamedTuple):
    """Per edge that `discover` found."""

    study: Study
    verdicts: np.ndarray
    confidences: np.ndarray
    settled: np.ndarray
    terms: np.ndarray
    #: Whether its effect looks later than its cause.
    follows_prior: np.ndarray

    def examples(self) -> Examples:
        known = ~np.isnan(self.verdicts)
        weights = np.full(known.sum(), self.study.weight / max(known.sum(), 1))
        return Examples(self.study.family, self.terms[known], self.verdicts[known], weights)


def problem_of(study: Study) -> Problem:
    with warnings.catch_warnings(action="ignore"):
        return prepare(study.table, "omit", True, None, pool_labels=True)


def run(study: Study, constants: Constants) -> Run:
    problem = problem_of(study)
    found, names = directions(problem, constants, Progress(False)), problem.sample.names
    arrows = [(edge.cause, edge.effect) for edge in found.edges]
    lateness = Prior.of(problem.linear).cues @ constants.cues
    return Run(
        study,
        study.verdicts([(names[a], names[b]) for a, b in arrows]),
        found.confidences,
        np.array([arrow in found.settled for arrow in arrows]),
        found.terms,
        np.array([lateness[a] < lateness[b] for a, b in arrows]),
    )


def runs(jobs: list[tuple[Study, Constants]]) -> list[Run]:
    return Parallel(-1, batch_size=1)(delayed(run)(*job) for job in jobs)


def cue_examples(study: Study) -> Examples:
    """The ordered pairs, each weighted by how closely it is related."""
    problem = problem_of(study)
    prior, place = Prior.of(problem.linear), {name: node for node, name in enumerate(problem.sample.names)}
    a, b = np.transpose([(place[a], place[b]) for a, b in study.forward if a in place and b in place])
    weights = study.weight * prior.closeness[a, b] / prior.closeness[a, b].sum()
    return Examples(study.family, prior.cues[b] - prior.cues[a], np.ones(len(a)), weights)


def logistic(examples: list[Examples], left_out: str | None) -> tuple[float, ...]:
    kept = [own[1:] for own in examples if own.family != left_out]
    terms, verdicts, weights = map(np.concatenate, zip(*kept, strict=True))

    def loss(slopes: np.ndarray) -> float:
        return weights @ np.logaddexp(0, (1 - 2 * verdicts) * (terms @ slopes)) + RIDGE * slopes @ slopes

    return tuple(minimize(loss, np.zeros(terms.shape[1])).x.round(2).tolist())


def simulated(kind: str, n: int, rng: np.random.Generator, weight: float = 1.0) -> Study:
    table, truth = KINDS[kind](n, rng)
    return Study(kind, kind, table, forward_pairs(truth), truth, weight)


class Fitter:
    """The cues' weights come from the real tables. The terms' come from those and the simulated kinds, each
    of which counts as a family. Their arrows are the ones that the present constants give.
    """

    def __init__(self, folder: Path) -> None:
        self.real, rng = studies(folder), np.random.default_rng(0)
        made = [simulated(kind, n, rng, 1 / len(SIMULATED_ROWS)) for kind in KINDS for n in SIMULATED_ROWS]
        self.cues = list(map(cue_examples, self.real))
        self.terms = [own.examples() for own in runs([(study, FITTED) for study in self.real + made])]

    def constants(self, left_out: str | None = None) -> Constants:
        return Constants(logistic(self.cues, left_out), logistic(self.terms, left_out))


@cache
def fitter(folder: str | None) -> Fitter:
    return Fitter(Path(folder or REAL))


def constants(report: Report) -> None:
    """For `python/lingic/_discovery/discover/constants.py`."""
    print(f"\nFITTED = {fitter(report.paths['real']).constants()}")


def summary(found: list[Run]) -> dict[str, object]:
    """Each table's known arrows share its weight. The standard error is over the families."""
    examples = [own.examples() for own in found]
    right, weights = (np.concatenate([own[field] for own in examples]) for field in (2, 3))
    known = ~np.isnan(np.concatenate([own.verdicts for own in found]))
    confidence, settled = (np.concatenate([own[field] for own in found])[known] for field in (2, 3))
    by_family = defaultdict(list)
    for own in filter(lambda own: len(own.verdicts), examples):
        by_family[own.family].append(own.verdicts.mean())
    sure = confidence >= 0.8
    return {
        "forward": np.average(right, weights=weights),
        "standard error": np.std(list(map(np.mean, by_family.values()))) / len(by_family) ** 0.5,
        "mean confidence": np.average(confidence, weights=weights),
        "at 0.8 or more": np.average(sure, weights=weights),
        "right among those": np.average(right[sure], weights=weights[sure]) if sure.any() else "",
        "settled, right": f"{int(right[settled > 0].sum())} of {int(settled.sum())}",
        "edges": sum(len(own.verdicts) for own in found),
    }


def held_out(report: Report) -> None:
    """The real tables' arrows, each with constants that were fitted without its family."""
    fit = fitter(report.paths["real"])
    own = {study.family: fit.constants(study.family) for study in fit.real}
    full = runs([(study, own[study.family]) for study in fit.real])
    report.row(method="discover", **summary(full))
    off = runs([(study, own[study.family]._replace(cues=(0.0,) * 4)) for study in fit.real])
    report.row(method="prior off", **summary(off))
    alone = [
        one._replace(verdicts=np.where(one.follows_prior, one.verdicts, 1 - one.verdicts)) for one in full
    ]
    report.row(method="prior alone", forward=summary(alone)["forward"])
    with warnings.catch_warnings(action="ignore"):
        graphs = [lingic.direct_lingam(study.table, nan_policy="omit") for study in fit.real]
    plain = []
    for study, graph in zip(fit.real, graphs, strict=True):
        verdicts = study.verdicts([(edge.cause, edge.effect) for edge in graph.edges])
        plain.append(Run(study, verdicts, *np.zeros((4, len(verdicts)))))
    report.row(method="direct_lingam", **{key: summary(plain)[key] for key in ("forward", "edges")})


def misleading(report: Report) -> None:
    """Fresh simulated tables of 300 to 3,000 rows, on most of which the cues point the wrong way."""
    for kind in KINDS:
        sizes = np.resize(SIMULATED_ROWS, report.draws(90))
        made = [simulated(kind, n, rng) for n, rng in zip(sizes, report.rng.spawn(len(sizes)), strict=True)]
        cells = summary(runs([(study, FITTED) for study in made]))
        report.row(kind=kind, **{key: cell for key, cell in cells.items() if key != "standard error"})


if __name__ == "__main__":
    main(constants, held_out, misleading, real="the folder of real tables, with its index.json")
