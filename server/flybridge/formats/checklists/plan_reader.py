"""Making an import of a plan: one workflow, and one task for each of its steps."""

import json
import textwrap
from pathlib import PurePath

from flybridge.formats.checklists.blocks import blocks_of
from flybridge.formats.checklists.context import Context
from flybridge.formats.checklists.labels import Numbering
from flybridge.formats.checklists.left_out import held_tasks, left_out
from flybridge.formats.checklists.order import Order
from flybridge.formats.checklists.outline import Node, Outline
from flybridge.formats.checklists.sections import Sections
from flybridge.formats.checklists.steps import APART, Work
from flybridge.formats.checklists.waves import wave_needs
from flybridge.formats.deferred_tasks import held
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
_LINE = "\n"  # begins a task's key, since no name in the file can


def read_plan(source: Source, format: str, title: str) -> Batch:
    sections = Sections(blocks_of(masked(source.text)))  # as it will be stored, and compared with a revision
    work = Work(sections)
    outline = Outline(sections, work)
    plan = Numbering(outline.root)
    passed_over = list(left_out(sections, work, outline.other_lines))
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
        task = _task(batch, plan, node, context.guide_for(node), format, file)
        incoming = Incoming(
            _key(node),
            PackedTask.of(as_imported(task, put_aside=node in reasons)),
            [*map(_key, order.needs[node]), *order.unresolved[node]],
            parent=_key(parent) if parent else None,
            workflow=batch.document,
        )
        batch.tasks.append(held(incoming, reasons.get(node, "")))
    return batch


def _key(node: Node) -> str:
    return f"{_LINE}line {node.line}"


def _title(sections: Sections) -> str:
    return next((section.title for section in sections.root.children if section.level == 1), "")


def _workflow(batch: Batch, title: str, text: str, file: str) -> Workflow:
    """Returns the plan's workflow. Many of Kiro's plans have one title, so their folders tell them apart."""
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
    # Beside labelled checkboxes, a section of others is criteria for the result, and would be the first to start.
    if any(not task.step for task in plan.written):
        with_steps = {task.heading for task in plan.tasks if task.is_step}
        apart = (node for node in plan.root.children if node.is_task and node.heading not in with_steps)
        reasons = dict.fromkeys(apart, APART) | reasons
    aside = [task for task in plan.tasks if task in reasons and plan.parents.get(task) not in reasons]
    subjects = {task: markers.subject for task, markers in plan.markers.items()}
    warnings += held_tasks([task for task in aside if not task.is_ticked], subjects)
    for task in plan.tasks:
        if plan.markers[task].optional and not task.mark and any(above.is_ticked for above in plan.ancestry(task)):
            reasons[task] = "It is optional, and its parent was finished without it."
    return {task: reason for top, reason in reasons.items() for task in (top, *top.tasks())}


def _task(batch: Batch, plan: Numbering, node: Node, guide: str, format: str, file: str) -> Task:
    markers, parent = plan.markers[node], plan.parents.get(node)
    subject = one_line(markers.subject, _SUBJECT_CHARACTERS)
    whole = markers.source if len(markers.subject) > _SUBJECT_CHARACTERS else ""
    details = textwrap.dedent("\n".join(node.details)).strip("\n").rstrip().removesuffix("\n\n---")
    under = plan.markers[parent].subject if parent else node.heading
    record = {
        "subject": subject,
        "details": "\n\n".join(filter(None, [whole, "\n".join(markers.rest).rstrip(), details])),
        "guide": guide,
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
        identity=f"{batch.document}:{uuid_of(json.dumps([subject, node.line, batch.workflows[0].name]))}",
        subject=fields.subject("subject"),
        description=fields.text("details"),
        implementation_guide=fields.text("guide"),
        notes=f"{one_line(origin)} of {file}{section}."
        + (" The plan marks it as optional." if markers.optional else ""),
        priority=_LOW_PRIORITY if markers.optional else None,
    )
