"""`TaskManager`: a board for Python programs."""

import json
from pathlib import Path
from typing import Self, TypeVar

from pydantic import BaseModel, ValidationError

from flybridge.board.agents import presence, registration
from flybridge.board.caller import Caller
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import removal, task_edits
from flybridge.board.tasks.drafts import Owner, TaskDraft
from flybridge.claims import direct_updates
from flybridge.model.errors import InvalidError
from flybridge.model.limits import Subject, Text
from flybridge.model.record import Value
from flybridge.model.task import Status, Task, TaskReference
from flybridge.model.wording import explain
from flybridge.review import finish_requests
from flybridge.store.board import Board
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import damage, triggers

_AGENT = "python"
M = TypeVar("M", bound=BaseModel)


class _Creation(Value):
    subject: Subject
    description: Text | None


class _Update(Value):
    status: Status | None
    owner: Owner | None


class TaskManager:
    """Opens or creates a board in a folder, and acts on it as the agent `python`.

    It shares the board with running servers. Refusals are subclasses of `FlybridgeError`.
    """

    def __init__(self, tasks_dir: Path | str) -> None:
        self._store = Store(Folder.find(tasks_dir))
        self._caller = Caller(self._store, _AGENT)
        if not self._store.exists():
            self._caller.commit(lambda _: None)
        hand_edits.adopt_all(self._store)
        finish_requests.run_due(self._store)

    def create(self, subject: str, description: str = "") -> str:
        self._current_board()
        given = _validated(_Creation, subject=subject, description=description)
        return self._after_write(
            task_edits.create(self._caller, TaskDraft(name=given.subject, description=given.description))
        )

    def get(self, task_id: TaskReference) -> str:
        return _json(self._current_board(task_id).task(task_id))

    def update(self, task_id: TaskReference, status: str | None = None, owner: str | None = None) -> str:
        given = _validated(_Update, status=status, owner=owner)
        self._current_board(task_id)
        if given.status == "in_progress":
            registration.arrive(self._caller, _AGENT)  # a claim needs a lease, and only an agent on the board has one
        return self._after_write(direct_updates.update(self._caller, task_id, given.status, given.owner))

    def add_blocked_by(self, task_id: TaskReference, blocked_by: TaskReference | list[int] | list[str]) -> str:
        self._current_board(task_id)
        blockers = [blocked_by] if isinstance(blocked_by, int | str) else blocked_by
        return self._after_write(task_edits.relink(self._caller, task_id, add_blocked_by=blockers))

    def delete(self, task_id: TaskReference) -> str:
        task = self._current_board(task_id).task(task_id)
        backup = removal.delete(self._caller, task.id).backup
        triggers.run_due(self._store)
        return f"Deleted task #{task.id}. `flybridge restore {backup}` brings it back."

    def list_all(self, *, observed: bool = False) -> str:
        return "\n".join(self._current_board().lines(observed_too=observed, pieces_too=observed)) or "No tasks."

    def list_pending(self) -> str:
        return "\n".join(self._current_board().lines("pending")) or "No pending tasks."

    def is_blocked(self, task_id: TaskReference) -> bool:
        task = self._current_board(task_id).task(task_id)
        return task.status == "blocked" or (task.open and bool(task.waits_for))

    def get_ready_tasks(self) -> list[Task]:
        return sorted(self._current_board().tasks("ready"), key=lambda task: task.id)

    def close(self) -> None:
        """Bring the board's backup up to date and release its files."""
        damage.before_leaving(self._store)
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _current_board(self, task_id: TaskReference | None = None) -> Board:
        """Return the current board, after adopting hand edits, running due finish requests and renewing the lease."""
        hand_edits.adopt_recent(self._store, task_id)
        finish_requests.run_due(self._store)
        if agent := self._store.read().find_agent(_AGENT):
            presence.renew(self._store, agent.name)
            if not agent.live and not self._store.read_only:
                registration.arrive(self._caller, _AGENT)
        return self._store.read()

    def _after_write(self, task: Task) -> str:
        """Run the `[on]` commands of the settings that a write has triggered, and return the task as JSON."""
        triggers.run_due(self._store)
        return _json(task)


def _validated(kind: type[M], **values: object) -> M:
    try:
        return kind(**values)
    except ValidationError as error:
        raise InvalidError(explain(error)) from error


def _json(task: Task) -> str:
    return json.dumps(task.file_document(), indent=2, ensure_ascii=False)
