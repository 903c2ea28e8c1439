"""Measured effort in words. What is unknown is said to be, and what was only partly measured is `at least` that."""

from flybridge.model.effort import Effort
from flybridge.model.wording import counted

UNKNOWN = "unknown"


def short(number: int) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.1f}M".replace(".0M", "M")
    return f"{round(number / 1000)}k" if number >= 10_000 else f"{number:,}"


def tokens(effort: Effort | None) -> str:
    """Those that a budget counts."""
    return f"{_bound(effort)}{short(effort.tokens.fresh)}" if effort and effort.tokens else UNKNOWN


def kinds(effort: Effort | None) -> dict[str, str]:
    counts = effort.tokens.model_dump() if effort and effort.tokens else {}
    return {kind.replace("_", " "): short(number) for kind, number in counts.items()}


def cost(effort: Effort | None) -> str:
    if effort and effort.cost is not None:
        return _bound(effort) + _dollars(effort.cost)
    return f"≥ {_dollars(effort.cost_at_least)}" if effort and effort.cost_at_least else UNKNOWN


def fill(effort: Effort | None) -> float | None:
    """The share of the context that is in use. A window that is too small for it is not the real one."""
    if effort and effort.context is not None and effort.window and effort.context <= effort.window:
        return effort.context / effort.window
    return None


def context(effort: Effort | None) -> str:
    if not effort or effort.context is None:
        return UNKNOWN
    if (share := fill(effort)) is None or not effort.window:
        return f"{short(effort.context)} tokens"
    return f"{'<1%' if share < 0.005 else f'{share:.0%}'} of {short(effort.window)}"


def calls(effort: Effort, *, noun: bool = True) -> str:
    failed = f", {effort.failures:,} failed" if effort.failures else ""
    return _bound(effort) + (counted(effort.calls, "call") if noun else f"{effort.calls:,}") + failed


def in_brief(effort: Effort | None) -> str:
    """Empty if nothing was measured."""
    if not effort:
        return ""
    count, price = tokens(effort), cost(effort)
    spent = "tokens unknown" if count == UNKNOWN else f"{count} tokens"
    return f"{calls(effort)} · {spent} · {'cost unknown' if price == UNKNOWN else price}"


def _bound(effort: Effort) -> str:
    return "≥ " if effort.partial else ""


def _dollars(amount: float) -> str:
    return f"${amount:,.2f}" if amount >= 0.01 or not amount else f"${max(amount, 0.0001):.4f}"
