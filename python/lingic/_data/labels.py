"""Text and categorical columns, as codes."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from lingic._data.numerals import numeral_fault
from lingic._data.options import is_missing
from lingic._data.text import listed
from lingic._data.typing import Floats, Name

MOST_TEXT_LABELS = 50

_MISSING_MARK = re.compile(r"[\W_]*|<?(na|n/a|n\.a\.?|nan|nat|null)>?|#[\w/]+[!?]?", re.IGNORECASE)


class Unreadable(Exception):
    """Carries a few words on what a column holds, and what to do."""


class Labels(NamedTuple):
    """What the codes 0, 1, 2 and so on stand for."""

    values: tuple[Name, ...]
    ordered: bool = False


def is_category(labels: Labels | None) -> bool:
    """Whether the codes mean nothing as numbers."""
    return labels is not None and not labels.ordered and len(labels.values) > 2


def spelled_as(known: Labels, labels: Iterable[Name]) -> list[Name]:
    """The labels, each in the Unicode form that `known` has for it."""
    exact = set(known.values)
    forms = {_composed(label): label for label in known.values}
    return [label if label in exact else forms.get(_composed(label), label) for label in labels]


def recode(
    name: Name, codes: Floats, own: Labels | None, known: Labels, may_grow: bool
) -> tuple[Floats, Labels]:
    """Gives a column the codes that its labels had in another table."""
    if own is None:
        values, which = np.unique(codes, return_inverse=True)
        codes, own = (
            np.where(np.isnan(codes), np.nan, which),
            Labels(tuple(values[~np.isnan(values)].tolist())),
        )
    places = {label: float(place) for place, label in enumerate(known.values)}
    spelled = spelled_as(known, own.values)
    if new := [label for label in spelled if label not in places]:
        if not may_grow:
            raise ValueError(
                f"column {name!r} has the labels {listed(new)}, but the graph knows {listed(known.values)}"
            )
        places |= {label: float(place) for place, label in enumerate(new, len(places))}
    table = np.array([*map(places.__getitem__, spelled), np.nan])
    return table[np.nan_to_num(codes, nan=-1).astype(np.int64)], Labels(tuple(places), known.ordered)


def from_categorical(column: Any) -> tuple[Floats, Labels]:
    """A categorical of pandas, polars or Arrow is taken at its word."""
    if hasattr(getattr(column, "dtype", None), "pyarrow_dtype"):
        column = column.array.__arrow_array__()
    if hasattr(column, "to_pylist"):
        whole = column.combine_chunks() if hasattr(column, "combine_chunks") else column
        return encode(whole.to_pylist(), whole.dictionary.to_pylist() if whole.type.ordered else None)
    if not hasattr(column.dtype, "ordered"):
        return encode(column.to_list())
    # pandas has the codes already, so only its few labels need any work.
    codes, labels = np.asarray(getattr(column, "cat", column).codes), column.dtype.categories.tolist()
    used = np.bincount(codes + 1, minlength=len(labels) + 1)[1:] > 0
    items = [label if keep else None for label, keep in zip(labels, used, strict=True)]
    recoded, found = encode([*items, None], labels if column.dtype.ordered else None)
    return recoded[codes], found


def from_text(items: Sequence[Any], any_count: bool) -> tuple[Floats, Labels]:
    """Refuses what may be numbers with a stray mark, dates, or identifiers."""
    tidy = _in_one_form({item: _tidy(item) for item in dict.fromkeys(items)})
    counts = Counter[Any]()
    for item, count in Counter(items).items():
        if not is_missing(item):
            counts[tidy[item]] += count
    marks = [label for label in counts if isinstance(label, str) and _MISSING_MARK.fullmatch(label)]
    if marks:
        raise Unreadable(
            f"text with {marks[0]!r}, which looks like a mark for missing. Replace it with NaN, as "
            "pandas.read_csv(na_values=...) does, or give the column a categorical dtype"
        )
    if fault := numeral_fault(counts):
        raise Unreadable(fault)
    once = sum(count == 1 for count in counts.values())
    if (2 * once > counts.total() and counts.total() > 50) or (
        not any_count and len(counts) > 2 and (len(counts) > MOST_TEXT_LABELS or 2 * once > len(counts))
    ):
        raise Unreadable(
            f"text with {len(counts):,} labels, {once:,} of them used once, like identifiers or remarks. "
            "Leave it out, or give it a categorical dtype"
        )
    spellings: dict[str, str] = {}
    for label in counts:
        key = " ".join(unicodedata.normalize("NFKC", label).casefold().strip(".\0").split())
        # Short labels may differ by case alone, as genotypes do.
        if len(key) > 2 and spellings.setdefault(key, label) != label:
            raise Unreadable(
                f"text with both {spellings[key]!r} and {label!r}, which look like one label. Spell them "
                f"alike, or give it a categorical dtype"
            )
    codes, labels = encode(list(tidy.values()))
    return _look_up(dict(zip(tidy, codes.tolist(), strict=True)), items), labels


def _tidy(item: Any) -> Any:
    item = item.decode(errors="replace") if isinstance(item, bytes) else item
    return str(item).strip() if isinstance(item, str) else item


def _composed(label: Any) -> Any:
    """Unicode writes "é" as one character or as two, which no reader can tell apart."""
    return unicodedata.normalize("NFC", label) if isinstance(label, str) else label


def _in_one_form(tidy: dict[Any, Any]) -> dict[Any, Any]:
    """A label that occurs in several Unicode forms gets the composed one. Any other stays as it is."""
    forms = Counter(_composed(label) for label in set(tidy.values()) if isinstance(label, str))
    return {item: _composed(label) if forms[_composed(label)] > 1 else label for item, label in tidy.items()}


def encode(items: Sequence[Any], order: Sequence[Name] | None = None) -> tuple[Floats, Labels]:
    present = [item for item in dict.fromkeys(items) if not is_missing(item)]
    labels = sorted(present, key=lambda label: (type(label).__name__, label)) if order is None else order
    codes = {label: float(code) for code, label in enumerate(labels)}
    return _look_up(codes, items), Labels(tuple(labels), order is not None)


def _look_up(codes: dict[Any, float], items: Sequence[Any]) -> Floats:
    return np.fromiter(map(codes.get, items, repeat(np.nan)), np.float64, len(items))
