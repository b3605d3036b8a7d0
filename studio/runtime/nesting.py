"""How deeply parsed JSON or TOML is nested."""

MAX_DEPTH = 64
"""For a reader with no reason for another limit."""


def is_too_deep(value: object, levels: int = MAX_DEPTH) -> bool:
    """Whether more than `levels` lists and objects lie one inside another."""
    level = [value]
    for _ in range(levels + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return False
        level = [
            item
            for each in containers
            for item in (each.values() if isinstance(each, dict) else each)
        ]
    return True
