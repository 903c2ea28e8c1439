"""An agent's steps and its messages, in the order in which they happened."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

from flybridge.hosts.transcript_entries import Failure, Prompt, Words
from flybridge.model.agent import HUMAN
from flybridge.model.message import Message
from flybridge.model.wording import counted, duration, inert, one_line
from flybridge.sessions.transcripts.agent_history import Account, Deed, Outcome, Step
from flybridge_tui.dashboard.drawing.glyphs import clock
from flybridge_tui.dashboard.drawing.line import Line, Span, clip, joined, led, spread, styled, wrapped
from flybridge_tui.dashboard.drawing.markdown import rendered
from flybridge_tui.dashboard.drawing.team.messages import message_lines

GUTTER = 6  # cells, for the time
_NUMBER_CELLS = 3
_LONGEST = 20_000  # characters of one prompt or answer
_PROMPT_LINES, _FAILURE_LINES, _OUTPUT_LINES = 8, 3, 30
_SLOW_SECONDS = 2
_STYLING = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")  # ANSI sequences, of which `inert` removes only the first byte
_OUTCOMES: dict[Outcome, tuple[Span, Span]] = {
    "passed": (("✔", "good"), ("", "")),
    "failed": (("✘", "bold bad"), ("failed", "bad")),
    "refused": (("⊘", "warn"), ("refused", "warn")),
    "open": (("▶", "accent"), ("no result yet", "accent")),
    "unknown": (("·", "muted"), ("", "")),
}


class Look(NamedTuple):
    width: int
    root: str  # the project's root folder, ending in a separator
    whole: bool = False  # show long prompts and commands in full, with the commands' output


class Row(NamedTuple):
    key: Hashable  # stays the same when steps come and go around it
    time: str
    line: Line
    step: int | None = None  # the number of the call that it shows


def rows_of(account: Account, messages: Sequence[Message], look: Look, now: float) -> list[Row]:
    """Return the rows of an agent's page, with its steps and its messages merged in time order."""
    width = look.width - GUTTER
    notes = []
    if account.unknown:
        notes = wrapped(f"{account.unknown} This is what the board has.", width, "faint")
    elif account.cut:
        notes = wrapped("Earlier steps are in its host's transcript.", width, "faint")
    rows = [Row(("note", y), "", line) for y, line in enumerate(notes)]
    before: Step | Message | None = None
    key: Hashable
    last_time, seen, by_id = "", Counter[Hashable](), {message.id: message for message in messages}
    for item in _merged(account.steps, messages):
        if isinstance(item, Message):
            key, lines = (item.id,), _message(item, by_id.get(item.reply_to or 0), before, now, width)
        else:
            key, lines = _key(item), step_lines(item, look)
        seen[key] += 1
        if rows and not (isinstance(item, Deed) and isinstance(before, Deed)):
            rows.append(Row((key, seen[key], -1), last_time, []))
        time = _clock(item.time, now) or last_time
        number = item.number if isinstance(item, Deed) else None
        rows += [Row((key, seen[key], y), time, one, number) for y, one in enumerate(lines)]
        before, last_time = item, time
    if account.has_later:
        rows.append(Row(("later", 0), last_time, [("Later steps are left out. ctrl+end goes to the latest.", "faint")]))
    return rows


def asked_lines(prompt: str, number: int, width: int) -> list[Line]:
    """Return the three lines above the steps that say which prompt led to the chosen one."""
    lead = [("▎ ", "accent"), ("asked ", "bold accent")]
    lines = wrapped(one_line(prompt, 2000), width, "", lead)
    if not prompt:
        lines = [[*lead, ("is not known", "muted")]]
    if len(lines) > 2:
        lines[1] = clip([*lines[1], (" …", "")], width)
    return [*[*lines, []][:2], [(f" led to step {number} ".center(width, "─"), "faint")]]


def _key(step: Step) -> tuple[object, ...]:
    if isinstance(step, Deed):
        return step.id, step.time
    return (type(step), *step)


def _clock(time: float | None, now: float) -> str:
    if time and 0 < time < now + 86_400:
        return clock(time, now)
    return ""


def _merged(steps: Sequence[Step], messages: Sequence[Message]) -> Iterator[Step | Message]:
    """Yield the steps and the messages in time order.

    A message from the person replaces the prompt in which the agent received it, so the agent's answer follows it.
    While it is still queued, it comes last.
    """
    got = {step.message_id for step in steps if isinstance(step, Prompt)}
    by_id = {message.id: message for message in messages}
    others = sorted((one for one in messages if one.id not in got), key=_sort_key, reverse=True)
    for step in steps:
        while others and step.time and _sort_key(others[-1])[0] < step.time:
            yield others.pop()
        if isinstance(step, Prompt):
            yield by_id.get(step.message_id or 0, step)
        else:
            yield step
    yield from reversed(others)


def _sort_key(message: Message) -> tuple[float, int]:
    own = message.receipts.get(message.to)
    if message.sender == HUMAN and own and own.state == "queued":
        return inf, message.id
    return message.time, message.id


def _message(message: Message, parent: Message | None, before: object, now: float, width: int) -> list[Line]:
    indent = "↳ " if message.reply_to else ""
    head, *text = message_lines(message, now, width - 2, indent, timed=False)
    if parent and parent is not before:
        text.insert(0, clip([(f"  to: {one_line(parent.text)}", "faint italic")], width - 2))
    role = "accent" if message.sender == HUMAN else "teal"
    return [[("▎ ", role), *line] for line in (head, *text)]


def step_lines(step: Step, look: Look) -> list[Line]:
    if isinstance(step, Words):  # they look the same either way, so one cache entry serves both
        look = look._replace(whole=False)
    return _lines(step, look)


@lru_cache(maxsize=10_000, typed=True)
def _lines(step: Step, look: Look) -> list[Line]:
    width = look.width - GUTTER
    if isinstance(step, Deed):
        return _tool_call(step, look, width)
    if isinstance(step, Words):
        return rendered(step.text[:_LONGEST], width) + _cut_note(step.text)
    if isinstance(step, Prompt):
        lines = wrapped(step.text[:_LONGEST].strip(), width - 2) + _cut_note(step.text)
        if not look.whole and (more := len(lines) - _PROMPT_LINES) > 1:
            lines[_PROMPT_LINES:] = [[(f"… {counted(more, 'more line')}", "faint")]]
        title = "asked" if step.message_id is None else "from you"
        return [[("▎ ", "accent"), *line] for line in ([(title, "bold accent")], *lines)]
    if isinstance(step, Failure):
        glyph, role = ("■ ", "warn") if step.interrupted else ("✘ ", "bad")
        return wrapped(step.text[:2000] or "The turn failed.", width, role, [(glyph, role)])
    return [[(f"{' context compacted ':─^{width}}", "faint")]]


def _cut_note(text: str) -> list[Line]:
    if len(text) <= _LONGEST:
        return []
    return [[(f"… {len(text) - _LONGEST:,} more characters", "faint")]]


def _tool_call(deed: Deed, look: Look, width: int) -> list[Line]:
    glyph, verdict = _OUTCOMES[deed.outcome]
    tool = one_line(deed.tool.rpartition("__")[2] or deed.tool, 24)
    tool_role, margin_role = "", "faint"
    if deed.outcome == "failed":
        tool_role = margin_role = "bad"
    number = f"{deed.number or '':>{_NUMBER_CELLS}} "
    lead = [(number, "faint"), glyph, (f" {tool:5} ", tool_role)]
    facts = styled(*verdict)
    if deed.tests:
        facts = styled(deed.tests, "bad" if deed.outcome == "failed" else "muted")
    if deed.changed:
        facts = joined([facts, [(deed.changed, "violet")]])
    if deed.ended and deed.time and deed.ended - deed.time >= _SLOW_SECONDS:
        facts = joined([facts, [(duration(deed.ended - deed.time), "faint")]])
    target = deed.target.removeprefix(look.root)
    if look.whole:
        first, *others = wrapped(target, width - 22 - len(number) - len(tool), "muted")
        lines = [spread([*lead, *first], facts, width), *led(lead, [first, *others])[1:]]
    else:
        lines = [spread([*lead, (one_line(target, 400), "muted")], facts, width)]
    if look.whole or deed.failed:
        output = [text for text in inert(_STYLING.sub("", deed.output)).expandtabs(4).split("\n") if text.strip()]
        margin = " " * len(number) + "  │ "
        room = width - len(margin)
        if look.whole:
            shown = [line for text in output for line in wrapped(text, room, "muted")][-_OUTPUT_LINES:]
        else:
            shown = [clip([(text, "muted")], room) for text in output[-_FAILURE_LINES:]]
        lines += [[(margin, margin_role), *line] for line in shown]
    return lines
