"""What stands beside an agent's steps, or above them in a small terminal: its job, its spending and its files."""

from pathlib import PurePosixPath

from flybridge.model import amounts
from flybridge.model.agent import PHASES
from flybridge.model.effort import Effort
from flybridge.model.evidence import ChangedFile, Changes
from flybridge.model.summary import without_markdown
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, TASKS, standing
from flybridge_tui.dashboard.drawing.line import Line, as_many_as_fit, bar, clip, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.state.agent_feed import Work
from flybridge_tui.dashboard.state.picture import Picture

CHANGED = "Changed"
_LETTERS = {"added": ("A", "good"), "modified": ("M", "accent"), "deleted": ("D", "bad"), "renamed": ("R", "violet")}
_ASKED_LINES, _MOST_TODOS = 4, 6
_FULL = 0.8  # of the context


def beside(work: Work, picture: Picture, width: int, height: int) -> list[Line]:
    agent = work.agent
    origin = (f"under {agent.parent}" if agent.parent else "", agent.host, agent.role)
    asked = wrapped(one_line(_asked(work), width * (_ASKED_LINES + 1)), width) if _asked(work) else [[_unknown()]]
    if len(asked) > _ASKED_LINES:
        asked[_ASKED_LINES - 1 :] = [clip([*asked[_ASKED_LINES - 1], (" …", "")], width)]
    lines = [as_many_as_fit([_state(work), *([(one_line(fact), "muted")] for fact in origin if fact)], width)]
    for title, body in {"Asked": asked, "Task": _tasks(work, picture), "Measured": _spent(work.effort)}.items():
        lines += [[], [(title, "bold accent")], *body] if body else []
    heading = spread([(CHANGED, "bold accent")], _sums(work.changes), width)
    return [*lines, [], heading, *_files(work.changes, width, height - len(lines) - 2)]


def above(work: Work, width: int) -> list[Line]:
    effort, changes = work.effort, work.changes
    figures = {
        "context": amounts.context(effort).partition(" ")[0],
        "tokens": amounts.tokens(effort),
        "cost": amounts.cost(effort),
    }
    spent = joined([(f"{label} ", "muted"), _figure(text, label, effort)] for label, text in figures.items())
    model = [(one_line(effort.model), "")] if effort and effort.model else [_unknown()]
    files = [_no_files(changes)]
    if changes and changes.files:
        sums = _sums(changes)
        names = ([(one_line(PurePosixPath(file.path).name), "")] for file in changes.files)
        files = spread(as_many_as_fit(names, width - 10 - width_of(sums)), sums, width - 8)
    return [
        spread([("Asked   ", "muted"), _figure(one_line(_asked(work)))], _state(work), width),
        joined([[("Model   ", "muted"), *clip(model, max(8, width - width_of(spent) - 11))], spent]),
        clip([(f"{CHANGED} ", "muted"), *files], width),
    ]


def _asked(work: Work) -> str:
    return without_markdown((work.account.asked if work.account else work.agent.asked)[:1000]).strip()


def _state(work: Work) -> Line:
    glyph, role = AGENTS[work.agent.phase]
    return [(f"{glyph} {PHASES[work.agent.phase][1]}", role)]


def _unknown() -> tuple[str, str]:
    return amounts.UNKNOWN, "faint"


def _figure(text: str, label: str = "", effort: Effort | None = None) -> tuple[str, str]:
    if text in ("", amounts.UNKNOWN):
        return _unknown()
    return text, "warn" if label == "context" and (amounts.fill(effort) or 0) >= _FULL else ""


def _tasks(work: Work, picture: Picture) -> list[Line]:
    """Of a long to-do list, the part around the first open item."""
    if not (cards := list(filter(None, (picture.card(task.id) for task in work.tasks)))):
        return []
    task, *todos = cards
    done = next((place for place, card in enumerate(todos) if card.status != "completed"), len(todos))
    shown = todos[max(0, min(done - 1, len(todos) - _MOST_TODOS)) :][:_MOST_TODOS]
    lines = [[TASKS[standing(task)], (f" #{task.id} ", "muted"), (one_line(task.subject), "")]]
    lines += [[("  ", ""), TASKS[standing(card)], (f" {one_line(card.subject)}", "muted")] for card in shown]
    return lines + [[(f"    and {len(todos) - len(shown):,} more", "faint")]] * (len(todos) > len(shown))


def _spent(effort: Effort | None) -> list[Line]:
    context, fill = _figure(amounts.context(effort), "context", effort), amounts.fill(effort)
    kinds = [[(f"{kind} {number}", "faint")] for kind, number in amounts.kinds(effort).items()]
    fields: list[tuple[str, Line]] = [
        ("model", [_figure(one_line(effort.model) if effort else "")]),
        ("context", [context] if fill is None else [*bar(fill, 12, context[1] or "accent"), (" ", ""), context]),
        ("calls", [_figure(amounts.calls(effort, noun=False) if effort else "")]),
        ("cost", [_figure(amounts.cost(effort))]),
        ("tokens", [_figure(amounts.tokens(effort))]),
        *(("", line) for line in ([joined(kinds[:2]), *kinds[2:]] if kinds else [])),
    ]
    return [[(f"{label:9}", "muted"), *line] for label, line in fields]


def _files(changes: Changes | None, width: int, room: int) -> list[Line]:
    if not changes or not changes.files:
        text, role = _no_files(changes)
        return wrapped(text, width, role)
    gap = wrapped(one_line(changes.missing), width, "muted")[:3] if changes.missing else []
    room = max(1, room - len(gap))
    shown = changes.files if len(changes.files) <= room else changes.files[: room - 1]
    more = len(changes.files) - len(shown)
    return [*(_file(file, width) for file in shown), *[[(f"  and {more:,} more", "faint")]] * bool(more), *gap]


def _no_files(changes: Changes | None) -> tuple[str, str]:
    if changes is None:
        return "…", "faint"
    return (one_line(f"unknown. {changes.unavailable}", 400), "faint") if changes.unavailable else ("no files", "muted")


def _file(file: ChangedFile, width: int) -> Line:
    counts = [("⚠ " * file.out_of_scope, "warn"), ("⇄ " * file.shared, "violet"), *_counts(file.added, file.removed)]
    path, room = one_line(file.path, 4096), max(4, width - 3 - width_of(counts))
    return spread(
        [_LETTERS[file.kind], (f" {path if len(path) <= room else '…' + path[1 - room :]}", "")], counts, width
    )


def _sums(changes: Changes | None) -> Line:
    if not changes or not (files := changes.files):
        return []
    counts = _counts(sum(file.added for file in files), sum(file.removed for file in files))
    return [(f"{counted(len({file.path for file in files}), 'file')} ", "muted"), *counts]


def _counts(added: int, removed: int) -> Line:
    return [(f"+{added:,}", "good"), (f" −{removed:,}", "bad")]
