"""The limit on how deep JSON nests. It is apart from the other limits, which need pydantic."""

NESTING = 32


def too_deep(value: object) -> bool:
    """Whether parsed JSON nests beyond the limit."""
    level = [value]
    for _ in range(NESTING):
        level = [
            inner
            for outer in level
            if isinstance(outer, dict | list)
            for inner in (outer.values() if isinstance(outer, dict) else outer)
        ]
        if not level:
            return False
    return True
