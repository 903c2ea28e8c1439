"""The help page: every key, and what the glyphs mean."""

from collections.abc import Sequence
from itertools import zip_longest

from flybridge.model.agent import PHASES
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, COMPLETED, EVENTS, TASKS
from flybridge_tui.dashboard.drawing.line import Line, Span, fit, wrapped
from flybridge_tui.dashboard.keys import IN_DIFF, IN_OVERVIEW, KEYS, SECTIONS, Keymap

_FIRST_IN_DIFF = ("fold", "comment", "message", "drop", "restore", "commit", "whole_tree")
_EVENTS = {"milestone": "milestone.logged", "decision": "decision.logged", "issue": "issue.logged"}
_LEGENDS: dict[str, dict[str, Span]] = {
    "Tasks": {word: glyph for word, glyph in TASKS.items() if word != "completed"}
    | {"done, tested": COMPLETED["good"], "done": COMPLETED["quiet"], "needs a look": COMPLETED["warning"]}
    | {"critical path": ("◆", "warn"), "subtask": ("┄", "muted"), "deep chain": ("↳", "muted")},
    "Agents": {PHASES[phase][1]: glyph for phase, glyph in AGENTS.items()}
    | {"unread": ("✉", "warn"), "folded": ("▸", "accent"), "marked": ("✔", "bold accent")},
    "Events": {word: EVENTS[type] for word, type in _EVENTS.items()}
    | {"message": EVENTS["message.sent"], "sent back": EVENTS["task.rejected"], "warning": EVENTS["scope.exceeded"]}
    | {"prompt": EVENTS["agent.prompted"], "answer": EVENTS["agent.answered"], "compaction": EVENTS["agent.compacted"]},
}


def help_page(keymap: Keymap, panel: str, hinted: Sequence[str], width: int) -> list[Line]:
    """Return the page of keys. Those of the panel in hand come first, and `hinted` are the ones in its footer."""
    own = {name: KEYS[name].help for name in hinted}
    if panel == "Diff":
        in_section = {key.name: key.help for key in SECTIONS[panel]}
        own = dict.fromkeys(_FIRST_IN_DIFF, "") | IN_DIFF | in_section
    lines: list[Line] = [[(f"In {panel}", "bold accent")]]
    for name, words in own.items():
        lines += _key(keymap.keys[name], words, width)
    lines.append([])
    for title in ("Steer", *(title for title in SECTIONS if title not in ("Steer", panel))):
        lines.append([(title, "bold accent")])
        for key in SECTIONS[title]:
            lines += _key(keymap.keys[key.name], key.help, width)
        lines.append([])
    return lines + _legends(*_LEGENDS)


def overview_help_page(keymap: Keymap, width: int) -> list[Line]:
    keys = [
        (["1-9"], "Open that item of the queue"),
        *((keymap.keys[name], words) for name, words in IN_OVERVIEW.items()),
        (["d"], "Take a project whose board is gone off the list"),
    ]
    return [
        [("All projects", "bold accent")],
        *(line for key in keys for line in _key(*key, width)),
        [],
        *_legends("Agents"),
    ]


def _key(keys: list[str], words: str, width: int) -> list[Line]:
    return wrapped(words, width, lead=fit([(f"  {' '.join(keys)}", "bold")], 20))


def _legends(*titles: str) -> list[Line]:
    columns = [
        [[(title, "bold accent")], *([("  ", ""), glyph, (f" {word}", "")] for word, glyph in _LEGENDS[title].items())]
        for title in titles
    ]
    return [[span for cell in row for span in fit(cell or [], 24)] for row in zip_longest(*columns)]
