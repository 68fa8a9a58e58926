"""The warnings of rows that are not independent and of codes for "missing", which the core finds."""

from lingic._data.feedback import warn

SERIAL_REMEDY = "pass lags= to direct_lingam or pc (and unit= for a panel)"
REPEATED_REMEDY = "Drop the repeats, unless each is an observation of its own"


def warn_serial(subject: str, series_remedy: str) -> None:
    warn(
        f"{subject} serially correlated: each row resembles the next. That does no harm if independent rows "
        "were only sorted, as by another column. Otherwise it makes p-values too small. If the rows come in "
        f"groups, name those in given=. If they are a time series, {series_remedy}"
    )


def warn_repeated() -> None:
    warn(f"many rows are repeated, which makes p-values too small. {REPEATED_REMEDY}")


def warn_code(subject: str, value: float) -> None:
    warn(
        f"{subject} has the far-out value {value:g} in too many rows to treat as an outlier. If it is a code "
        'for "missing", replace it with NaN and pass nan_policy="omit"'
    )
