"""The words and marks for one agent, and for the team as a whole."""

from collections import Counter
from pathlib import PurePath

from flybridge.board.agents.reach import controls_hold, when_reached, when_written_to
from flybridge.model import amounts
from flybridge.model.agent import PHASES, Agent
from flybridge.model.wording import one_line
from flybridge_tui.dashboard.drawing import effort
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, person, persons_receipt
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, joined, spread, styled
from flybridge_tui.dashboard.state.agent_tree import AgentNode
from flybridge_tui.dashboard.state.picture import Picture

_TRAFFIC_SECONDS = 600
_SHORT = {
    "long_call": "long call",
    "permission": "permission",
    "plan": "has a plan",
    "answered": "finished",
    "background": "awaits job",
}


def task(node: AgentNode) -> Line:
    """Return the number of the agent's running task or, in faint ink, of its last one."""
    if node.task is not None:
        return [(f"#{node.piece or node.task}", "accent")]
    if node.last_task is not None:
        return [(f"#{node.piece or node.last_task}", "faint")]
    return []


def spending(agent: Agent) -> Line:
    """Return the agent's cost, or its tokens if no price is known. For a live agent, add how full its context is."""
    spent = effort.cost(agent.effort)
    if not spent and (count := effort.tokens(agent.effort)):
        spent = f"{count} tok"
    line = styled(spent, "muted")
    if agent.live and (fill := effort.context(agent.effort)):
        return joined([line, [("ctx ", "faint"), *fill]], " ")
    return line


def asked(agent: Agent) -> Line:
    if not agent.asked:
        return []
    return [("asked ", "muted"), (one_line(agent.asked), "")]


def measures(agent: Agent, width: int) -> Line:
    """Return the agent's tokens, cost, context and model, as far as they fit."""
    if not (agent.effort and agent.effort.tokens):
        return [("tokens and cost unknown", "faint")]
    parts = [effort.spent(agent.effort)]
    if not effort.cost(agent.effort):
        parts.append([("cost unknown", "faint")])
    if fill := effort.context(agent.effort):
        parts.append([("context ", "muted"), *fill])
    parts.append(styled(one_line(agent.effort.model, 40), "muted"))
    return as_many_as_fit(filter(None, parts), width)


def doing(node: AgentNode, cells: int) -> Line:
    """Return the agent's last tool call if it is working, and otherwise its phase, shortened to suit `cells`."""
    phase, call = node.agent.phase, node.call
    if node.agent.live and not controls_hold(node.agent):
        if node.agent.control:
            return [("cannot be held", "bad")]
        if phase == "working":
            return [("tools unseen", "warn")]
    if phase != "working":
        words = PHASES[phase][1]
        if len(words) > cells:
            words = _SHORT.get(phase, words)
        return [(words, AGENTS[phase][1])]
    if not call:
        return [(phase, "muted")]
    tool, target = call.tool, call.target
    if PurePath(target).is_absolute():
        target = PurePath(target).name
    if target and len(tool) + 8 >= cells and ("shell" in tool or "command" in tool):
        return [(one_line(f"$ {target}"), "muted")]  # the command says more than its tool's long name
    if len(tool) > cells:
        tool = tool.rpartition("_")[2]
    if cells > len(tool) + 8:
        return [(one_line(f"{tool} {target}"), "muted")]
    return [(one_line(tool), "muted")]


def groups(agent: Agent) -> Line:
    return styled(" ".join(f"#{group}" for group in agent.groups), "violet")


def reach(agent: Agent) -> str:
    """Return when a message would reach the agent, in words that follow "it is"."""
    if agent.presence == "ended":
        return "out of reach: it has ended"
    return f"reached {when_written_to(agent)}"


def reach_of_control(agent: Agent) -> str:
    """Return when a pause or a stop would reach the agent, in words that follow "it is"."""
    if agent.presence == "ended":
        return reach(agent)
    if not controls_hold(agent):
        return "out of reach: no pause or stop holds in its editor"
    return f"reached {when_reached(agent)}"


def advice_on_writing(agent: Agent) -> str:
    advice = f"{agent.name} is {reach(agent)}"
    if agent.asking:
        advice += ", and this answers its question"
    return advice


def profile(agent: Agent) -> Line:
    channel = f"{agent.host} hooks" if agent.hooks else "MCP only"
    facts = [agent.role, channel]
    if agent.machine:
        facts.append(f"on {agent.machine}")
    if not controls_hold(agent):
        facts.append("no pause or stop holds")
    if agent.permission == "read":
        facts.append("read-only")
    if agent.parent:
        facts.append(f"under {agent.parent}")
    return joined([[(agent.name, "bold")], *([(one_line(fact), "muted")] for fact in facts if fact), groups(agent)])


def latest_messages(picture: Picture, agent: Agent, count: int, width: int) -> list[Line]:
    own = (m for m in picture.messages.values() if agent.name == m.sender or agent.name in m.receipts)
    return [
        spread(
            [(f"{person(message.sender)} → {person(message.to)} ", "teal"), (one_line(message.text), "")],
            persons_receipt(message),
            width,
        )
        for message in sorted(own, key=lambda message: message.id)[-count:]
    ]


def message_traffic(picture: Picture, width: int) -> Line:
    """Return who has written to whom in the last ten minutes, the busiest pair first."""
    lately = (message for message in picture.messages.values() if picture.now - message.time < _TRAFFIC_SECONDS)
    sent = Counter((person(message.sender), person(message.to)) for message in lately)
    pairs = Counter[str]()
    for (sender, to), number in sorted(sent.items()):
        if (to, sender) in sent:
            pairs[" ⇄ ".join(sorted((sender, to)))] += number
        else:
            pairs[f"{sender} → {to}"] += number
    return as_many_as_fit(([(pair, "teal"), (f" ×{number}", "muted")] for pair, number in pairs.most_common()), width)


def budget_use(picture: Picture, width: int) -> Line:
    uses = [use for use in picture.budgets if use.used or (use.limit is not None and use.budget != "messages")]
    parts = []
    for what, used, limit in uses:
        if limit is None:
            parts.append([(f"{what} {amounts.short(used)}", "muted")])
        else:
            role = "warn" if used >= limit else "muted"
            parts.append([(f"{what} {amounts.short(used)}/{amounts.short(limit)}", role)])
    return as_many_as_fit(parts, width)
