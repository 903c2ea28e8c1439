"""The help page: every key, and what the glyphs mean."""

from itertools import zip_longest

from flybridge.model.agent import PHASES
from flybridge_tui.drawing.glyphs import AGENTS, EVENTS, TASKS
from flybridge_tui.drawing.line import Line, Span, fit, wrapped
from flybridge_tui.keys import SECTIONS, Keymap

_EVENTS = {"milestone": "milestone.logged", "decision": "decision.logged", "issue": "issue.logged"}
_LEGENDS: dict[str, dict[str, Span]] = {
    "Tasks": TASKS | {"critical path": ("◆", "warn"), "subtask": ("┄", "muted"), "deep chain": ("↳", "muted")},
    "Agents": {PHASES[phase][1]: glyph for phase, glyph in AGENTS.items()}
    | {"unread": ("✉", "warn"), "folded": ("▸", "accent"), "marked": ("✔", "bold accent")},
    "Events": {word: EVENTS[type] for word, type in _EVENTS.items()}
    | {"message": EVENTS["message.sent"], "sent back": EVENTS["task.rejected"], "warning": EVENTS["scope.exceeded"]}
    | {"prompt": EVENTS["agent.prompted"], "answer": EVENTS["agent.answered"], "compaction": EVENTS["agent.compacted"]},
}


def help_page(keymap: Keymap, width: int) -> list[Line]:
    lines: list[Line] = []
    for title in ("Steer", *(title for title in SECTIONS if title != "Steer")):
        lines.append([(title, "bold accent")])
        for key in SECTIONS[title]:
            lines += wrapped(key.help, width, lead=fit([(f"  {' '.join(keymap.keys[key.name])}", "bold")], 20))
        lines.append([])
    columns = [
        [[(title, "bold accent")], *([("  ", ""), glyph, (f" {word}", "")] for word, glyph in legend.items())]
        for title, legend in _LEGENDS.items()
    ]
    return lines + [[span for cell in row for span in fit(cell or [], 24)] for row in zip_longest(*columns)]
