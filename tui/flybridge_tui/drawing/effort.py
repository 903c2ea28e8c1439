"""Measured tokens, cost and context in a few cells. Each is empty where it is unknown, and `≥` marks a part."""

from flybridge.model.effort import Effort
from flybridge_tui.drawing.line import Line, joined

_NEARLY_FULL = 0.8


def short(number: int) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.1f}M"
    return f"{number / 1000:.0f}k" if number >= 10_000 else f"{number:,}"


def counted(effort: Effort, number: int) -> str:
    return f"{'≥' * effort.partial}{short(number)}"


def tokens(effort: Effort | None) -> str:
    """As the budget counts them."""
    return counted(effort, effort.tokens.fresh) if effort and effort.tokens else ""


def cost(effort: Effort | None) -> str:
    if not effort or (dollars := effort.cost_at_least if effort.cost is None else effort.cost) is None:
        return ""
    if effort.partial or effort.cost is None:
        return f"≥${dollars:,.2f}" if dollars >= 0.005 else ""
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def context(effort: Effort | None) -> Line:
    """A share of the window where that is known, and else a size."""
    if not effort or not effort.context:
        return []
    if not effort.window or effort.context > effort.window:
        return [(short(effort.context), "muted")]
    share = effort.context / effort.window
    return [("<1%" if share < 0.005 else f"{share:.0%}", "warn" if share >= _NEARLY_FULL else "muted")]


def spent(effort: Effort | None) -> Line:
    count, dollars = tokens(effort), cost(effort)
    return joined([[(f"{count} tokens", "muted")] if count else [], [(dollars, "muted")] if dollars else []])
