"""The limit on how deep JSON nests. It is apart from the other limits, which need pydantic."""

NESTING = 32


def too_deep(value: object) -> bool:
    """True if parsed JSON nests deeper than the limit."""
    level = [value]
    for _ in range(NESTING):
        below: list[object] = []
        for outer in level:
            if isinstance(outer, dict):
                below.extend(outer.values())
            elif isinstance(outer, list):
                below.extend(outer)
        level = below
        if not level:
            return False
    return True
