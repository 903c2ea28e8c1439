"""A form as one document for a text editor: the subject, the description, and a section for each other text."""

import re
from typing import Any

from flybridge.board.tasks.form import LABELS, Form

_SECTIONS = {LABELS[name]: name for name in ("verification_criteria", "implementation_guide", "notes")}
# Not a heading, since descriptions have headings of their own.
_MARK = re.compile(rf"^<!-- flybridge: ({'|'.join(_SECTIONS)}) -->[ \t]*$", re.MULTILINE)


def as_text(form: Form) -> str:
    parts = [" ".join(form.subject.splitlines()), form.description]
    for label, name in _SECTIONS.items():
        if (text := getattr(form, name)) or label == "criteria":
            parts.append(f"<!-- flybridge: {label} -->\n{text}")
    return "\n\n".join(part.rstrip() for part in parts) + "\n"


def with_text(form: Form, text: str) -> Form:
    """Return the form with the changes that were made to its document. An unedited field stays exactly as it was."""
    before = _read(as_text(form))
    return form._replace(**_read(text).changes_from(before))


def _read(text: str) -> Form:
    top, *rest = _MARK.split(text.replace("\r\n", "\n").replace("\r", "\n"))
    subject, _, description = top.lstrip().partition("\n")
    texts: dict[str, Any] = {"subject": subject.strip(), "description": trimmed(description)}
    for label, section in zip(rest[::2], rest[1::2], strict=True):
        name = _SECTIONS[label]
        texts[name] = trimmed(texts.get(name, "") + section)
    return Form(**texts)


def trimmed(text: str) -> str:
    """Remove leading empty lines and trailing space. The first line keeps its indent, which marks Markdown code."""
    return text.rstrip().lstrip("\n")
