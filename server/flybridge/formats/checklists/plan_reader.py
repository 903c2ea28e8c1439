"""Turns a Markdown plan into a batch to import: one workflow, and one task for each step."""

import json
import textwrap
from pathlib import PurePath

from flybridge.formats.checklists.blocks import blocks_of
from flybridge.formats.checklists.context import Context
from flybridge.formats.checklists.labels import Numbering
from flybridge.formats.checklists.left_out import held_task_warnings, left_out_warnings
from flybridge.formats.checklists.order import Order
from flybridge.formats.checklists.outline import Node, Outline
from flybridge.formats.checklists.sections import Sections
from flybridge.formats.checklists.steps import APART, Work
from flybridge.formats.checklists.waves import wave_needs
from flybridge.formats.deferred_tasks import hold_task
from flybridge.formats.fields import Fields
from flybridge.formats.imports.batch import Batch, Incoming, PackedTask, uuid_of
from flybridge.formats.imports.revisions import TITLE, UNDER, as_imported
from flybridge.formats.source import Source
from flybridge.masking import masked
from flybridge.model.errors import InvalidError
from flybridge.model.limits import TEXT_BYTES
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.model.workflow import Workflow

_STATUSES = {"": "pending"} | dict.fromkeys("-~/>", "in_progress")
_SUBJECT_CHARACTERS = 200
_LOW_PRIORITY = 3
_MOST_IN_A_REFUSAL = 5
_LINE = "\n"  # the prefix of a task's key. No name in the file can begin with it, so the two never clash


def read_plan(source: Source, format: str, title: str) -> Batch:
    # Mask secrets first, because a later revision of the plan is compared with the stored, masked text.
    sections = Sections(blocks_of(masked(source.text)))
    work = Work(sections)
    outline = Outline(sections, work)
    plan = Numbering(outline.root)
    passed_over = list(left_out_warnings(sections, work, outline.other_lines))
    if not plan.tasks:
        cause = f"{source.path} has no checkbox and no numbered step outside code and comments, so it holds no tasks."
        remedy = "Number the steps under a heading `Steps`, or, to move a board, import its json export."
        raise InvalidError(" ".join([cause, *outline.warnings, *passed_over[:_MOST_IN_A_REFUSAL], remedy]))
    file = source.place
    batch = Batch(title, warnings=outline.warnings, document=f"{format}:{uuid_of(file)}")
    reasons = _reasons_to_hold(plan, work, batch.warnings)
    batch.warnings += passed_over
    context = Context(sections, work, outline, reasons)
    workflow = _workflow(batch, _title(sections), context.shared, file)
    batch.workflows.append(workflow)
    order = Order(plan, wave_needs(outline.code, plan, batch.warnings), reasons)
    for node in source.one_by_one(plan.tasks):
        parent = plan.parents.get(node)
        parent_key = _key(parent) if parent else None
        task = _task(batch, plan, node, context.guide_for(node), format, file)
        incoming = Incoming(
            _key(node),
            PackedTask.of(as_imported(task, put_aside=node in reasons)),
            [*map(_key, order.needs[node]), *order.unresolved[node]],
            parent=parent_key,
            workflow=batch.document,
        )
        batch.tasks.append(hold_task(incoming, reasons.get(node, "")))
    return batch


def _key(node: Node) -> str:
    return f"{_LINE}line {node.line}"


def _title(sections: Sections) -> str:
    return next((section.title for section in sections.root.children if section.level == 1), "")


def _workflow(batch: Batch, title: str, text: str, file: str) -> Workflow:
    """Return the plan's workflow. Kiro's plans often share a title, so a `tasks.md` gets its folder's name added."""
    path = PurePath(file)
    name = title or file
    if title and path.stem == "tasks" and path.parent.name and ":" not in name:
        name = f"{name}: {path.parent.name}"
    if len(text.encode()) > TEXT_BYTES:
        batch.warnings.append("The text outside the steps is over 256 KB and was cut. Briefings point to the file.")
        note = f"Important: this text is cut after 256 KB, and {file} has the rest.\n\n"
        text = (note + text).encode()[:TEXT_BYTES].decode(errors="ignore")
    return Workflow(id=0, name=one_line(name, _SUBJECT_CHARACTERS), description=text, source=batch.document)


def _reasons_to_hold(plan: Numbering, work: Work, warnings: list[str]) -> dict[Node, str]:
    reasons = {task: work.held[task.line] for task in plan.tasks if task.line in work.held}
    # In a plan with labelled checkboxes, a section of unlabelled ones holds acceptance criteria.
    # Unless they are held, they would be the first tasks to start.
    if any(not task.step for task in plan.written):
        with_steps = {task.heading for task in plan.tasks if task.is_step}
        apart = (node for node in plan.root.children if node.is_task and node.heading not in with_steps)
        reasons = dict.fromkeys(apart, APART) | reasons
    aside = [task for task in plan.tasks if task in reasons and plan.parents.get(task) not in reasons]
    subjects = {task: markers.subject for task, markers in plan.markers.items()}
    warnings += held_task_warnings([task for task in aside if not task.is_ticked], subjects)
    for task in plan.tasks:
        if plan.markers[task].optional and not task.mark and any(above.is_ticked for above in plan.ancestry(task)):
            reasons[task] = "It is optional, and its parent was finished without it."
    return {task: reason for top, reason in reasons.items() for task in (top, *top.tasks())}


def _task(batch: Batch, plan: Numbering, node: Node, guide: str, format: str, file: str) -> Task:
    markers, parent = plan.markers[node], plan.parents.get(node)
    subject = one_line(markers.subject, _SUBJECT_CHARACTERS)
    paragraphs = []
    if len(markers.subject) > _SUBJECT_CHARACTERS:  # the subject was cut, so keep its full text
        paragraphs.append(markers.source)
    paragraphs.append("\n".join(markers.rest).rstrip())
    details = textwrap.dedent("\n".join(node.details)).strip("\n").rstrip().removesuffix("\n\n---")
    under = plan.markers[parent].subject if parent else node.heading
    record: dict[str, object] = {
        "subject": subject,
        "details": "\n\n".join(filter(None, [*paragraphs, details])),
        "guide": guide,
        "status": _status(node),
        "file": file,
        TITLE: subject,
        UNDER: one_line(under, _SUBJECT_CHARACTERS),
    }
    if markers.tags:
        record["tags"] = markers.tags
    fields = Fields(batch, f"Line {node.line}", record)
    label = plan.labels[node]
    priority = _LOW_PRIORITY if markers.optional else None
    return fields.task(
        format,
        label or f"line {node.line}",
        "",
        identity=f"{batch.document}:{uuid_of(json.dumps([subject, node.line, batch.workflows[0].name]))}",
        subject=fields.subject("subject"),
        description=fields.text("details"),
        implementation_guide=fields.text("guide"),
        notes=_origin_note(plan, node, file),
        priority=priority,
    )


def _status(node: Node) -> str:
    if node.is_ticked:
        return "completed"
    return _STATUSES.get(node.mark or "", f"[{node.mark}]")


def _origin_note(plan: Numbering, node: Node, file: str) -> str:
    """Return a note that says where in the plan the task comes from."""
    markers, label = plan.markers[node], plan.labels[node]
    name = "A task"
    if node.is_step and label:
        name = f"Task {label}"
    origin = " ".join([name, *(f"[{tag}]" for tag in markers.tags)])
    note = f"{one_line(origin)} of {file}"
    if node.heading:
        note += f", under “{one_line(node.heading)}”"
    note += "."
    if markers.optional:
        note += " The plan marks it as optional."
    return note
