"""False positives of every test on any kind of column, given any kind of column.

python benchmarks/audit.py [--quick] [--seed N] [section ...]
"""

import json
import warnings
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

import lingic
import numpy as np
import pandas as pd
from audit_cells import KINDS, SIZES, Cell, cells
from common import REAL, Report, main
from joblib import Parallel, delayed

DRAWS = {50: 1000, 500: 500, 5000: 240}
#: So many of the worst cells are drawn again, with so many times the draws.
RERUNS, RERUN_FACTOR = 25, 5
SHOWN = 10

PValues = dict[str, np.ndarray]


def scit(x, y, given) -> float:
    # On many rows the default's 999 permutations would be most of the audit's time.
    return lingic.scit(x, y, given, n_resamples=999 if len(x) <= 500 else 99).pvalue


def pairwise(x, y, given) -> float:
    return lingic.pairwise({"x": x}, {"y": y}, given=given).pvalue[0, 0]


def residual_test(x, y, given) -> float:
    return lingic.residual_test(x, y + (x - x.mean()) / (x.std() or 1)).pvalue


def pvalue(test: Callable, *columns: object) -> float:
    return test(*columns).pvalue


TESTS = {
    "test": partial(pvalue, lingic.test),
    "combined_test": partial(pvalue, lingic.combined_test),
    "nonlinear_test": partial(pvalue, lingic.nonlinear_test),
    "hsic": partial(pvalue, lingic.hsic),
    "scit": scit,
    "residual_test": residual_test,
    "pairwise": pairwise,
}


def tests_for(has_category: bool, has_given: bool) -> list[str]:
    """Those that take the input, and whose null holds."""
    if has_category:
        return ["nonlinear_test", "pairwise"]
    return [name for name in TESTS if name != "residual_test" or not has_given]


def tests_of(cell: Cell) -> list[str]:
    return tests_for("category" in (cell.x, cell.y), cell.way != "absent")


def run_cell(cell: Cell, names: list[str], draws: int, rng: np.random.Generator) -> PValues:
    with warnings.catch_warnings(action="ignore"):
        samples = (cell.draw(rng) for _ in range(draws))
        pvalues = np.array([[TESTS[name](*sample) for name in names] for sample in samples])
    return dict(zip(names, pvalues.T, strict=True))


def share(pvalues: np.ndarray, level: float) -> float:
    return float(np.mean(pvalues <= level))


class Finding(NamedTuple):
    test: str
    cell: Cell
    pvalues: np.ndarray

    @property
    def rate(self) -> float:
        return share(self.pvalues, 0.05)

    @property
    def excess(self) -> float:
        """Over the level, in standard errors."""
        return (self.rate - 0.05) / np.sqrt(0.05 * 0.95 / len(self.pvalues))


def run_cells(report: Report, jobs: list[tuple[Cell, list[str]]], factor: int = 1) -> list[Finding]:
    results = Parallel(-1)(
        delayed(run_cell)(cell, names, factor * report.draws(DRAWS[cell.n]), rng)
        for (cell, names), rng in zip(jobs, report.rng.spawn(len(jobs)), strict=True)
    )
    return [
        Finding(name, cell, pvalues)
        for (cell, _), result in zip(jobs, results, strict=True)
        for name, pvalues in result.items()
    ]


def crossed(report: Report) -> None:
    """False positives where kinds of column are crossed with the ways in which `given` acts."""
    summarise(report, cells(report.rng))


def plain(report: Report) -> None:
    """False positives with nothing given, on every pair of kinds."""
    summarise(report, [Cell(x, y, "normal", "absent", (), n) for x, y, n in product(KINDS, KINDS, SIZES)])


def summarise(report: Report, chosen: list[Cell]) -> None:
    """By test, by kind of column, and in the worst cells."""
    findings = run_cells(report, [(cell, tests_of(cell)) for cell in chosen])
    for test in TESTS:
        own = [finding for finding in findings if finding.test == test]
        means = {f"mean, n = {n:,}": np.mean([one.rate for one in own if one.cell.n == n]) for n in SIZES}
        tails = {kind: pooled(own, kind, 0.001) for kind in KINDS}
        worst = max(tails, key=tails.__getitem__)
        report.row(
            test=test, cells=len(own), **means, **{"worst kind at 0.001": f"{tails[worst]:.4f}, {worst}"}
        )
    for kind in KINDS:
        report.row(kind=kind, **{f"at {level}": pooled(findings, kind, level) for level in (0.05, 0.001)})

    # The worst of a thousand rates is high by chance, so only the fresh draws count.
    suspects = sorted(findings, key=lambda finding: -finding.excess)[:RERUNS]
    reruns = run_cells(report, [(suspect.cell, [suspect.test]) for suspect in suspects], RERUN_FACTOR)
    for suspect, rerun in sorted(zip(suspects, reruns, strict=True), key=lambda pair: -pair[1].rate)[:SHOWN]:
        x, y, given, way, others, n = suspect.cell
        given = "" if way == "absent" else ", ".join([given, *others])
        rates = {"at first": suspect.rate, "on fresh draws": rerun.rate}
        report.row(test=suspect.test, x=x, y=y, given=given, way=way, n=n, **rates)


def pooled(findings: list[Finding], kind: str, level: float) -> float:
    own = [finding.pvalues for finding in findings if kind in finding.cell.kinds]
    return share(np.concatenate(own), level) if own else 0.0


def real_table(folder: Path, name: str) -> pd.DataFrame:
    """Without its dates, and with text and coded categories as categoricals."""
    about = json.loads((folder / "index.json").read_text())[name]
    table = pd.read_csv(folder / f"{name}.csv").drop(columns=about.get("time", []))
    labelled = [*about.get("categories", []), *table.select_dtypes(exclude=["number", "bool"])]
    return table.astype(dict.fromkeys(labelled, "category"))


def run_table(table: pd.DataFrame, names: list[str], draws: int, rng: np.random.Generator) -> PValues:
    """x and `given` keep their rows, and y is shuffled."""
    pvalues = defaultdict(list)
    for _ in range(draws):
        count = min(table.shape[1], 2 + rng.integers(1, 4))
        chosen = table.iloc[:, rng.permutation(table.shape[1])[:count]].dropna()
        x, y, *given = (chosen[name].values for name in chosen)
        sample = x, y[rng.permutation(len(y))], dict(enumerate(given))
        has_category = any(len(getattr(side, "categories", ())) > 2 for side in (x, y))
        with warnings.catch_warnings(action="ignore"):
            for name in filter(names.__contains__, tests_for(has_category, has_given=True)):
                pvalues[name].append(TESTS[name](*sample))
    return {name: np.array(own) for name, own in pvalues.items()}


def shuffled(report: Report) -> None:
    """False positives of a real column against a shuffled one, given one to three others."""
    folder = Path(report.paths["real"] or REAL)
    if not folder.is_dir():
        print(f"\nSkipped: there is no folder {folder}. Name one with --real.")
        return
    index = json.loads((folder / "index.json").read_text())
    tables = {name: real_table(folder, name) for name, about in index.items() if about["real"]}
    names = tests_for(has_category=False, has_given=True)
    jobs = zip(tables.values(), report.rng.spawn(len(tables)), strict=True)
    results = Parallel(-1)(delayed(run_table)(table, names, report.draws(1000), rng) for table, rng in jobs)
    for test in names:
        by_table = {
            name: result[test] for name, result in zip(tables, results, strict=True) if test in result
        }
        pvalues = np.concatenate(list(by_table.values()))
        worst = max(by_table, key=lambda name: share(by_table[name], 0.05))
        cells = {
            "at 0.05": share(pvalues, 0.05),
            "at 0.001": share(pvalues, 0.001),
            "under 1e-4": int(np.sum(pvalues < 1e-4)),
            "worst table": f"{share(by_table[worst], 0.05):.3f}, {worst}",
        }
        report.row(test=test, draws=len(pvalues), **cells)


if __name__ == "__main__":
    main(crossed, plain, shuffled, real="the folder of real tables, with its index.json")
