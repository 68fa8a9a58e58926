"""False positive rates of every test, and the coverage of `dependence`.

python benchmarks/calibration.py [--quick] [section ...]
"""

import lingic
import numpy as np
from common import Report, main, peer_hsic, residual
from lingic.simulate import mixtures, sources

LIGHT_HEAVY_SKEWED = ["uniform", "laplace", "t3", "exponential", "lognormal"]


def rate(pvalues: list[float], level: float = 0.05) -> float:
    return float(np.mean(np.array(pvalues) <= level))


def plain(report: Report) -> None:
    """`test` on independent columns, at the levels 0.05, 0.01 and 0.001."""
    for noise in [*LIGHT_HEAVY_SKEWED, "poisson", "binary"]:
        for n in [30, 100, 500, 2000]:
            draws = range(report.draws(10_000))
            pvalues = [lingic.test(*sources(n, 2, noise, rng=report.rng).T).pvalue for _ in draws]
            report.row(
                noise=noise, n=n, **{f"at {level}": rate(pvalues, level) for level in (0.05, 0.01, 0.001)}
            )


def separated(shape: str, n: int, size: int, noise: str, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """x, y and the `size` columns that separate them, in a chain or a fork."""
    draws = sources(n, size + 2, noise, rng=rng)
    x, y, z = draws[:, 0], draws[:, 1], draws[:, 2:]
    to_x, to_y = rng.uniform(0.3, 1, (2, size)) * rng.choice([-1, 1], (2, size))
    x, z = (x, z + np.outer(x, to_x)) if shape == "chain" else (x + z @ to_x, z)
    return x, y + z @ to_y, z


def given(report: Report) -> None:
    """Conditional tests at level 0.05: the range over chains and forks, with 1, 3 and 5 columns."""
    tests = {
        "test": lingic.test,
        "hsic": lingic.hsic,
        "combined_test": lingic.combined_test,
        "scit": lambda *data: lingic.scit(*data, n_resamples=99, rng=report.rng),
    }
    for noise in LIGHT_HEAVY_SKEWED:
        for n, draws in [(50, 4000), (200, 4000), (2000, 2000), (10_000, 1000)]:
            rates = []
            for shape, size in [(shape, size) for shape in ("chain", "fork") for size in (1, 3, 5)]:
                samples = (separated(shape, n, size, noise, report.rng) for _ in range(report.draws(draws)))
                rates.append(
                    np.mean([[test(*data).pvalue <= 0.05 for test in tests.values()] for data in samples], 0)
                )
            spans = zip(tests, np.min(rates, 0), np.max(rates, 0), strict=True)
            report.row(noise=noise, n=n, **{name: f"{low:.3f} to {high:.3f}" for name, low, high in spans})


def residuals(report: Report) -> None:
    """A regressor against its own least-squares residual, at level 0.05."""
    for noise in LIGHT_HEAVY_SKEWED:
        for n in [30, 100, 500, 2000, 10_000]:
            found = []
            for _ in range(report.draws(4000 if n < 2000 else 2000)):
                x, y = sources(n, 2, noise, rng=report.rng).T
                r = residual(x + y, x)
                found.append(
                    [
                        lingic.residual_test(x, x + y).pvalue,
                        lingic.test(x, r).pvalue,
                        lingic.hsic(x, r).pvalue,
                        lingic.scit(x, r, n_resamples=99, rng=report.rng).pvalue,
                    ]
                )
            rates = map(rate, zip(*found, strict=True))
            report.row(
                noise=noise, n=n, **dict(zip(["residual_test", "test", "hsic", "scit"], rates, strict=True))
            )


def others(report: Report) -> None:
    """`hsic` on single columns, and tests on three columns, at level 0.05."""
    for noise in LIGHT_HEAVY_SKEWED:
        for n in [30, 100, 500, 1500]:
            found = []
            for _ in range(report.draws(4000 if n <= 100 else 1000)):
                x, y = np.hsplit(sources(n, 6, noise, rng=report.rng), 2)
                found.append(
                    [
                        lingic.hsic(x[:, 0], y[:, 0]).pvalue,
                        lingic.test(x, y).pvalue,
                        lingic.hsic(x, y).pvalue,
                        lingic.residual_test(x, x.sum(1) + y[:, 0]).pvalue,
                    ]
                )
            names = ["hsic", "test, 3 by 3", "hsic, 3 by 3", "residual_test, 3 regressors"]
            report.row(noise=noise, n=n, **dict(zip(names, map(rate, zip(*found, strict=True)), strict=True)))


def landmarks(report: Report) -> None:
    """`test` on 3 by 3 columns at level 0.05: on 10,001 rows by landmarks, and on 10,000 of them exactly."""
    for effect, slope, spread, draws in [
        ("none", 0, 0, 1000),
        ("linear", 0.07, 0, 150),
        ("spread", 0, 0.07, 150),
    ]:
        found = []
        for _ in range(report.draws(draws)):
            x, y = np.hsplit(sources(10_001, 6, "mixed", rng=report.rng), 2)
            y[:, 0] = y[:, 0] * np.exp(spread * x[:, 0]) + slope * x[:, 1]
            found.append(
                [lingic.test(x, y).pvalue, lingic.test(x[1:], y[1:]).pvalue if effect != "none" else np.nan]
            )
        own, exact = map(rate, zip(*found, strict=True))
        report.row(effect=effect, landmarks=own, exact="" if effect == "none" else exact)


def sparse(report: Report) -> None:
    """Independent spiky or heavy-tailed columns, at the levels 0.05 / 0.001. `given` is 3 normal ones."""
    rng = report.rng
    kinds = {
        "2% ones": lambda n: rng.random(n) < 0.02,
        "5% nonzero": lambda n: (rng.random(n) < 0.05) * rng.exponential(size=n),
        "lognormal": lambda n: rng.lognormal(size=n),
        "Cauchy": rng.standard_cauchy,
    }
    tests = {
        "test": lambda x, y, z: lingic.test(x, y),
        "fisher_z": lambda x, y, z: lingic.fisher_z(x, y),
        "combined_test": lambda x, y, z: lingic.combined_test(x, y),
        "test, given": lingic.test,
        "hsic, given": lingic.hsic,
        "scit, given": lambda *data: lingic.scit(*data, rng=rng),
        "residual_test on two groups": lambda x, y, z: lingic.residual_test(z[:, 0] > 0, y),
    }
    for kind, draw in kinds.items():
        for n in [50, 1000]:
            samples = ((draw(n), draw(n), rng.normal(size=(n, 3))) for _ in range(report.draws(5000)))
            pvalues = np.array([[test(*data).pvalue for test in tests.values()] for data in samples]).T
            rates = (f"{rate(found):.3f} / {rate(found, 0.001):.4f}" for found in pvalues)
            report.row(data=kind, n=n, **dict(zip(tests, rates, strict=True)))


def residual_power(report: Report) -> None:
    """Power at level 0.05 on the LiNGIC paper's dependent mixtures, with y regressed on x."""
    powers = []
    for noise in ["laplace", "t3", "uniform", "truncated_normal", "exponential"]:
        for n, count in [(100, 2), (100, 3), (500, 3), (500, 6)]:
            found = []
            for _ in range(report.draws(300)):
                x, y = mixtures(n, count, noise, whiten=False, rng=report.rng)
                r = residual(y, x)
                found.append(
                    [lingic.residual_test(x, y).pvalue, lingic.test(x, r).pvalue, peer_hsic(x, r)[1]]
                )
            powers.append(np.mean(np.array(found) <= 0.05, axis=0))
        report.row(
            noise=noise,
            **dict(zip(["residual_test", "test", "lingam's HSIC"], np.mean(powers[-4:], 0), strict=True)),
        )
    report.row(
        noise="mean", **dict(zip(["residual_test", "test", "lingam's HSIC"], np.mean(powers, 0), strict=True))
    )


def coverage(report: Report) -> None:
    """How often the 95% interval of `dependence` at n = 1,000 holds the value at n = 4,000,000."""
    shapes = {
        "u + v, u - v": [[1, 1], [1, -1]],
        "u, u + v": [[1, 0], [1, 1]],
        "u, u / 2 + v": [[1, 0], [0.5, 1]],
    }
    for noise in ["uniform", "truncated_normal", "bimodal", "gamma5", "laplace", "t3"]:
        for shape, mixing in shapes.items():

            def estimate(
                n: int, unbiased: bool, noise: str = noise, mixing: list = mixing
            ) -> lingic.Dependence:
                pair = mixing @ sources(n, 2, noise, rng=report.rng).T
                return lingic.dependence(*pair, unbiased=unbiased, bandwidth=0.5)

            truth, covered = estimate(report.draws(4_000_000), True).value, {}
            for name in ("biased", "unbiased"):
                intervals = [
                    estimate(1000, name == "unbiased").confidence_interval()
                    for _ in range(report.draws(2000))
                ]
                covered[name] = np.mean([low <= truth <= high for low, high in intervals])
            report.row(noise=noise, pair=shape, **covered)


if __name__ == "__main__":
    main(plain, given, residuals, others, landmarks, sparse, residual_power, coverage)
