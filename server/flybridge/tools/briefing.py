"""What an agent is told when it claims a task, or why there was none to claim."""

from pathlib import Path

from flybridge.board import decisions, standing_rules
from flybridge.board.task_state import reviewers
from flybridge.changes import dependency_base
from flybridge.changes.diffs import task_diffs
from flybridge.claims import shared_checkout
from flybridge.claims.task_claims import Claim
from flybridge.model.complexity import assess
from flybridge.model.errors import GitError
from flybridge.model.event import DECISION, MILESTONE, Event
from flybridge.model.limits import REPLY_CHARACTERS
from flybridge.model.record import Document
from flybridge.model.task import FILE_TYPES, RelatedFile, Task
from flybridge.model.wording import duration, listing, one_line
from flybridge.model.workflow import Workflow
from flybridge.repo.excerpts import excerpt, readable
from flybridge.store.board import Board
from flybridge.tools import plan_text
from flybridge.tools.guidance import guidance
from flybridge.tools.replies import compact, files_changed, plan_of
from flybridge.tools.tool import Call

_EXCERPT_CHARACTERS = 4_000
_NOTE_CHARACTERS = 80
_DECISIONS = 6
_PLAN_CHARACTERS = 3_000
_MEMORY = "rules are the owner's own, and always hold. decisions are current, and outrank any summary or older text."


def briefing(call: Call, claim: Claim) -> Document:
    task, board = claim.task, call.board
    complexity = assess(task)
    reply: Document = {
        "task_id": task.id,
        **binding_context(call, task),
        "task": task.file_document(),
        "complexity": complexity._asdict() | {"recommendations": complexity.recommendations},
        "dependency_summaries": [_summary(call, board.task(needed)) for needed in task.dependencies[:20]],
    }
    if claim.resumed:
        reply["so_far"] = _so_far(call, task)
    reply["guidance"] = advice(call, claim)
    reply["files"] = _files(call, task, REPLY_CHARACTERS - 500 - len(compact(reply)))
    return reply


def binding_context(call: Call, task: Task) -> Document:
    """Return the reply fields that bind the task: the standing rules, the current decisions and the plan's text.

    Empty fields are left out. These come first in a reply, and outrank any summary.
    """
    bearing = decisions.bearing_on(call.board, task, _DECISIONS)
    told = {"rules": standing_rules.for_briefing(call), "decisions": [decision(call, event) for event in bearing]}
    return {name: given for name, given in (told | {"plan": _plan(call.board, task)}).items() if given}


def _plan(board: Board, task: Task) -> str:
    rest = f"get_task_detail with full: true has it all, as does the resource flybridge://task/{task.id}."
    return plan_text.within(plan_of(board, task), _PLAN_CHARACTERS, rest)


def decision(call: Call, event: Event) -> Document:
    shown = {"id": event.seq, "task_id": event.task_id, "by": event.actor, "age": _age(call, event.time)}
    shown["question"], shown["chosen"] = (one_line(str(event.data.get(key, "")), 300) for key in ("question", "chosen"))
    if isinstance(number := event.data.get("supersedes"), int) and (old := call.board.history.event(number)):
        shown["overturns"] = one_line(str(old.data.get("chosen", "")), 100)
    return shown


def _age(call: Call, time: float) -> str:
    return duration(call.store.now() - time)


def advice(call: Call, claim: Claim) -> str:
    resumed = ""
    if claim.resumed:
        resumed = "Work on it has begun: read so_far first, and build on it."
    return guidance(
        call.store,
        "execute_task",
        task_id=claim.task.id,
        advice=" ".join(assess(claim.task).recommendations),
        resumed=resumed,
        memory=_memory_advice(call.board, claim.task),
        place=checkout_advice(call, claim),
        ending=completion_advice(call, claim.task),
    )


def _memory_advice(board: Board, task: Task) -> str:
    sentences = []
    if board.rules() or board.history.events(types=[DECISION], last=1):
        sentences.append(_MEMORY)
    if plan_of(board, task):
        sentences.append("plan holds for every task of this workflow: keep to it, and do only your own task.")
    return " ".join(sentences)


def completion_advice(call: Call, task: Task) -> str:
    """Return the sentences that say which checks and review follow when the task is completed."""
    settings = call.store.settings()
    checks = [name for name, check in settings.checks.items() if check.required or name in task.checks]
    ending = []
    if checks:
        ending.append(f"It runs the checks {listing(checks)}.")
    if reviewers.needs_review(call.board, settings, task):
        ending.append("Someone else then reviews the work.")
    return " ".join(ending)


def checkout_advice(call: Call, claim: Claim) -> str:
    """Return the sentences that say where to work, and what to know about that checkout."""
    task = claim.task
    place = []
    if task.worktree or claim.elsewhere:
        place.append(f"Work in {call.store.folder.checkout_of(task)}.")
    if claim.elsewhere:
        place.append("The work has begun there, so it cannot move.")
    place.extend(dependency_base.told(call.board, task))
    place.extend(_shared_checkout_advice(call, claim))
    if claim.problem:
        place.append(f"This task's diff will be unavailable: {claim.problem}")
    return " ".join(place)


def _shared_checkout_advice(call: Call, claim: Claim) -> list[str]:
    task, sentences = claim.task, []
    if claim.left_behind:
        paths = listing(one_line(path, 100) for path in claim.left_behind)
        sentences.append(f"Changes to {paths} stay in the checkout that you left. Move over any that are yours.")
    if others := shared_checkout.mixes_with(call.board, task):
        whose = listing((f"#{other.id} ({other.owner})" for other in others), 3)
        sentences.append(f"You share this checkout with {whose}, and without hooks your diffs will mix.")
        if not (claim.elsewhere or claim.problem) and shared_checkout.can_isolate(call.store, task):
            sentences.append(
                f"To keep yours apart, call execute_task with task_id {task.id} and isolate true before you edit."
            )
    return sentences


def nothing_ready(board: Board, name: str, workflow_id: int | None) -> Document:
    tally = board.tally(workflow_id)
    counts = {
        "assigned to others": tally.ready,
        "waiting for other tasks": tally.count("pending") - tally.ready,
        "running": tally.count("in_progress"),
        "in review": tally.count("in_review"),
        "waiting for the person to merge": sum(workflow_id in (None, task.workflow_id) for task in board.unmerged()),
        "held": tally.count("blocked"),
        "failed": tally.count("failed"),
    }
    if state := listing(f"{number} {words}" for words, number in counts.items() if number):
        reason, next_step = f"No task is ready: {state}.", "Wait with read_inbox, then call execute_task again."
    elif tally.total:
        reason, next_step = "Every task is finished.", "Report to whoever started you, or call complete_workflow."
    elif planners := [one.coordinator for one in board.open_workflows(limit=5) if _is_planning(board, one, name)]:
        reason, next_step = f"There are no tasks yet: {planners[0]} coordinates.", "Wait with read_inbox."
    else:
        reason, next_step = "There are no tasks.", "Create some with split_tasks, or call start_task."
    return {"task_id": None, "reason": reason, "guidance": f"{reason} {next_step}"}


def _is_planning(board: Board, workflow: Workflow, asker: str) -> bool:
    if workflow.mode != "collaboration":
        return False
    coordinator = board.find_agent(workflow.coordinator)
    return coordinator is not None and coordinator.live and coordinator.name != asker


def _summary(call: Call, task: Task) -> Document:
    board = call.board
    held = decisions.current(board, board.history.events(task_id=task.id, types=[DECISION], last=10))[:-4:-1]
    summary: Document = {"id": task.id, "name": task.subject, "status": task.status}
    if held:
        summary["decisions"] = [event.summary for event in held]
    summary["summary"] = one_line(task.summary, 500)
    if task.finished_at:
        summary["age"] = _age(call, task.finished_at)
        if later := [event.seq for event in decisions.since(board, task, task.finished_at)]:
            summary["caution"] = f"Decision {listing(map(str, later))} is later than this summary, and outranks it."
    return summary


def _so_far(call: Call, task: Task) -> Document:
    events = decisions.current(
        call.board, call.board.history.events(task_id=task.id, types=[MILESTONE, DECISION], last=12)
    )
    diff = task_diffs.so_far(call.store, task)
    return {
        "findings": [verdict.summary for verdict in task.verdicts[-2:] if not verdict.approved],
        "milestones": [event.summary for event in events if event.type == MILESTONE],
        "decisions": [event.summary for event in events if event.type == DECISION],
        "files_changed": files_changed(diff.changes),
        "diff": diff.changes.unavailable or shortened_patch(diff.patch, 2_500, task),
    }


def shortened_patch(patch: str, limit: int, task: Task) -> str:
    if len(patch) <= limit:
        return patch
    rest = f"\n… The rest: the resource flybridge://task/{task.id}/diff, or `flybridge diff {task.id}`."
    return patch[:limit] + rest


def _files(call: Call, task: Task, room: int) -> list[Document]:
    """Return an entry for each of the task's related files, with excerpts that together fit in `room` characters.

    The files share the room evenly, and room that one file does not use goes to those after it.
    """
    related = sorted(task.related_files, key=lambda file: FILE_TYPES.index(file.type))
    entries = [file.model_dump(exclude_defaults=True, exclude={"description"}) for file in related]
    found = _readable(call, task)
    room -= len(compact(entries)) + _NOTE_CHARACTERS * len(entries)
    left = sum(file.path in found for file in related)
    for file, entry in zip(related, entries, strict=True):
        if file.path in found:
            shown = _shown(file, found[file.path], min(room // left, _EXCERPT_CHARACTERS))
            entry.update(shown)
            room, left = room - len(compact(shown.get("excerpt", ""))), left - 1
        elif file.type == "CREATE":
            entry["note"] = "to be created"
        else:
            entry["note"] = "not read: missing, ignored or outside the project"
    return entries


def _readable(call: Call, task: Task) -> dict[str, Path]:
    folder = call.store.folder
    try:
        return readable(folder.path, folder.checkout_of(task), [file.path for file in task.related_files])
    except GitError:
        return {}  # without git, nothing says which files are ignored


def _shown(file: RelatedFile, path: Path, room: int) -> Document:
    if room < _NOTE_CHARACTERS:
        return {"note": "not shown: no room in this reply"}
    text = excerpt(path, file.line_start, file.line_end, room)
    if text is None:
        return {"note": "not shown: binary or unreadable"}
    if not text and file.line_start:
        return {"note": f"the file ends before line {file.line_start}"}
    while len(compact(text)) > room:  # JSON escapes take room too
        text = text[: len(text) * 9 // 10 - 1] + "…"
    return {"excerpt": text}
