"""Everything about one task, or one event, as a page."""

from collections.abc import Iterable

from flybridge.model.complexity import assess
from flybridge.model.event import DECISION, ISSUE, Event
from flybridge.model.evidence_words import FLAG_LABELS, tone_of_tests, words_for
from flybridge.model.task import Task
from flybridge.model.wording import duration, one_line
from flybridge_tui.dashboard.drawing import effort, piece_rows
from flybridge_tui.dashboard.drawing.events import event_line
from flybridge_tui.dashboard.drawing.glyphs import COMPLETED, TASKS, person, standing, task_glyph
from flybridge_tui.dashboard.drawing.line import Line, joined, spread, wrapped
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.timeline import is_shown

_LONGEST = 20_000  # characters of one field; `flybridge show` has the rest


def task_page(picture: Picture, width: int) -> list[Line]:
    task, events = picture.task, picture.task_events
    if task is None:
        return []
    parents = () if task.parent_task_id is None else (task.parent_task_id,)
    subtasks = tuple(sorted(card.id for card in picture.cards.by_id.values() if card.parent_task_id == task.id))
    sections = {
        "Why it is " + task.status.replace("blocked", "held"): _prose(task.reason, width),
        "Evidence": evidence(task, width),
        "Description": _prose(task.description, width),
        "Done when": _prose(task.verification_criteria, width),
        "Guide": _prose(task.implementation_guide, width),
        "Notes": _prose(task.notes, width),
        "Part of": _tasks(picture, parents),
        "Turns" if task.piece else "Subtasks": _tasks(picture, subtasks),
        "Depends on": _tasks(picture, task.dependencies),
        "Blocks": _tasks(picture, task.blocks),
        "Files": _files(task, width),
        "Decisions": _with_gaps(
            _decision(event, picture.superseded.get(event.seq), width) for event in events if event.type == DECISION
        ),
        "Issues": _with_gaps(_issue(event, width) for event in events if event.type == ISSUE),
        "Outcome": outcome(task, width),
        "Checks": checks(task, events, width),
        "History": [event_line(event, None, picture.now, 10, width) for event in events if is_shown(event)],
    }
    lines = [*wrapped(task.subject, width, "bold"), _facts(picture, task)]
    if task.piece and (card := picture.card(task.id)):
        lines.append(joined(piece_rows.cells_of(card)))
    for title, body in sections.items():
        if body:
            lines += [[], [(title, "bold accent")], *body]
    return lines


def event_page(event: Event, width: int) -> list[Line]:
    """Return a page with an event's full text. It is for events that belong to no task, such as an agent's analysis."""
    lines = _prose(event.data.get("text") or event.summary, width)
    for name, text in event.data.items():
        if name != "text" and isinstance(text, str) and text:
            lines += [[], [(name.replace("_", " ").capitalize(), "bold accent")], *_prose(text, width)]
    return lines


def evidence(task: Task, width: int) -> list[Line]:
    """Return the state of a task's tests in a sentence, and then each flag with its place."""
    if task.evidence is None:
        return []
    sentence, *flags = words_for(task.evidence).long
    glyph, role = COMPLETED[tone_of_tests(task.evidence.tests)]
    lines = wrapped(sentence, width, lead=[(f"{glyph} ", role)])
    for flag, text in zip(task.evidence.flags, flags, strict=True):
        role = "warn"
        if flag in task.evidence.alarms:
            role = "bad"
        lines += wrapped(text, width, lead=[(f"⚑ {FLAG_LABELS[flag.kind]}  ", role)])
    return lines


def outcome(task: Task, width: int) -> list[Line]:
    """Return the task's summary, its owner's report and the verdicts on it."""
    lines = _prose(task.summary, width)
    if own := task.outcome:
        lists = {"achieved": own.achievements, "limits": own.limitations, "next": own.next_steps}
        lists["review"] = (own.manual_review_reason,)
        lines += [line for label, texts in lists.items() for text in texts for line in _field(label, text, width)]
    for verdict in task.verdicts:
        score = "" if verdict.score is None else f" ({verdict.score:g})"
        glyph = ("✔ ", "good") if verdict.approved else ("↩ ", "bad")
        lead = [glyph, (f"{person(verdict.by)}{score} ", "muted")]
        lines += wrapped(verdict.summary[:_LONGEST], width, lead=lead)
    return lines


def checks(task: Task, events: list[Event], width: int) -> list[Line]:
    """Return a line for the last run of each of the task's checks. A failed check also gets the end of its output."""
    runs = {event.data["name"]: event.data for event in events if event.type in ("check.passed", "check.failed")}
    lines = [
        [("○ ", "muted"), (one_line(name), ""), (" not run yet", "muted")] for name in task.checks if name not in runs
    ]
    for name, run in runs.items():
        glyph = ("✔ ", "good") if run["passed"] else ("✘ ", "bad")
        lines.append([glyph, (one_line(name), ""), (f" {run['detail']}, {duration(run['seconds'])}", "muted")])
        if not run["passed"]:
            lines += wrapped(run["output"].strip(), width, "muted", [("  ", "")])[-8:]
    return lines


def changed_files(task: Task, width: int) -> list[Line]:
    if not task.changes:
        return []
    lines = []
    for file in task.changes.files[:200]:
        figures = []
        if file.out_of_scope:
            figures.append(("⚠ out of scope  ", "warn"))
        if file.shared:
            figures.append(("⇄ shared  ", "violet"))
        figures += [(f"+{file.added}", "good"), (f" −{file.removed}", "bad")]
        lines.append(spread([(f"{file.kind:10}", "muted"), (one_line(file.path), "")], figures, width))
    return lines


def _facts(picture: Picture, task: Task) -> Line:
    """Return the line under a task's subject, with its status, owner, priority, duration and so on."""
    if card := picture.card(task.id):
        glyph, word = task_glyph(card), standing(card)
    else:
        glyph, word = TASKS["cancelled"], "removed"
    measured = effort.spent(picture.effort) if picture.subject == task.id else []
    facts = []
    if task.owner:
        facts.append(f"@{task.owner}")
    if not task.observed:
        facts += [f"priority {task.priority}", f"{assess(task).level.replace('_', ' ')} complexity"]
    elif task.todo:
        facts.append("to-do")
    elif task.piece:
        facts.append("piece of work")
    else:
        facts.append("observed")
    if task.started_at:
        facts.append(duration(task.seconds(picture.now)))
    if task.progress is not None and task.status != "completed":
        facts.append(f"{task.progress}%")
    if reviewer := task.reviewer or task.named_reviewer:
        facts.append(f"reviewer {person(reviewer)}")
    if task.tokens and not measured:
        facts.append(f"{task.tokens:,} tokens")
    state = [glyph, (f" {word}", glyph[1])]
    return joined([state, *([(one_line(fact), "muted")] for fact in facts), measured])


def _tasks(picture: Picture, ids: tuple[int, ...]) -> list[Line]:
    cards = filter(None, map(picture.card, ids[:100]))
    return [[task_glyph(card), (f" #{card.id} ", "muted"), (one_line(card.subject), "")] for card in cards]


def _files(task: Task, width: int) -> list[Line]:
    lines = _field("areas", ", ".join(task.areas), width) + _field("worktree", task.worktree, width)
    for file in task.related_files[:100]:
        place = file.path
        if file.line_start:
            place += f":{file.line_start}-{file.line_end}"
        lines += _field(file.type.lower().replace("_", " ")[:9], f"{place}  {file.description}", width)
    return lines + changed_files(task, width)


def _decision(event: Event, successor: int | None, width: int) -> list[Line]:
    data, inner = event.data, width - 2
    chosen, category = str(data.get("chosen", "")), str(data.get("category", "")).replace("_", " ")
    facts = f"decision {event.seq} · {category} · {event.actor}"
    if successor:
        return [
            [("▎ ", "faint"), *line] for line in wrapped(f"Superseded by {successor}: {event.summary}", inner, "faint")
        ]
    lines = [*wrapped(str(data.get("question", "")), inner, "bold"), [(facts, "faint")]]
    lines += wrapped(chosen[:_LONGEST], inner, "good", [("✔ ", "good")])
    for option in data.get("options_considered", ()):
        if option != chosen:
            lines += wrapped(option[:_LONGEST], inner, "muted", [("· ", "faint")])
    lines += _field("because", data.get("reasoning", ""), inner)
    lines += _field("trade-off", data.get("trade_offs", ""), inner)
    return [[("▎ ", "violet"), *line] for line in lines]


def _issue(event: Event, width: int) -> list[Line]:
    data, inner = event.data, width - 2
    lines = _prose(data.get("description", ""), inner)
    lines += [[(f"{str(data.get('type', '')).replace('_', ' ')} · {event.actor}", "faint")]]
    return [[("▎ ", "warn"), *line] for line in lines + _field("resolved", data.get("resolution", ""), inner)]


def _with_gaps(cards: Iterable[list[Line]]) -> list[Line]:
    return [line for card in cards for line in ([], *card)][1:]


def _field(label: str, text: str, width: int) -> list[Line]:
    if not text.strip():
        return []
    return wrapped(text[:_LONGEST], width, lead=[(f"{label:10}", "muted")])


def _prose(text: str, width: int) -> list[Line]:
    if not text.strip():
        return []
    shown = text[:_LONGEST].strip()
    if len(text) > _LONGEST:
        shown += "\n… `flybridge show` prints the rest."
    return wrapped(shown, width)
