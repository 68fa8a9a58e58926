"""Text with digits: labels such as "18-24", or numbers and dates that were never converted."""

import re
from collections.abc import Mapping
from typing import Any

#: "0", "1", "2", "3+" are labels. With more values than this, such a column is a measurement.
MOST_COUNTED_LABELS = 12


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_MONTH = (
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?)(?![a-z])"
)
_AMOUNT = r"[+-]?[$€£¥]?\d+(?:[.,]\d+)*"
_DATE = _pattern(
    rf"{_MONTH}\W+\d|\d+(st|nd|rd|th)?\W*(of )?{_MONTH}|\d{{1,4}}([-/.])\d\d?[-/.]\d|\d\d?:\d\d"
    r"|\d{4}([-/]\d\d?|-?[qwm]\d\d?)$"
)
_NUMERAL = _pattern(r"[\W_]*(\d(?!\d*(st|nd|rd|th)\b)|inf$|(usd|eur|gbp)\W+\d)")
_PLAIN_NUMBER = _pattern(r"[+-]?\d*\.?\d+(e[+-]?\d+)?")
_BOUND = _pattern(rf"[<>≤≥]=?\s*{_AMOUNT}\D*|{_AMOUNT}[^\d+]*(\+|\b(or|and) [a-z]{{2}})\D*")
_INTERVAL = _pattern(rf"[(\[]({_AMOUNT}|-inf), ?({_AMOUNT}|inf)[)\]]")
_RANGE = _pattern(rf"({_AMOUNT})( ?[a-z%]*?) ?(?:[-\u2013\u2014]|to) ?<?({_AMOUNT})\D*")
_WORDED = _pattern(r"\d+\W* \W*([^\W\d]{3,})[^\d/]*")


def numeral_fault(counts: Mapping[Any, int]) -> str | None:
    """Why text with these cells is no column of labels, and what to do; or None if it is one."""
    if dates := [cell for cell in counts if isinstance(cell, str) and _DATE.match(cell)]:
        return (
            f"text that looks like dates or times, with the cell {dates[0][:30]!r}. Leave it out, turn it "
            "into a number such as the days since the first, or give it a categorical dtype"
        )
    numerals = [cell for cell in counts if not isinstance(cell, str) or _NUMERAL.match(cell)]
    bands = [cell for cell in numerals if _is_band(cell)]
    amounts = [cell for cell in numerals if not _is_band(cell)]
    if not amounts:
        return None
    if len(counts) <= MOST_COUNTED_LABELS and (_are_worded(amounts) or _complete_a_scale(amounts, bands)):
        return None

    odd = [cell for cell in counts if not _is_plain_number(cell)]
    if 2 * sum(counts[cell] for cell in numerals) < sum(counts.values()):
        quoted, advice = amounts[0], "Mend such cells if it holds labels"
    elif marked := [cell for cell in odd if re.search(r"\d", cell)]:
        # Coercion would turn these cells into NaN, though each holds a value.
        quoted, advice = marked[0], "Strip its marks and units and convert it to numbers"
    else:
        quoted, advice = (odd or amounts)[0], 'Convert it, as with pandas.to_numeric(column, errors="coerce")'
    return (
        f"text that looks like numbers, with the cell {str(quoted)[:30]!r}. {advice}, or give it a "
        "categorical dtype"
    )


def _is_plain_number(cell: Any) -> bool:
    return not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell) is not None


def _is_band(cell: Any) -> bool:
    """Whether it stands for many values, as "<=50K", "35+", "18-24" and "(0, 10]" do."""
    if _is_plain_number(cell):
        return False
    if _BOUND.fullmatch(cell) or _INTERVAL.fullmatch(cell):
        return True
    if (found := _RANGE.fullmatch(cell)) is None:
        return False
    low, unit, high = found.groups()
    # "12-05" is a day of the year. The ends of "500k-1m" are in different units.
    return bool(unit.strip()) or _numbers_in(low) < _numbers_in(high) or low.startswith("-")


def _numbers_in(text: str) -> list[float]:
    return [float(digits) for digits in re.findall(r"\d+(?:\.\d+)?", text.replace(",", ""))]


def _are_worded(amounts: list[Any]) -> bool:
    """Whether each is a whole number with a word, as in "2 rooms" or "1 - poor". A unit is shorter."""
    words = [found[1] for cell in amounts if (found := _WORDED.fullmatch(str(cell)))]
    return len(words) == len(amounts) and max(map(len, words)) > 3


def _complete_a_scale(amounts: list[Any], bands: list[str]) -> bool:
    """Whether they are whole numbers that bands go on from, as in "0", "1", "2-4", "5+"."""
    if not bands or not all(isinstance(cell, str) and cell.isdecimal() for cell in amounts):
        return False
    lowest, highest = min(map(int, amounts)), max(map(int, amounts))
    return not any(lowest < end < highest for band in bands for end in _numbers_in(band))
