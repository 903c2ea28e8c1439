"""Formatting measured effort. A missing figure reads "unknown", and a partly measured figure begins with "≥"."""

from flybridge.model.effort import Effort
from flybridge.model.wording import counted

UNKNOWN = "unknown"


def short(number: int) -> str:
    """Format a number briefly, such as "9,500", "12k" or "1.2M"."""
    if number >= 999_500:
        return f"{number / 1e6:.1f}M".replace(".0M", "M")
    if number >= 10_000:
        return f"{round(number / 1000)}k"
    return f"{number:,}"


def tokens(effort: Effort | None) -> str:
    """Format the number of tokens that a budget counts, which leaves out cache reads."""
    if not (effort and effort.tokens) or effort.drift:
        return UNKNOWN
    return _at_least_sign(effort) + short(effort.tokens.fresh)


def kinds(effort: Effort | None) -> dict[str, str]:
    """Return the formatted count of each kind of token, such as {"cache read": "12k"}. Empty if none were measured."""
    if not (effort and effort.tokens) or effort.drift:
        return {}
    counts = effort.tokens.by_kind()
    return {kind.replace("_", " "): short(number) for kind, number in counts.items()}


def cost(effort: Effort | None) -> str:
    """Format the cost in dollars."""
    if effort is None or effort.drift:
        return UNKNOWN
    if effort.cost is not None:
        return _at_least_sign(effort) + _dollars(effort.cost)
    if effort.cost_at_least:
        return f"≥ {_dollars(effort.cost_at_least)}"
    return UNKNOWN


def fill(effort: Effort | None) -> float | None:
    """Return the fraction of the context window that is in use, or None if that is unknown.

    A window that is smaller than the context cannot be the real window, so it counts as unknown.
    """
    if effort and effort.context is not None and effort.window and effort.context <= effort.window:
        return effort.context / effort.window
    return None


def context(effort: Effort | None) -> str:
    """Format the context's size, such as "40% of 200k", or "80k tokens" if the window is unknown."""
    if not effort or effort.context is None:
        return UNKNOWN
    if (share := fill(effort)) is None or not effort.window:
        return f"{short(effort.context)} tokens"
    if share < 0.005:
        return f"<1% of {short(effort.window)}"
    return f"{share:.0%} of {short(effort.window)}"


def calls(effort: Effort, *, noun: bool = True) -> str:
    """Format the number of tool calls, such as "12 calls, 2 failed"."""
    text = counted(effort.calls, "call") if noun else f"{effort.calls:,}"
    if effort.failures:
        text += f", {effort.failures:,} failed"
    return _at_least_sign(effort) + text


def in_brief(effort: Effort | None) -> str:
    """Format calls, tokens and cost on one line. Empty if nothing was measured."""
    if not effort:
        return ""
    count, price = tokens(effort), cost(effort)
    spent = "tokens unknown" if count == UNKNOWN else f"{count} tokens"
    if price == UNKNOWN:
        price = "cost unknown"
    return f"{calls(effort)} · {spent} · {price}"


def _at_least_sign(effort: Effort) -> str:
    return "≥ " if effort.partial else ""


def _dollars(amount: float) -> str:
    if amount >= 0.01 or not amount:
        return f"${amount:,.2f}"
    return f"${max(amount, 0.0001):.4f}"
