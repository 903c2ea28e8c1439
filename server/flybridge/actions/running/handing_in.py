"""Finishing a task for an agent that has ended without doing so."""

from flybridge.actions.caller import Caller
from flybridge.actions.evidence import checks, diffs
from flybridge.actions.tasks import finishing
from flybridge.actions.tasks.finishing import Report
from flybridge.model.errors import ConflictError
from flybridge.model.evidence import Outcome
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.task import Task
from flybridge.model.waiting import PROMPTS
from flybridge.model.wording import counted, one_line
from flybridge.store.board import Board


def hand_in(agent: Caller, task: Task, words: str, since: int, progress: checks.Progress) -> None:
    """An end of a turn is no claim of success. Where there is cause for doubt, the person judges."""
    doubt = _doubt(agent, task, since)
    outcome = Outcome().for_the_person(f"{doubt} It said: {one_line(words, 600)}" if words else doubt)
    summary = "\n\n".join(
        filter(None, [task.summary[:MESSAGE_CHARACTERS], words])
    )  # a rework's words tell only of that
    finishing.complete(agent, task.id, Report(summary, outcome=outcome if doubt else None), progress)


def finish_heading(person: Caller, task: Task) -> None:
    """A task that is nothing but its subtasks needs no agent."""
    finishing.finish(person, task, Report("Done with its subtasks."), lambda _, latest: _refuse_begun(latest))


def _refuse_begun(task: Task) -> None:
    if not task.ready:
        raise ConflictError(f"#{task.id} changed while its checks ran.")


def _doubt(agent: Caller, task: Task, since: int) -> str:
    board, changes = agent.store.read(), diffs.so_far(agent.store, task).changes
    if changes.unavailable:
        return f"What {agent.name} changed is unknown: {changes.unavailable}"
    if not (changes.files or board.subtasks(task.id)):
        return f"{agent.name} ended with no file changed."
    if unanswered := _unanswered(board, agent.name, since):
        return f"{counted(unanswered, 'prompt')} of {agent.name} got no answer, so its host refused."
    return ""


def _unanswered(board: Board, name: str, since: int) -> int:
    """Of an agent with no terminal, whose prompts can be answered nowhere but on the dashboard."""
    if not (run := board.agent(name).run) or run.in_window:
        return 0
    family = [name]
    for member in family:
        family += [child.name for child in board.children(member)]
    events = board.history.events(types=["agent.waiting", "prompt.allowed", "prompt.denied"], after=since)
    own = (event for event in events if event.data.get("agent") in family and event.data.get("kind") in PROMPTS)
    return max(0, sum(1 if event.type == "agent.waiting" else -1 for event in own))
