"""The words and marks for one agent, and for the team as a whole."""

from collections import Counter
from pathlib import PurePath

from flybridge.board.agents.agent_controls import when_reached
from flybridge.model import amounts
from flybridge.model.agent import HUMAN, PHASES, Agent
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, person, receipt
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, joined, spread
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.picture import Picture

_TRAFFIC_SECONDS = 600
_SHORT = {"long_call": "long call", "permission": "permission", "plan": "has a plan", "answered": "finished"}


def task(node: AgentNode) -> Line:
    if node.task is not None:
        return [(f"#{node.task}", "accent")]
    return [] if node.last_task is None else [(f"#{node.last_task}", "faint")]


def spending(agent: Agent) -> Line:
    """Its cost, or without a price its tokens, and how full its context is while that matters."""
    count = effort.tokens(agent.effort)
    spent = effort.cost(agent.effort) or (count and f"{count} tok")
    fill = effort.context(agent.effort) if agent.live else []
    return joined([[(spent, "muted")] if spent else [], [("ctx ", "faint"), *fill] if fill else []], " ")


def asked(agent: Agent) -> Line:
    return [("asked ", "muted"), (one_line(agent.asked), "")] if agent.asked else []


def measures(agent: Agent, width: int) -> Line:
    if not (agent.effort and agent.effort.tokens):
        return [("tokens and cost unknown", "faint")]
    fill, model = effort.context(agent.effort), one_line(agent.effort.model, 40)
    parts = [
        effort.spent(agent.effort),
        [] if effort.cost(agent.effort) else [("cost unknown", "faint")],
        [("context ", "muted"), *fill] if fill else [],
        [(model, "muted")] if model else [],
    ]
    return as_many_as_fit(filter(None, parts), width)


def doing(node: AgentNode, cells: int) -> Line:
    """Its tool while it works, and else its phase."""
    phase, call = node.agent.phase, node.call
    if phase != "working":
        words = PHASES[phase][1]
        return [(words if len(words) <= cells else _SHORT.get(phase, words), AGENTS[phase][1])]
    if not call:
        return [(phase, "muted")]
    aim = PurePath(call.target).name if PurePath(call.target).is_absolute() else call.target
    if aim and len(call.tool) + 8 >= cells and ("shell" in call.tool or "command" in call.tool):
        return [(one_line(f"$ {aim}"), "muted")]  # the command says more than its tool's long name
    tool = call.tool if len(call.tool) <= cells else call.tool.rpartition("_")[2]
    return [(one_line(f"{tool} {aim}" if cells > len(tool) + 8 else tool), "muted")]


def groups(agent: Agent) -> Line:
    return [(" ".join(f"#{group}" for group in agent.groups), "violet")] if agent.groups else []


def reach(agent: Agent) -> str:
    return "out of reach: it has ended" if agent.presence == "ended" else f"reached {when_reached(agent, wakes=True)}"


def advice_on_writing(agent: Agent) -> str:
    return f"{agent.name} is {reach(agent)}{', and this answers its question' if agent.asking else ''}"


def profile(agent: Agent) -> Line:
    channel = f"{agent.host} hooks" if agent.hooks else "MCP only"
    limit = "read-only" if agent.permission == "read" else ""
    parent = f"under {agent.parent}" if agent.parent else ""
    facts = (agent.role, channel, f"on {agent.machine}" if agent.machine else "", limit, parent)
    return joined([[(agent.name, "bold")], *([(one_line(fact), "muted")] for fact in facts if fact), groups(agent)])


def latest_messages(picture: Picture, agent: Agent, count: int, width: int) -> list[Line]:
    own = (m for m in picture.messages.values() if agent.name == m.sender or agent.name in m.receipts)
    return [
        spread(
            [(f"{person(message.sender)} → {person(message.to)} ", "teal"), (one_line(message.text), "")],
            receipt(message) if HUMAN in (message.sender, message.to) else [],
            width,
        )
        for message in sorted(own, key=lambda message: message.id)[-count:]
    ]


def message_traffic(picture: Picture, width: int) -> Line:
    """Who has written to whom lately, the busiest first."""
    lately = (message for message in picture.messages.values() if picture.now - message.time < _TRAFFIC_SECONDS)
    sent = Counter((person(message.sender), person(message.to)) for message in lately)
    pairs = Counter[str]()
    for (sender, to), number in sorted(sent.items()):
        pairs[" ⇄ ".join(sorted((sender, to))) if (to, sender) in sent else f"{sender} → {to}"] += number
    return as_many_as_fit(([(pair, "teal"), (f" ×{number}", "muted")] for pair, number in pairs.most_common()), width)


def budget_use(picture: Picture, width: int) -> Line:
    uses = [use for use in picture.budgets if use.used or (use.limit is not None and use.budget != "messages")]
    parts = (
        [(f"{what} {amounts.short(used)}", "muted")]
        if limit is None
        else [(f"{what} {amounts.short(used)}/{amounts.short(limit)}", "warn" if used >= limit else "muted")]
        for what, used, limit in uses
    )
    return as_many_as_fit(parts, width)
