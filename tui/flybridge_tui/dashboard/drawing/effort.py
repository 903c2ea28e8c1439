"""Measured tokens, cost and context in a few cells. Each is empty where it is unknown."""

from flybridge.model import amounts
from flybridge.model.effort import Effort
from flybridge_tui.dashboard.drawing.line import Line, joined, styled

_NEARLY_FULL = 0.8


def tokens(effort: Effort | None) -> str:
    return _compact(amounts.tokens(effort))


def cost(effort: Effort | None) -> str:
    return _compact(amounts.cost(effort))


def context(effort: Effort | None) -> Line:
    """Return how full the context is: a percentage if the window's size is known, and otherwise a token count."""
    if not effort or not effort.context:
        return []
    share = amounts.fill(effort)
    if share is None or share > 1:
        return [(amounts.short(effort.context), "muted")]
    percent = "<1%" if share < 0.005 else f"{share:.0%}"
    role = "warn" if share >= _NEARLY_FULL else "muted"
    return [(percent, role)]


def spent(effort: Effort | None) -> Line:
    dollars = styled(cost(effort), "muted")
    if count := tokens(effort):
        return joined([[(f"{count} tokens", "muted")], dollars])
    return dollars


def spent_today(effort: Effort | None) -> Line:
    if line := spent(effort):
        return [*line, (" today", "muted")]
    return []


def _compact(amount: str) -> str:
    if amount == amounts.UNKNOWN:
        return ""
    return amount.replace(" ", "")
