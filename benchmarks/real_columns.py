"""The tests on outliers, curves and categories.

python benchmarks/real_columns.py [--quick] [section ...]
"""

import warnings
from functools import partial
from itertools import product

import lingic
import numpy as np
from common import Report, main
from lingic.simulate import mixtures

TESTS = {"nonlinear_test": lingic.nonlinear_test, "test": lingic.test, "combined_test": lingic.combined_test}


def rates(tests: dict, draw, count: int) -> dict[str, float]:
    samples = (draw() for _ in range(count))
    shares = np.mean([[test(*data).pvalue <= 0.05 for test in tests.values()] for data in samples], axis=0)
    return dict(zip(tests, shares.tolist(), strict=True))


def outliers(report: Report) -> None:
    """False positives, and power on a correlation of 0.45, with 9999 or -999 in some cells. n = 1,000."""
    rng = report.rng
    tests = TESTS | {"hsic": lingic.hsic, "scit": partial(lingic.scit, n_resamples=99)}

    def draw(slope: float, place: str, count: int, conditional: bool) -> tuple:
        u, v, z = rng.uniform(-1, 1, (3, 1000))
        data = {"x": u + z * conditional, "y": slope * u + 2 * v + z * conditional, "given": z}
        data[place][rng.choice(1000, count, replace=False)] = rng.choice([9999, -999])
        return tuple(data.values())[: 2 + conditional]

    cases = list(product([("x", False), ("y", False), ("x", True), ("y", True), ("given", True)], [1, 10]))
    for what, slope in [("false positives", 0), ("power", 1)]:
        found = [
            rates(tests, partial(draw, slope, place, count, given), report.draws(2000 if slope == 0 else 200))
            for (place, given), count in cases
        ]
        report.row(over_10_cases=what, **{name: span([row[name] for row in found]) for name in tests})


def span(values: list[float]) -> str:
    return f"{min(values):.3f} to {max(values):.3f}"


def curved_null(shape: str, n: int, size: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """x and y that are independent given z."""
    z, (u, v) = rng.normal(size=(n, size)), rng.uniform(-1, 1, (2, n))
    index, total = z @ rng.uniform(0.5, 1, size) / size**0.5, partial(np.sum, axis=1)
    common = {
        "square": total(z**2) / size**0.5,
        "tanh": total(np.tanh(2 * z)) / size**0.5,
        "log of lognormal": total(z) / size**0.5,
        "single index": np.tanh(2 * index),
        "product": z[:, 0] * z[:, -1],
    }
    if shape in common:
        return common[shape] + u, common[shape] + v, np.exp(z) if shape.startswith("log") else z
    if shape == "spread":
        return index + u * np.exp(index / 2), index + v * np.exp(index / 2), z
    if shape == "post-nonlinear":
        return np.tanh(index + u), (index + v) ** 3, z
    z[:, 0] = z[:, 0] > 0
    return *{
        "coins": rng.random((2, n)) < 0.1 + 0.4 * z[:, 0],
        "counts": rng.poisson(1 + 3 * z[:, 0], (2, n)),
    }[shape], z


SHAPES = [
    "square",
    "tanh",
    "log of lognormal",
    "single index",
    "product",
    "spread",
    "post-nonlinear",
    "coins",
    "counts",
]


def curves(report: Report) -> None:
    """False positives at 0.05 over nine curved, interacting and heteroscedastic nulls: mean, and worst."""
    for n, size in product([300, 1000, 3000, 10_000], [1, 3, 5]):
        draws = report.draws(1000 if n <= 1000 else 500)
        found = [rates(TESTS, partial(curved_null, shape, n, size, report.rng), draws) for shape in SHAPES]
        cells = {name: [row[name] for row in found] for name in TESTS}
        texts = {
            name: f"{np.mean(own):.3f}, {max(own):.3f} ({SHAPES[np.argmax(own)]})"
            for name, own in cells.items()
        }
        report.row(n=n, given=size, **texts)


def curved_power(report: Report) -> None:
    """Power at 0.05 on weak effects beside a curved common cause, at n = 1,000."""
    from types import SimpleNamespace

    from andrey.core.ci import make_indep_test

    def rcot(x: np.ndarray, y: np.ndarray, z: np.ndarray) -> SimpleNamespace:
        test = make_indep_test("rcot", np.column_stack([x, y, z]))
        return SimpleNamespace(pvalue=test(0, 1, list(range(2, 2 + z.shape[1]))))

    def draw(effect, size: int) -> tuple[np.ndarray, ...]:
        z, (u, v) = report.rng.normal(size=(1000, size)), report.rng.normal(size=(2, 1000))
        common = np.tanh(z).sum(axis=1) / size**0.5
        return common + u, common + effect(u, v), z

    effects = {
        "linear": lambda u, v: 0.1 * u + v,
        "squared": lambda u, v: 0.08 * u**2 + v,
        "spread": lambda u, v: v * np.exp(0.06 * u),
    }
    for (name, effect), size in product(effects.items(), [1, 3]):
        tests = {"nonlinear_test": lingic.nonlinear_test, "RCoT": rcot}
        report.row(effect=name, given=size, **rates(tests, partial(draw, effect, size), report.draws(2000)))


def few_rows(report: Report) -> None:
    """Power at 0.05 on a partial correlation of about 3 / sqrt(n), in linear data with Laplace noise."""
    tests = TESTS | {"combined_test, robust=False": partial(lingic.combined_test, robust=False)}

    def draw(n: int, size: int) -> tuple[np.ndarray, ...]:
        u, v, *z = report.rng.laplace(size=(2 + size, n))
        to_x, to_y = report.rng.uniform(0.3, 1, (2, size)) @ z
        return to_x + u, to_y + v + 3 * u / n**0.5, z

    for n, size in product([50, 200, 1000], [1, 3]):
        report.row(n=n, given=size, **rates(tests, partial(draw, n, size), report.draws(2000)))


def clean_power(report: Report) -> None:
    """Mean power of `test` at 0.05 on the LiNGIC paper's mixtures of 2 to 6 sources, at n = 200 to 1,000."""
    tests = {"default": lingic.test, "robust=False": partial(lingic.test, robust=False)}
    for noise in ["laplace", "t3", "uniform", "truncated_normal", "exponential"]:
        cases = product([200, 500, 1000], [2, 3, 6])
        found = [
            rates(tests, partial(mixtures, n, count, noise, rng=report.rng), report.draws(300))
            for n, count in cases
        ]
        report.row(noise=noise, **{name: np.mean([row[name] for row in found]) for name in tests})


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(outliers, curves, curved_power, few_rows, clean_power)
