"""What the person has chosen to look at."""

from typing import Literal, NamedTuple

from flybridge.model.card import Card
from flybridge.model.task import Status

EventFilter = Literal["milestones", "all", "selected", "progress", "decisions", "issues", "messages"]
EVENTS_PER_PAGE = 400
WHOLE_TREE = ""  # as the subject of a diff; no agent has that name


class Selection(NamedTuple):
    task: int | None = None
    agent: str | None = None
    by_agent: bool = False  # the agent was chosen, and the task follows from it
    parts: frozenset[int] = frozenset()  # of a piece of work: its turns, sub-agents' tasks and to-dos


class TaskFilter(NamedTuple):
    workflow: int | None = None
    status: Status | Literal["ready"] | None = None
    owner: str | None = None
    text: str = ""
    hide_finished: bool | None = False  # None, as when a board opens, hides them if they are most of it

    @property
    def follows_progress(self) -> bool:
        """True if a change of a task's status or owner can change which tasks pass this filter."""
        return bool(self.status or self.owner)

    def admits(self, card: Card) -> bool:
        """True if the task passes the filter's workflow, status and owner.

        The text is matched elsewhere, by a search.
        """
        if self.workflow not in (None, card.workflow_id) or self.owner not in (None, card.owner):
            return False
        if self.status == "ready":
            return card.ready
        return self.status in (None, card.status)


class View(NamedTuple):
    selection: Selection = Selection()
    tasks: TaskFilter = TaskFilter(hide_finished=None)
    folded: frozenset[int] = frozenset()  # the tasks that the person has folded, and the pieces of work unfolded
    critical_path: bool = True
    whole_tree: bool = False  # the diff shows everything uncommitted, with its authors
    gone_agents: bool = False
    events: EventFilter = "milestones"
    event_count: int = EVENTS_PER_PAGE
    party: str | None = None  # whose conversation is open
    commit: int | None = None  # the moment in history; None is live
