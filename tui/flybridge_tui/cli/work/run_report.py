"""What `flybridge run` prints while it follows its agents."""

import sys
from datetime import datetime

from flybridge.model.agent import HUMAN
from flybridge.model.event import Event
from flybridge.model.run import WHILE_PAUSED
from flybridge.model.task import Task
from flybridge.model.waits import PROMPTS
from flybridge.model.wording import one_line
from flybridge.runner import scheduler
from flybridge.runner.records import ready_tasks, runs
from flybridge.store.store import Store
from flybridge_tui.cli.base import say
from flybridge_tui.cli.progress import ProgressLine

# The events that a run prints, each with the words that go before its summary.
_PREFIXES = {
    **dict.fromkeys(("task.released", "task.cancelled", "task.merged", "task.taken_over", "run.resumed"), ""),
    **dict.fromkeys(("check.passed", "check.failed"), "check "),
    "task.started": "{actor} started: ",
    "task.completed": "completed: ",
    "task.failed": "failed: ",
    "task.rejected": "sent back: ",
    "review.requested": "",
    "agent.waiting": "waits for you: ",
    "prompt.allowed": "allowed ",
    "prompt.denied": "denied ",
}


class RunReport(ProgressLine):
    """Prints a line for each event of the started tasks. On a terminal, it also keeps a status line up to date."""

    def __init__(self, store: Store, *, task_id: int | None = None, workflow_id: int | None = None) -> None:
        super().__init__()
        self._store, self._task_id, self._workflow_id = store, task_id, workflow_id
        self._after, self._types = store.read().history.last_seq, set(_PREFIXES)
        self._troubles: list[str] = []

    def skip(self, event_type: str) -> None:
        self._types.discard(event_type)

    def say(self, text: str) -> None:
        self.clear()
        say(f"{datetime.now():%H:%M:%S}  {one_line(text, 2000)}")

    def catch_up(self) -> None:
        """Print the events and problems that are new since the last call, and update the status line."""
        board = self._store.read()
        for event in board.history.events(types=self._types, task_id=self._task_id, after=self._after):
            self._after = event.seq
            task = None if event.task_id is None else board.find_task(event.task_id)
            if task and not task.observed and self._workflow_id in (None, task.workflow_id):
                self.say(_line(event, task))
        agents = ready_tasks.at_work(board, self._store.log.machine, self._workflow_id)
        tasks = {agent.name: agent.started.task_id for agent in agents if agent.started}
        tasks = {name: task_id for name, task_id in tasks.items() if self._task_id in (None, task_id)}
        troubles = [alert.text for alert in board.alerts() if alert.kind in ("run", "stale") and alert.agent in tasks]
        runs_here = (agent.started for agent in agents if agent.started and agent.name in tasks)
        troubles += [f"#{run.task_id}: {run.cause}" for run in runs_here if run.cause]
        if board.all_paused():
            troubles.append(WHILE_PAUSED)
        for text in troubles:
            if text not in self._troubles:
                self.say(text)
        self._troubles = troubles
        if sys.stderr.isatty():
            parts = []
            if not self._task_id:
                parts.append(scheduler.progress(board, self._workflow_id))
            parts += [f"#{tasks[agent.name]} {runs.standing(board, agent)}" for agent in agents if agent.name in tasks]
            self.show(" · ".join(parts))


def _line(event: Event, task: Task) -> str:
    if event.type == "review.requested" and event.data.get("reviewer") == HUMAN:
        reason = task.outcome.manual_review_reason if task.outcome else ""
        return f"#{task.id} waits for your review: {reason or task.summary}"
    line = f"#{task.id} {_PREFIXES[event.type].format(actor=event.actor)}{event.summary}"
    if event.type == "task.merged" and "kept" in event.data:
        return f"{line}. {event.data['kept']}"
    if event.type == "agent.waiting" and event.data.get("kind") in PROMPTS:
        return f"{line}. The dashboard's queue says how to answer."
    return line
