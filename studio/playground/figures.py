"""A score as people read it."""


def shown_score(value: float | None, threshold: float | None = None) -> str:
    """Two decimals, or more where two would show the score on the wrong side of its threshold."""
    if value is None:
        return "–"
    for digits in range(2, 7):
        if threshold is None or (round(value, digits) >= threshold) == (value >= threshold):
            return f"{value:.{digits}f}"
    return repr(value)
