"""Advice for the model, from templates that a project can override."""

import re
from string import Template

from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge.tools.overrides import template_of


def guidance(store: Store, template: str, /, **values: object) -> str:
    """Return the named template with each `$name` replaced by its value, and with empty lines removed."""
    text = Template(template_of(store.folder.root, template)).safe_substitute(values)
    return re.sub(r"\n\s*\n", "\n", text).strip()


def related_work(store: Store, text: str) -> str:
    """Return a list of up to five past tasks, decisions and issues related to the text, or "" if there are none."""
    board = store.read()
    lines = []
    for kind, found in board.history.related(text, store.now(), 5):
        if kind == "task" and (task := board.find_task(found)):
            state = "removed" if task.removed_in else task.status
            lines.append(f"- #{task.id} {one_line(task.subject, 100)} ({state}) {one_line(task.summary, 160)}".strip())
        elif (event := board.history.event(found)) and not board.history.successor(found):
            place = "" if event.task_id is None else f" on #{event.task_id}"
            lines.append(f"- {event.type.partition('.')[0]}{place}: {one_line(event.summary, 200)}")
    if not lines:
        return ""
    return "\n".join(["Related work on the board:", *lines])
