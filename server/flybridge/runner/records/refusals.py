"""Counting the calls that a task's started agents could not make, from the board and their transcripts."""

from collections import Counter

from flybridge.hosts.transcript_entries import Result
from flybridge.model.agent import Agent
from flybridge.model.task import Task
from flybridge.model.waits import PROMPTS
from flybridge.runner.records.merge_rule import Refusals
from flybridge.sessions.transcripts import agent_facts
from flybridge.store.board import Board
from flybridge.store.store import Store

_MOST_BYTES = 256 * 1024 * 1024  # of one agent's transcripts
_OUR_OWN = ("through Flybridge", "[Flybridge]")  # in the refusal of a redirect, a pause or a budget


def on_task(store: Store, task: Task) -> Refusals:
    """Count over all of their turns, since what an earlier one left out is still missing. Sub-agents count too."""
    board = store.read()
    owners = (board.find_agent(name) for name in dict.fromkeys((task.owner, *task.past_owners)) if name)
    started = [agent for agent in owners if agent and agent.run and agent.run.task_id == task.id]
    denied = unanswered = in_host = by_the_board = 0
    unknown = ""
    for root in started:
        if root.name != task.owner and not root.checkout:
            continue  # its host never got as far as a prompt
        family = _with_descendants(board, root)
        prompts = _prompts(board, task, family)
        denied += prompts["prompt.denied"]
        if root.run and not root.run.in_window:  # there a prompt is answered on the dashboard or not at all
            unanswered += max(0, prompts["agent.waiting"] - prompts["prompt.allowed"] - prompts["prompt.denied"])
        for agent in family:
            by_the_board += len(board.history.events(types=["permission.refused"], actor=agent.name))
            if agent.hooks:  # any other is only a name under which one of these has called
                count, gap = _in_transcripts(store, agent)
                in_host, unknown = in_host + count, unknown or gap
    return Refusals(denied, unanswered, in_host, unknown, by_the_board)


def _with_descendants(board: Board, agent: Agent) -> list[Agent]:
    family = [agent]
    for member in family:
        family += board.children(member.name)
    return family


def _prompts(board: Board, task: Task, family: list[Agent]) -> Counter[str]:
    names = {name for agent in family for name in (agent.name, *agent.aliases)}
    began = min((event.seq for event in board.history.events(task_id=task.id, first=1)), default=0)
    events = board.history.events(types=["agent.waiting", "prompt.allowed", "prompt.denied"], after=began)
    return Counter(one.type for one in events if one.data.get("agent") in names and one.data.get("kind") in PROMPTS)


def _in_transcripts(store: Store, agent: Agent) -> tuple[int, str]:
    """Return how many of its calls were refused, and why there may be more."""
    read = agent_facts.recent(store, agent, _MOST_BYTES)
    refused = [entry for entry in read.entries if isinstance(entry, Result) and entry.refused]
    count = sum(not any(words in result.text for words in _OUR_OWN) for result in refused)
    if read.cut:
        return count, "A part of its transcript cannot be read."
    return count, read.unknown
