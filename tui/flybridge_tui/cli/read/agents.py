"""`flybridge agents`: the team as a tree, or one agent's work."""

import unicodedata
from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from flybridge.board.agents.reach import controls_hold
from flybridge.board.overview import AgentRow, agent_row
from flybridge.board.queue.kinds import KINDS
from flybridge.board.queue.queue_items import Need, pressing, queue, ready_to_review
from flybridge.evidence import refresh
from flybridge.model import amounts
from flybridge.model.agent import PHASES, Agent
from flybridge.model.effort import Effort
from flybridge.model.evidence_words import words_for
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, section, with_store
from flybridge_tui.cli.completion import agent_names

_QUEUE_LINES = 30
_CALLS = 20
_MARKS = {"passed": "ok", "failed": "FAILED", "refused": "refused", "open": "open", "unknown": "?"}


@click.command("agents")
@click.argument("name", required=False, shell_complete=agent_names)
@json_option
@with_store
def agents_command(store: Store, name: str | None, as_json: bool) -> None:
    """Show who spawned whom, or what one agent was asked and did."""
    board = store.read()
    if name is not None and as_json:
        _print_agent_json(store, board.agent(name))
    elif name is not None:
        _print_agent(store, board.agent(name))
    elif as_json:
        everyone = sorted(board.every(Agent), key=lambda agent: agent.created_at)
        say_json([agent_row(board, agent).model_dump() for agent in everyone])
    else:
        _print_team(board)


def _print_team(board: Board) -> None:
    if rows := [agent_row(board, agent) for agent in board.agents()]:
        say("\n".join(tree(board, rows)))
    ended = sorted((agent for agent in board.every(Agent) if agent.presence == "ended"), key=lambda one: -one.seen_at)
    if names := [agent.name for agent in ended if agent.transcripts]:
        listed = ", ".join(names[:8])
        if len(names) > 8:
            listed += f" and {len(names) - 8:,} more"
        if rows:
            say()
        say(f"Ended: {listed}. `flybridge agents NAME` shows one.")
    elif ended and not rows:
        say("No agent is at work.")
    elif not rows:
        say("No agents. `flybridge init` connects them.")


def _print_agent_json(store: Store, agent: Agent) -> None:
    from flybridge.sessions.transcripts import agent_efforts, agent_history

    evidence = refresh.of_agent(store, agent)
    agent = store.read().agent(agent.name)
    board, work, effort = store.read(), agent_history.account_of(store, agent), agent_efforts.effort_of(store, agent)
    effort = effort or Effort()
    spent = effort.model_dump(include={"tokens", "cost", "context", "window", "partial"})
    if effort.drift:
        spent |= dict.fromkeys(("tokens", "cost", "context"))
    calls = []
    for deed in work.deeds:
        call = {"step": deed.number, "time": deed.time, "tool": deed.tool, "target": deed.target, "failed": deed.failed}
        if deed.outcome == "refused":
            call |= {"failed": False, "refused": True}
        calls.append(call)
    calls_are_known = bool(calls) or not work.unknown
    say_json(
        agent_row(board, agent).model_dump()
        | {
            "title": agent.title or None,
            "asked": work.asked or None,
            "said": work.said or None,
            "calls": calls if calls_are_known else None,
            "evidence": evidence.as_json(),
            "needs": [need._asdict() for need in pressing(_queue_of(board, agent))],
            "ready_to_review": [turn._asdict() for turn in ready_to_review(_queue_of(board, agent))],
            "model": effort.model or None,
            **spent,
            "cut": work.cut,
            "unread": work.unknown or None,
        }
    )


def _print_agent(store: Store, agent: Agent) -> None:
    from flybridge.changes.diffs import agent_diffs
    from flybridge.sessions.transcripts import agent_efforts, agent_history

    evidence = refresh.of_agent(store, agent)
    agent = store.read().agent(agent.name)
    board, work, effort = store.read(), agent_history.account_of(store, agent), agent_efforts.effort_of(store, agent)
    facts = [PHASES[agent.phase][1], agent.host, agent.role]
    if not controls_hold(agent):
        facts.append("no pause or stop holds")
    if agent.parent:
        facts.append(f"under {agent.parent}")
    say(f"{agent.name}: {one_line(', '.join(filter(None, facts)))}")
    if agent.title:
        say(agent.title)
    if work.unknown:
        say(work.unknown)
    if effort and effort.drift:
        say(f"{effort.drift}, so its figures are unknown.")
    deeds, changes = work.deeds, agent_diffs.diff_of(store, agent).changes
    calls = []
    digits = max((len(str(deed.number)) for deed in deeds if deed.number), default=0)
    for deed in deeds[-_CALLS:]:
        time = f"{datetime.fromtimestamp(deed.time):%H:%M:%S}" if deed.time else ""
        line = f"{deed.number or '':>{digits}}  {time:8}  {_MARKS[deed.outcome]:7}  "
        line += one_line(f"{deed.tool} {deed.target}", 160)
        if deed.tests:
            line += f"  ({deed.tests})"
        calls.append(line)
    calls_title = "Latest calls" if work.cut or len(deeds) > _CALLS else "Calls"
    files = []
    for file in changes.files:
        line = f"{file.kind:9} {one_line(file.path, 400)} +{file.added} -{file.removed}"
        if file.shared:
            line += "  (shared: may be others' work)"
        files.append(line)
    if changes.unavailable:
        files.append(f"Unknown. {changes.unavailable}")
    elif changes.missing:
        files.append(changes.missing)
    section("Needs you", "\n".join(need_line(board, need) for need in pressing(_queue_of(board, agent))))
    section("Asked", work.asked)
    section("Tasks", "\n".join(board.lines(owner=agent.name, observed_too=True)[-_CALLS:]))
    section(calls_title, "\n".join(calls))
    section("Said", work.said)
    section("Evidence", "\n".join(words_for(evidence).long))
    section("Changed", "\n".join(files))
    section("Measured", measured(effort))


def measured(effort: Effort | None, *, with_context: bool = True) -> str:
    """Return the model, calls, tokens, cost and context as labelled lines. Each says so if it is unknown."""
    kinds = ", ".join(f"{kind} {number}" for kind, number in amounts.kinds(effort).items())
    facts = {"model": "", "calls": "", "tokens": "", "cost": amounts.cost(effort)}
    if effort:
        facts["model"] = one_line(", ".join(effort.models) or effort.model)
        facts["calls"] = amounts.calls(effort, noun=False)
    if kinds:
        facts["tokens"] = f"{amounts.tokens(effort)} ({kinds})"
    if with_context:
        facts["context"] = amounts.context(effort)
    return "\n".join(f"{label:9}{text or amounts.UNKNOWN}" for label, text in facts.items())


def _queue_of(board: Board, agent: Agent) -> list[Need]:
    return [need for need in queue(board) if need.agent in (agent.name, *agent.aliases)]


def print_queue(lines: Sequence[tuple[Need, str]]) -> None:
    """Print what needs the person, and apart from it what is ready to review. Each item comes with its line."""
    for title, is_pressing in (("Needs you", True), ("Ready to review", False)):
        own = [line for need, line in lines if need.is_pressing == is_pressing]
        if len(own) > _QUEUE_LINES:
            own[_QUEUE_LINES:] = [f"and {len(own) - _QUEUE_LINES:,} more"]
        section(title, "\n".join(own))


def need_line(board: Board, need: Need) -> str:
    text = one_line(need.text, 160)
    if need.source == "task":
        return f"{need.kind} #{need.id}: {text}"
    if need.source == "wait":
        return f"{need.agent} {KINDS[need.kind].phrase}: {one_line(need.text, 400)}"
    if need.source == "alert" and "_" in need.kind:
        return f"{KINDS[need.kind].label}: {text}"
    if need.source == "alert":
        return f"{need.kind}: {text}"
    if options := board.message(need.id).options:
        text += f" [{one_line(' | '.join(options), 160)}]"
    return f"{need.kind} {need.id} from {need.agent}: {text}"


def tree(board: Board, rows: Sequence[AgentRow]) -> list[str]:
    """Return a line for each agent, in aligned columns, with each sub-agent under its parent."""
    names = {row.name for row in rows}
    labelled = [pair for row in rows if row.parent not in names for pair in _branch(rows, row, "", "")]
    width = max((cells(label) for label, _ in labelled), default=0)
    role_width = max((len(row.role or "") for row in rows), default=0)
    state_width = max([8, *(len(PHASES[row.phase][1]) for row in rows)])
    lines = []
    for label, row in labelled:
        task = f"#{row.task}" if row.task else ""
        padding = " " * (width - cells(label))
        rest = "  ".join(filter(None, [row.machine, amounts.in_brief(board.agent(row.name).effort)]))
        if not controls_hold(board.agent(row.name)):
            rest += "  no pause or stop holds"
        role = f"{row.role or '':{role_width}}  " if role_width else ""
        lines.append(f"{label}{padding}  {PHASES[row.phase][1]:{state_width}} {task:6} {role}{rest}".rstrip())
    return lines


def _branch(rows: Sequence[AgentRow], row: AgentRow, lead: str, below: str) -> Iterator[tuple[str, AgentRow]]:
    yield lead + row.name, row
    children = [child for child in rows if child.parent == row.name]
    for child in children:
        joint, trunk = ("└─ ", "   ") if child is children[-1] else ("├─ ", "│  ")
        yield from _branch(rows, child, below + joint, below + trunk)


def cells(text: str) -> int:
    """Return the text's width in terminal cells. A wide East Asian character takes two."""
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return len(text) + wide
