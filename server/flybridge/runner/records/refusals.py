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

_MOST_BYTES = 256 * 1024 * 1024  # how much of one agent's transcripts is read
_OUR_OWN = ("through Flybridge", "[Flybridge]")  # these mark a refusal that is our own redirect, pause or budget


def count_for_task(store: Store, task: Task) -> Refusals:
    """Count the refused calls of all agents that were started on the task, and of their sub-agents.

    All turns count, since work that an earlier turn had to leave out may still be missing.
    """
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
        if root.run and not root.run.in_window:  # without a window, only the dashboard can answer a prompt
            unanswered += max(0, prompts["agent.waiting"] - prompts["prompt.allowed"] - prompts["prompt.denied"])
        for agent in family:
            by_the_board += len(board.history.events(types=["permission.refused"], actor=agent.name))
            if agent.hooks:  # an agent without hooks is only a name that one of the others used in its calls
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
    """Return how many calls the agent's transcripts show as refused, and a reason if that count may be too low."""
    read = agent_facts.recent(store, agent, _MOST_BYTES)
    refused = [entry for entry in read.entries if isinstance(entry, Result) and entry.refused]
    count = sum(not any(words in result.text for words in _OUR_OWN) for result in refused)
    if read.cut:
        return count, "A part of its transcript cannot be read."
    return count, read.unknown
