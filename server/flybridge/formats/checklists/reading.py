"""Making an import of a plan: one workflow, and one task for each checkbox."""

import json
import re
import textwrap
from pathlib import PurePath

from flybridge.actions.imports.batch import Batch, Incoming, PackedTask, uuid_of
from flybridge.actions.imports.revisions import TITLE, UNDER
from flybridge.formats.checklists.blocks import blocks_of
from flybridge.formats.checklists.numbering import Numbering
from flybridge.formats.checklists.order import Order
from flybridge.formats.checklists.outline import Node, Outline
from flybridge.formats.checklists.waves import wave_needs
from flybridge.formats.fields import Fields
from flybridge.formats.shelving import held
from flybridge.formats.source import Source
from flybridge.model.errors import InvalidError
from flybridge.model.limits import TEXT_BYTES
from flybridge.model.task import Task
from flybridge.model.wording import counted, one_line
from flybridge.model.workflow import Workflow

_STATUSES = {"": "pending"} | dict.fromkeys("-~/>", "in_progress")
_SUBJECT_CHARACTERS = 200
_LOW_PRIORITY = 3
_LINE = "\n"  # begins a task's key, since no name in the file can


def read_plan(source: Source, format: str, title: str) -> Batch:
    outline = Outline(blocks_of(source.text))
    plan = Numbering(outline.root)
    if not plan.tasks:
        cause = f"{source.path} has no checkbox outside code and comments, so it holds no tasks."
        remedy = "Write each task as `- [ ] Subject`, or, to move a board, import its json export."
        raise InvalidError(" ".join([cause, *outline.warnings, remedy]))
    file = source.place
    batch = Batch(title, warnings=outline.warnings, document=f"{format}:{uuid_of(file)}")
    batch.workflows.append(_workflow(outline, file, batch.document))
    reasons = _reasons_to_hold(plan, batch.warnings)
    order = Order(plan, wave_needs(outline.code, plan, batch.warnings), reasons)
    for node in source.one_by_one(plan.tasks):
        parent = plan.parents.get(node)
        incoming = Incoming(
            _key(node),
            PackedTask.of(_task(batch, plan, node, format, file)),
            [*map(_key, order.needs[node]), *order.unresolved[node]],
            parent=_key(parent) if parent else None,
            workflow=batch.document,
        )
        batch.tasks.append(held(incoming, reasons.get(node, "")))
    return batch


def _key(node: Node) -> str:
    return f"{_LINE}line {node.line}"


def _workflow(outline: Outline, file: str, source: str) -> Workflow:
    """Many of Kiro's plans have one title, so their folders tell them apart."""
    path = PurePath(file)
    name = outline.title or file
    if outline.title and path.stem == "tasks" and path.parent.name and ":" not in name:
        name = f"{name}: {path.parent.name}"
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(outline.other_lines)).strip()
    description = text.encode()[:TEXT_BYTES].decode(errors="ignore")
    return Workflow(id=0, name=one_line(name, _SUBJECT_CHARACTERS), description=description, source=source)


def _reasons_to_hold(plan: Numbering, warnings: list[str]) -> dict[Node, str]:
    reasons = {}
    for task in plan.tasks:
        if plan.markers[task].optional and not task.mark and any(above.is_ticked for above in plan.ancestry(task)):
            reasons[task] = "It is optional, and its parent was finished without it."
    # Such lists are criteria for the plan or its result, and would otherwise be the first tasks to start.
    with_steps = {task.heading for task in plan.tasks if task.is_step}
    aside = [
        node
        for node in plan.root.children
        if plan.written and node.is_task and not node.is_ticked and node.heading not in with_steps
    ]
    reasons |= dict.fromkeys(aside, "It stands apart from the plan's numbered tasks, so nothing says when it is due.")
    if aside:
        warnings.append(
            f"Held: {counted(len(aside), 'task')} outside the plan's numbered order, from line {aside[0].line}."
        )
    return {task: reason for top, reason in reasons.items() for task in (top, *top.tasks())}


def _task(batch: Batch, plan: Numbering, node: Node, format: str, file: str) -> Task:
    markers, parent = plan.markers[node], plan.parents.get(node)
    subject = one_line(markers.subject, _SUBJECT_CHARACTERS)
    whole = markers.source if len(markers.subject) > _SUBJECT_CHARACTERS else ""
    details = textwrap.dedent("\n".join(node.details)).strip("\n").rstrip()
    under = plan.markers[parent].subject if parent else node.heading
    record = {
        "subject": subject,
        "details": "\n\n".join(filter(None, [whole, "\n".join(markers.rest).rstrip(), details])),
        "status": "completed" if node.is_ticked else _STATUSES.get(node.mark or "", f"[{node.mark}]"),
        "file": file,
        TITLE: subject,
        UNDER: one_line(under, _SUBJECT_CHARACTERS),
    }
    fields = Fields(batch, f"Line {node.line}", record | ({"tags": markers.tags} if markers.tags else {}))
    label = plan.labels[node]
    origin = " ".join([f"Task {label}" if node.is_step and label else "A task", *(f"[{tag}]" for tag in markers.tags)])
    section = f", under “{one_line(node.heading)}”" if node.heading else ""
    return fields.task(
        format,
        label or f"line {node.line}",
        "",
        identity=f"{batch.document}:{uuid_of(json.dumps([subject, node.line]))}",
        subject=fields.subject("subject"),
        description=fields.text("details"),
        notes=f"{one_line(origin)} of {file}{section}."
        + (" The plan marks it as optional." if markers.optional else ""),
        priority=_LOW_PRIORITY if markers.optional else None,
    )
