"""Advice for the model, from templates that a project can override."""

import re
from string import Template

from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge.tools.overrides import template_of


def guidance(store: Store, template: str, /, **values: object) -> str:
    """`$name` in the template stands for a value. A line that is left empty is dropped."""
    text = Template(template_of(store.folder.root, template)).safe_substitute(values)
    return re.sub(r"\n\s*\n", "\n", text).strip()


def related_work(store: Store, text: str) -> str:
    """A few past tasks and decisions on a like subject, a line each."""
    board = store.read()
    lines = []
    for kind, found in board.history.related(text, store.now(), 5):
        if kind == "task" and (task := board.find_task(found)):
            state = "removed" if task.removed_in else task.status
            lines.append(f"- #{task.id} {one_line(task.subject, 100)} ({state}) {one_line(task.summary, 160)}".strip())
        elif (event := board.history.event(found)) and not board.history.successor(found):
            place = "" if event.task_id is None else f" on #{event.task_id}"
            lines.append(f"- {event.type.partition('.')[0]}{place}: {one_line(event.summary, 200)}")
    return "\n".join(["Related work on the board:", *lines]) if lines else ""
