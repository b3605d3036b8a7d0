"""Scores and counts as people read them, and times as programs do."""

from datetime import UTC, datetime


def shown_score(value: float | None, threshold: float | None = None) -> str:
    """Two decimals, or more where two would show the score on the wrong side of its threshold."""
    if value is None:
        return "–"
    for digits in range(2, 7):
        if threshold is None or (round(value, digits) >= threshold) == (value >= threshold):
            return f"{value:.{digits}f}"
    return repr(value)


def shown_delta(value: float) -> str:
    """Two decimals, or more where two would show a change as none."""
    return (f"{value:+.2f}" if abs(value) >= 0.01 else f"{value:+.1g}").replace("-", "−")


def shown_share(part: int, whole: int) -> str:
    """A percentage that says 0 only for none, and 100 only for all."""
    if not whole:
        return "–"
    percent = round(100 * part / whole)
    return f"{min(max(percent, 1), 99) if 0 < part < whole else percent}%"


def exact_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="microseconds")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
