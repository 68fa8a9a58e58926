"""What discovery needs to know of each column before it starts."""

from typing import NamedTuple

from lingic import _core
from lingic._data.typing import Floats


class Profile(NamedTuple):
    """`rust/data/profile.rs` documents the fields."""

    mean: float
    spread: float
    may_have_gap: bool
    is_discrete: bool
    shape: float
    serial: float
    code: float | None


def profiles_of(columns: list[Floats]) -> list[Profile]:
    return [Profile(**fields) for fields in _core.profiles(columns)]
