"""Measured tokens, cost and context in a few cells. Each is empty where it is unknown."""

from flybridge.model import amounts
from flybridge.model.effort import Effort
from flybridge_tui.dashboard.drawing.line import Line, joined

_NEARLY_FULL = 0.8


def tokens(effort: Effort | None) -> str:
    return _tight(amounts.tokens(effort))


def cost(effort: Effort | None) -> str:
    return _tight(amounts.cost(effort))


def context(effort: Effort | None) -> Line:
    """A share of the window where that is known, and else a size."""
    if not effort or not effort.context:
        return []
    if (share := amounts.fill(effort)) is None or share > 1:
        return [(amounts.short(effort.context), "muted")]
    return [("<1%" if share < 0.005 else f"{share:.0%}", "warn" if share >= _NEARLY_FULL else "muted")]


def spent(effort: Effort | None) -> Line:
    count, dollars = tokens(effort), cost(effort)
    return joined([[(f"{count} tokens", "muted")] if count else [], [(dollars, "muted")] if dollars else []])


def _tight(amount: str) -> str:
    return "" if amount == amounts.UNKNOWN else amount.replace(" ", "")
