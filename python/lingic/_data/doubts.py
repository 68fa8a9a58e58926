"""The warnings on rows that are not independent, and on codes for "missing"."""

from lingic._data.feedback import warn

SERIAL_REMEDY = "pass lags= to direct_lingam or pc (and unit= for a panel)"
REPEATED_REMEDY = "Drop the repeats, unless each is an observation of its own"


def warn_serial(subject: str, remedy: str) -> None:
    warn(
        f"{subject} serially correlated: each row resembles the next, as in a time series or in groups. "
        f"That makes p-values too small. To allow for it, {remedy}"
    )


def warn_repeated() -> None:
    warn(f"many rows are repeated, which makes p-values too small. {REPEATED_REMEDY}")


def warn_code(subject: str, value: float) -> None:
    warn(
        f"{subject} has the far-out value {value:g} in too many rows to treat as an outlier. If it is a code "
        'for "missing", replace it with NaN and pass nan_policy="omit"'
    )
