"""The state of a work's tests and its flags, wherever a panel or a page shows them."""

from collections.abc import Sequence
from typing import get_args

from flybridge.model.evidence_words import FLAG_LABELS, tone_of_tests, words_for
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import AlarmKind, Evidence, Flag
from flybridge_tui.dashboard.drawing.glyphs import COMPLETED
from flybridge_tui.dashboard.drawing.line import Line


def role_of(flags: Sequence[Flag]) -> str:
    """Return the colour for the worst of these flags."""
    if any(flag.kind in get_args(AlarmKind) for flag in flags):
        return "bad"
    return "warn"


def state(evidence: Evidence) -> Line:
    """Return the state of the tests after its glyph, such as "✔ tests passed"."""
    glyph, role = COMPLETED[tone_of_tests(evidence.tests)]
    return [(f"{glyph} {words_for(evidence).state}", role)]


def counted_flags(evidence: Evidence, *, is_brief: bool = False) -> Line:
    """Return "⚑ 2 weakened tests", or just "⚑ 2" with `is_brief` or for several kinds. Empty if there are no flags."""
    if not (kinds := words_for(evidence).flags):
        return []
    words = kinds[0]
    if is_brief or len(kinds) > 1:
        words = str(len(evidence.flags))
    return [(f"⚑ {words}", role_of(evidence.flags))]


def flag_note(flag: Flag) -> Line:
    """Return a flag without its place, for the row below its line."""
    role = role_of([flag])
    return [(f"⚑ {FLAG_LABELS[flag.kind]}: ", f"bold {role}"), (one_line(flag.text, 400), role)]
