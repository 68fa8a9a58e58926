from enum import Enum

from lingic._data.typing import Floats, Indices, Mask
from lingic._discovery.lingam.search import Node

VERSION: str
WIDE_GAP: float
SIMD_LEVEL: str
SIMD_LEVELS: list[str]

class NonFinite(ValueError): ...

def set_threads(count: int) -> None: ...
def threads() -> int: ...

class Criterion(Enum):
    Lingic = ...
    OneWay = ...
    Hsic = ...

class Measure(Enum):
    Lingic = ...
    Hsic = ...
    Pwling = ...

class Null:
    class Moments(Null): ...
    class Asymptotic(Null): ...

    class Permutation(Null):
        def __init__(self, count: int, seed: int) -> None: ...

class Test:
    @staticmethod
    def kernel(criterion: Criterion, null: Null, bandwidth: float | None) -> Test: ...
    @staticmethod
    def scit(gamma: float, standardize: bool, two_sided: bool, count: int, seed: int) -> Test: ...
    @staticmethod
    def residual(bandwidth: float | None) -> Test: ...
    @staticmethod
    def fisher() -> Test: ...
    @staticmethod
    def combined() -> Test: ...
    @staticmethod
    def nonlinear() -> Test: ...
    def run(
        self, robust: bool, x: list[Floats], y: list[Floats], given: list[Floats], categories: list[int]
    ) -> Outcome: ...

class Doubts:
    serial: bool
    repeated: bool
    code: tuple[int, int, float] | None

class Outcome:
    statistic: float
    parts: list[float]
    tails: list[tuple[float, float]]
    counted: float
    residual_pair: bool
    correlation: float
    kurtoses: float
    rank: int
    rows: int
    outliers: int
    curved_pairs: int
    doubts: Doubts | None

class Outcomes:
    statistic: Floats
    counted: Floats
    correlation: Floats
    kurtoses: Floats
    rank: Floats
    rows: Floats
    curved_pairs: Floats
    tail_shapes: Floats
    tail_positions: Floats
    tail_queries: Indices

class Estimate:
    value: float
    stderr: float
    bandwidth: float

class Table:
    def __init__(self, columns: list[Floats], categories: list[int]) -> None: ...
    def run(self, test: Test, robust: bool, queries: Indices) -> Outcomes: ...

def residuals(
    x: list[Floats], y: list[Floats], given: list[Floats], categories: list[int]
) -> list[Floats]: ...
def dependence(
    robust: bool, x: Floats, y: Floats, criterion: Criterion, unbiased: bool, bandwidth: float | None
) -> Estimate: ...
def partial_correlations(
    correlations: Floats, roundings: Floats, queries: Indices
) -> tuple[Floats, Floats]: ...
def standardize(columns: list[Floats], out: Floats) -> tuple[Floats, Floats]: ...
def is_finite(columns: list[Floats]) -> bool: ...
def negligible_variance(rounding: float) -> float: ...
def choose_root(table: Floats, candidates: list[int], measure: Measure, losses: Floats) -> int: ...
def residual_scores(table: Floats, candidates: list[int], measure: Measure) -> Floats: ...
def regress_out(table: Floats, root: int, targets: list[int]) -> None: ...

class Queries:
    def __init__(self, adjacent: Mask, testable: Mask, depth: int) -> None: ...
    def take(self, most: int) -> tuple[Indices, int]: ...

class Profile:
    mean: float
    spread: float
    may_have_gap: bool
    is_discrete: bool
    shape: float
    serial: float
    code: float | None

class FarCells:
    column: int
    rows: Indices
    values: Floats
    gap: float
    code: float | None

def judge_cells(
    columns: list[Floats], suspects: list[int], labelled: list[int], categories: list[int]
) -> tuple[list[FarCells], list[FarCells]]: ...

class FittedEdge:
    cause: int
    effect: int
    slope: float
    loss: float
    parameters: int
    rows: float
    regressors: int
    evidence: float
    misfit: float

class Lingam:
    order: list[int]
    edge_count: int
    def __init__(
        self,
        table: Floats,
        correlations: Floats,
        nodes: list[Node],
        rows: float,
        shares: Floats | None,
        fixed: int,
    ) -> None: ...
    def start(self, order: list[int], penalty: float) -> None: ...
    def wake(self) -> None: ...
    def sweep(self, gaussian: bool) -> int: ...
    def shake(self, seed: int) -> None: ...
    def turn(self, edges: list[tuple[int, int]], penalty: float) -> bool: ...
    def shapes(self) -> list[list[float]]: ...
    def edges(self, penalty: float | None) -> list[FittedEdge]: ...

class Errors:
    def __init__(self, table: Floats, gaps: list[list[int]]) -> None: ...
    def add(self, weights: Floats, reach: Floats, leaks: Floats, nodes: list[int]) -> None: ...
    def statistics(self, errors: list[int], is_tested: Mask) -> Floats: ...

def profiles(columns: list[Floats]) -> list[Profile]: ...
def repeated_share(columns: list[Floats]) -> float: ...
def correlations(values: Floats) -> Floats: ...
def least_variance_order(correlations: Floats, first: int, most: int) -> list[tuple[int, float]]: ...
def partial_out(values: Floats, given: list[Floats], categories: list[int]) -> int: ...
def collider_evidence(
    correlations: Floats, neighbours: list[list[int]], triples: list[tuple[int, int, int]]
) -> list[list[float]]: ...
