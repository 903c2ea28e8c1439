"""The task graph as a Mermaid flowchart."""

import re
from collections.abc import Mapping, Sequence

from flybridge.formats.format import Format
from flybridge.masking import masked
from flybridge.model.task import Status, Task
from flybridge.model.wording import one_line

_COLOURS: Mapping[Status, str] = {  # with dark text, these are legible on both light and dark pages
    "in_progress": "#b6dcfe",
    "in_review": "#e2d1f9",
    "blocked": "#fde4a9",
    "completed": "#c3ebc9",
    "failed": "#fbc4c4",
    "cancelled": "#dddddd",
}
# Escape all but letters, digits and harmless punctuation. Also escape the space in "direction LR", which Mermaid
# reads as a statement anywhere in a line.
_SPECIAL = re.compile(r"[^\w ,.!?'/+-]|_|(?<=direction) ")


def flowchart(tasks: Sequence[Task]) -> str:
    """Return the tasks as a Mermaid flowchart.

    A solid arrow leads from a task to a task that waits for it, and a dotted arrow from a subtask to its parent.
    """
    ids = {task.id for task in tasks}
    lines = [f'{_node(task.id)}["{_label(task)}"]{_style(task)}' for task in tasks]
    for task in tasks:
        lines += [f"{_node(needed)} --> {_node(task.id)}" for needed in task.dependencies if needed in ids]
        if task.parent_task_id in ids:
            lines.append(f"{_node(task.id)} -.-> {_node(task.parent_task_id)}")
    used = {task.status for task in tasks}
    lines += [f"classDef {status} fill:{fill},color:#1f2328" for status, fill in _COLOURS.items() if status in used]
    return "flowchart TD\n" + "".join(f"    {line}\n" for line in lines)


def _node(task_id: int) -> str:
    return f"t{task_id}"


def _label(task: Task) -> str:
    state = ", ".join(filter(None, [task.status.replace("_", " "), one_line(task.owner, 40)]))
    return f"{_escaped(f'#{task.id} {one_line(masked(task.subject), 80)}')}<br>{_escaped(state)}"


def _style(task: Task) -> str:
    if task.status not in _COLOURS:
        return ""
    return f":::{task.status}"


def _escaped(text: str) -> str:
    return _SPECIAL.sub(lambda match: f"#{ord(match[0])};", text)


FORMAT = Format("mermaid", "Mermaid", write=lambda selection: {"tasks.mmd": flowchart(selection.tasks())})
