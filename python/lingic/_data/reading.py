"""How discovery read a table, so that `check` and `fit` can read one the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lingic._data.labels import Labels
from lingic._data.typing import Name


@dataclass(frozen=True, kw_only=True)
class Reading:
    """`CausalGraph` documents the fields."""

    given: tuple[Name, ...] = ()
    lags: int = 0
    unit: Name | None = None
    robust: bool = True
    nan_policy: str = "raise"
    kinds: Mapping[Name, str] = field(default_factory=dict)
    labels: Mapping[Name, Labels] = field(default_factory=dict)
    n: int | None = None
    set_aside: int = 0
    missing: int = 0

    @property
    def conditions(self) -> tuple[Name, ...]:
        """The columns that are adjusted for, and are not nodes."""
        return self.given if self.unit is None else (*self.given, self.unit)
