"""Showing what an edit that waits for permission would do to the file as it is now."""

import difflib
from functools import lru_cache
from pathlib import Path

from flybridge.model.waits import ContentPart, ReplacementPart, Request, RequestPart, TextPart
from flybridge.model.wording import counted

_MOST_BYTES = 200_000
_EFFECT_LABEL = "it"  # as in "it  makes a new file"
_LEADING_KINDS = ("file", "command", "plan")  # these parts stay above the diff


def previewed(request: Request) -> Request:
    """Return a copy to show, with a diff in place of the edit's texts. If none can be made, return the request."""
    edits = [part for part in request.parts if isinstance(part, ContentPart | ReplacementPart) and part.file]
    if len(edits) != 1:
        return request
    others = [part for part in request.parts if part is not edits[0]]
    if any(map(_looks_like_a_preview, others)):
        return request
    try:
        old, new, effect = _outcome(edits[0], Path(request.cwd, edits[0].file))
    except (OSError, ValueError):
        return request
    diff = _diff(old, new)
    if not diff:
        return request
    parts = (
        *(part for part in others if part.kind in _LEADING_KINDS),
        TextPart(kind="value", name=_EFFECT_LABEL, text=effect),
        TextPart(kind="diff", text=diff),
        *(part for part in others if part.kind not in _LEADING_KINDS),
    )
    return request.model_copy(update={"parts": parts})


def _looks_like_a_preview(part: RequestPart) -> bool:
    """True if the person could mistake this argument, which the agent wrote, for a part of our preview."""
    return isinstance(part, TextPart) and (part.kind == "diff" or part.name == _EFFECT_LABEL)


def _outcome(edit: ContentPart | ReplacementPart, file: Path) -> tuple[str, str, str]:
    """Return the file's text before and after the edit, and the effect in words. Raises ValueError if it is unclear."""
    if isinstance(edit, ContentPart):
        if file.exists():
            return _text_of(file), edit.text, "replaces the file"
        return "", edit.text, "makes a new file"
    old = _text_of(file)
    places = old.count(edit.old)
    if not edit.old or places == 0 or (places > 1 and not edit.everywhere):
        raise ValueError("The text to replace is missing or ambiguous.")
    return old, old.replace(edit.old, edit.new), f"changes {counted(places, 'place')}"


def _text_of(file: Path) -> str:
    if not file.is_file() or file.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{file} is not a small regular file.")
    return file.read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _diff(old: str, new: str) -> str:
    """Return a unified diff without its two lines of file names."""
    lines = list(difflib.unified_diff(_lines_of(old), _lines_of(new), lineterm=""))
    return "\n".join(lines[2:])


def _lines_of(text: str) -> list[str]:
    if not text:
        return []
    return text.removesuffix("\n").split("\n")
