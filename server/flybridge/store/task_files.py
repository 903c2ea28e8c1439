"""Reading a task file as a person or another tool wrote it."""

from collections.abc import Sequence

from pydantic import ValidationError

from flybridge.model.errors import InvalidError
from flybridge.model.limits import Time
from flybridge.model.record import Document, Value
from flybridge.model.task import Task
from flybridge.model.wording import explain
from flybridge.store.disk import parse_json

_DERIVED = {
    "id",
    "rev",
    "updated_at",
    "inherited_blockers",
    "open_subtasks",
    "removed_in",
    "observed",
    "todo",
    "piece",
    "effort",
    "evidence",
}
_KEYS = {name.lower(): name for name in Task.model_fields}


class _Dates(Value):
    created_at: Time = 0
    updated_at: Time = 0


def parse_task(content: bytes, name: str, task_id: int) -> Task:
    """Parse a task file. Raises an InvalidError that names the file and, where it can, the line."""
    document = parse_json(content, name, unique_keys=True)
    if not isinstance(document, dict):
        raise InvalidError(f"{name}, line 1: a task file holds one JSON object.")
    document = {"id": task_id} | _normalised(document)
    try:
        task = Task.model_validate(document)
        _Dates.model_validate(document)
        task.model_dump_json()
    except ValidationError as error:
        fields = [str(problem["loc"][0]) for problem in error.errors() if problem["loc"]]
        raise InvalidError(f"{place_of(name, content, fields)}: {explain(error)}.") from error
    except ValueError as error:
        raise InvalidError(f"{name} holds text that is not valid Unicode.") from error
    if task.id != task_id:
        place = place_of(name, content, ["id"])
        raise InvalidError(f"{place}: its id is {task.id}, and must be {task_id} as in its name.")
    return task


def edited_fields(old: Task, new: Task) -> list[str]:
    """Return the names of the fields that a task's file changes, without those that Flybridge derives.

    A file from another tool lacks most of our keys. So if the file has no `rev`, a missing key is not an edit.
    """
    was, now = dict(old), dict(new)
    names = set(new.model_fields_set)
    if "rev" in names:
        names = was.keys() | now.keys()
    if not new.created_at:
        names.discard("created_at")
    return sorted(name for name in names - _DERIVED if was.get(name) != now.get(name))


def place_of(name: str, content: bytes, fields: Sequence[str]) -> str:
    """Return the file's name for an error message, with the line of the first of these fields that the file has."""
    starts = [start for field in fields if (start := content.find(f'"{field}"'.encode())) >= 0]
    if not starts:
        return name
    return f"{name}, line {len(content[: starts[0] + 1].splitlines())}"


def _normalised(typed: Document) -> Document:
    """Return a hand-written task with our spelling of its keys and status. A null is dropped, to mean the default."""
    document = {}
    for name, value in typed.items():
        ours = _KEYS.get(name.strip().lower())
        if ours is None or (ours != name and ours in typed):
            document[name] = value
        elif value is not None:
            document[ours] = value
    if isinstance(status := document.get("status"), str):
        status = "_".join(status.lower().replace("-", " ").split())
        if status == "done":
            status = "completed"
        document["status"] = status
    return document
