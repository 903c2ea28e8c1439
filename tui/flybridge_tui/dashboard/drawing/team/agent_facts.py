"""The facts on an agent's page: its job, evidence, spending and files. They stand beside its steps, or above them."""

from pathlib import PurePosixPath

from flybridge.model import amounts
from flybridge.model.agent import PHASES
from flybridge.model.effort import Effort
from flybridge.model.evidence import ChangedFile, Changes
from flybridge.model.evidence_words import FLAG_LABELS, words_for
from flybridge.model.summary import without_markdown
from flybridge.model.wording import counted, one_line
from flybridge.model.work_evidence import Evidence
from flybridge_tui.dashboard.drawing import evidence
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, task_glyph
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, bar, clip, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.state.agent_feed import Work
from flybridge_tui.dashboard.state.picture import Picture

CHANGED = "Changed"
_LETTERS = {"added": ("A", "good"), "modified": ("M", "accent"), "deleted": ("D", "bad"), "renamed": ("R", "violet")}
_ASKED_LINES, _MOST_TODOS = 4, 6
_SENTENCE_LINES, _MOST_FLAGS = 3, 3
_NEARLY_FULL = 0.8  # of the context


def beside(work: Work, picture: Picture, width: int, height: int) -> list[Line]:
    """Return the column of facts that stands beside the steps in a large terminal."""
    agent = work.agent
    origin = [agent.host, agent.role]
    if agent.parent:
        origin.insert(0, f"under {agent.parent}")
    asked = [[_unknown()]]
    if prompt := _asked(work):
        asked = wrapped(one_line(prompt, width * (_ASKED_LINES + 1)), width)
    if len(asked) > _ASKED_LINES:
        asked[_ASKED_LINES - 1 :] = [clip([*asked[_ASKED_LINES - 1], (" …", "")], width)]
    lines = [as_many_as_fit([_state(work), *([(one_line(fact), "muted")] for fact in origin if fact)], width)]
    sections = {
        "Asked": asked,
        "Task": _tasks(work, picture),
        "Evidence": _evidence(work, width),
        "Measured": _spent(work.effort),
    }
    for title, body in sections.items():
        if body:
            lines += [[], [(title, "bold accent")], *body]
    heading = spread([(CHANGED, "bold accent")], _change_totals(work.changes), width)
    return [*lines, [], heading, *_files(work.changes, width, height - len(lines) - 2)]


def above(work: Work, width: int) -> list[Line]:
    """Return the three lines of facts that stand above the steps in a small terminal."""
    effort, changes = work.effort, work.changes
    figures = {
        "context": amounts.context(effort).partition(" ")[0],
        "tokens": amounts.tokens(effort),
        "cost": amounts.cost(effort),
    }
    spent = joined([(f"{label} ", "muted"), _figure(text, label, effort)] for label, text in figures.items())
    model = [_unknown()]
    if effort and effort.model:
        model = [(one_line(effort.model), "")]
    files = [_no_files(changes)]
    if changes and changes.files:
        sums = _change_totals(changes)
        names = ([(one_line(PurePosixPath(file.path).name), "")] for file in changes.files)
        files = spread(as_many_as_fit(names, width - 10 - width_of(sums)), sums, width - 8)
    standing = _state(work)
    if known := _telling_evidence(work):
        standing = joined([standing, evidence.state(known), evidence.counted_flags(known, is_brief=True)])
    return [
        spread([("Asked   ", "muted"), _figure(one_line(_asked(work)))], standing, width),
        joined([[("Model   ", "muted"), *clip(model, max(8, width - width_of(spent) - 11))], spent]),
        clip([(f"{CHANGED} ", "muted"), *files], width),
    ]


def _asked(work: Work) -> str:
    prompt = work.account.asked if work.account else work.agent.asked
    return without_markdown(prompt[:1000]).strip()


def _state(work: Work) -> Line:
    glyph, role = AGENTS[work.agent.phase]
    return [(f"{glyph} {PHASES[work.agent.phase][1]}", role)]


def _unknown() -> tuple[str, str]:
    return amounts.UNKNOWN, "faint"


def _figure(text: str, label: str = "", effort: Effort | None = None) -> tuple[str, str]:
    """Return a figure with its role: faint if it is unknown, and a warning if it is a context that is nearly full."""
    if text in ("", amounts.UNKNOWN):
        return _unknown()
    if label == "context" and (amounts.fill(effort) or 0) >= _NEARLY_FULL:
        return text, "warn"
    return text, ""


def _tasks(work: Work, picture: Picture) -> list[Line]:
    """Return the agent's latest task and its to-dos. A long list is cut to the part around the first open item."""
    cards = [card for task in work.tasks if (card := picture.card(task.id))]
    if not cards:
        return []
    task, *todos = cards
    done = next((place for place, card in enumerate(todos) if card.status != "completed"), len(todos))
    shown = todos[max(0, min(done - 1, len(todos) - _MOST_TODOS)) :][:_MOST_TODOS]
    lines = [[task_glyph(task), (f" #{task.id} ", "muted"), (one_line(task.subject), "")]]
    lines += [[("  ", ""), task_glyph(card), (f" {one_line(card.subject)}", "muted")] for card in shown]
    if len(todos) > len(shown):
        lines.append([(f"    and {len(todos) - len(shown):,} more", "faint")])
    return lines


def _telling_evidence(work: Work) -> Evidence | None:
    """Return the agent's evidence, unless it has done nothing, or nothing of what it did can be seen."""
    if not (known := work.evidence):
        return None
    if known.flags or known.tests.command:
        return known
    if known.tests.state == "none" and (known.tests.needed or (work.changes and work.changes.files)):
        return known
    return None


def _evidence(work: Work, width: int) -> list[Line]:
    """Return the state of the tests, the run that decides it, and the first flags with their places."""
    if not (known := _telling_evidence(work)):
        return []
    lines = [evidence.state(known)]
    if known.tests.command:
        sentence = one_line(words_for(known).long[0], width * (_SENTENCE_LINES - 1) + width // 2)
        lines += wrapped(sentence, width, "muted")
    for flag in known.flags[:_MOST_FLAGS]:
        place = PurePosixPath(flag.file or "").name
        if flag.line:
            place += f":{flag.line}"
        lines.append([(f"⚑ {FLAG_LABELS[flag.kind]} ", evidence.role_of([flag])), (one_line(place), "")])
    if more := known.flags[_MOST_FLAGS:]:
        lines.append([(f"  and {len(more):,} more", "faint")])
    return lines


def _spent(effort: Effort | None) -> list[Line]:
    model, calls = "", ""
    if effort:
        model, calls = one_line(effort.model), amounts.calls(effort, noun=False)
    size, role = _figure(amounts.context(effort), "context", effort)
    context = [(size, role)]
    if (fill := amounts.fill(effort)) is not None:
        context = [*bar(fill, 12, role or "accent"), (" ", ""), *context]
    fields: list[tuple[str, Line]] = [
        ("model", [_figure(model)]),
        ("context", context),
        ("calls", [_figure(calls)]),
        ("cost", [_figure(amounts.cost(effort))]),
        ("tokens", [_figure(amounts.tokens(effort))]),
    ]
    kinds = [[(f"{kind} {number}", "faint")] for kind, number in amounts.kinds(effort).items()]
    if kinds:
        fields += [("", line) for line in (joined(kinds[:2]), *kinds[2:])]
    return [[(f"{label:9}", "muted"), *line] for label, line in fields]


def _files(changes: Changes | None, width: int, room: int) -> list[Line]:
    if not changes or not changes.files:
        text, role = _no_files(changes)
        return wrapped(text, width, role)
    note = []
    if changes.missing:
        note = wrapped(one_line(changes.missing), width, "muted")[:3]
    room = max(1, room - len(note))
    shown = changes.files
    if len(shown) > room:
        shown = shown[: room - 1]
    lines = [_file(file, width) for file in shown]
    if more := len(changes.files) - len(shown):
        lines.append([(f"  and {more:,} more", "faint")])
    return lines + note


def _no_files(changes: Changes | None) -> tuple[str, str]:
    if changes is None:
        return "…", "faint"
    if changes.unavailable:
        return one_line(f"unknown. {changes.unavailable}", 400), "faint"
    return "no files", "muted"


def _file(file: ChangedFile, width: int) -> Line:
    counts = []
    if file.out_of_scope:
        counts.append(("⚠ ", "warn"))
    if file.shared:
        counts.append(("⇄ ", "violet"))
    counts += _counts(file.added, file.removed)
    path, room = one_line(file.path, 4096), max(4, width - 3 - width_of(counts))
    if len(path) > room:
        path = "…" + path[1 - room :]
    return spread([_LETTERS[file.kind], (f" {path}", "")], counts, width)


def _change_totals(changes: Changes | None) -> Line:
    if not changes or not (files := changes.files):
        return []
    counts = _counts(sum(file.added for file in files), sum(file.removed for file in files))
    return [(f"{counted(len({file.path for file in files}), 'file')} ", "muted"), *counts]


def _counts(added: int, removed: int) -> Line:
    return [(f"+{added:,}", "good"), (f" −{removed:,}", "bad")]
