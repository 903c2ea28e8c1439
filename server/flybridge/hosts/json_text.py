"""Changing a JSON file that someone else owns, so that its comments and layout stay as they are."""

import json
import re
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]|\\.)*"'
_COMMENT = re.compile(rf"({_STRING})|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | None  # None in a list
    value: Any
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    """Parse JSON that may have comments and trailing commas, as in Gemini CLI and VS Code. Raises ValueError."""
    return json.loads(_as_strict_json(text)) if text.strip() else {}


def rewrite(text: str, wanted: Any) -> str:
    """Return the text, changed only where it differs from the wanted value."""
    if not text.strip():
        text = "{}\n"
    while (present := parse(text)) != wanted:
        strict = _as_strict_json(text)
        text = _with_one_change(text, strict, _after_gap(strict, 0), present, wanted)
    return text


def _as_strict_json(text: str) -> str:
    """Return the text with spaces in place of comments and trailing commas, so that every position stays valid."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    return text


def _with_one_change(text: str, strict: str, start: int, present: Any, wanted: Any) -> str:
    """Return the text with one edit that brings the value at `start` from `present` closer to `wanted`."""
    end = _DECODER.raw_decode(strict, start)[1]
    if type(present) is not type(wanted) or not isinstance(wanted, dict | list) or not (present and wanted):
        return _replace(text, start, end, wanted)
    members = _members(strict, start)
    if isinstance(wanted, list):
        if surplus := [member for member in members if member.value not in wanted]:
            return _remove(text, strict, members, surplus[0])
        if missing := [value for value in wanted if value not in present]:
            return _insert(text, start, members, missing[-1])
        return _replace(text, start, end, wanted)  # the order differs
    if missing := [key for key in wanted if key not in present]:
        return _insert(text, start, members, wanted[missing[-1]], f"{json.dumps(missing[-1], ensure_ascii=False)}: ")
    if surplus := [member for member in members if member.key not in wanted]:
        return _remove(text, strict, members, surplus[0])
    changed = next(member for member in reversed(members) if member.value != wanted[member.key])
    return _with_one_change(text, strict, changed.value_start, changed.value, wanted[changed.key])


def _members(strict: str, start: int) -> list[_Member]:
    """Return the members of the object or list that begins at `start`."""
    members = []
    position = _after_gap(strict, start + 1)
    while strict[position] not in "]}":
        key, value_start = None, position
        if strict[start] == "{":
            key, key_end = _DECODER.raw_decode(strict, position)
            value_start = _after_gap(strict, key_end)
        value, end = _DECODER.raw_decode(strict, value_start)
        members.append(_Member(key, value, position, value_start, end))
        position = _after_gap(strict, end)
    return members


def _insert(text: str, start: int, members: list[_Member], value: Any, label: str = "") -> str:
    """Insert a member at the front of an object or list, where no comma has to be added to an existing line."""
    if "\n" in text[start : members[0].start]:
        margin = _indentation_at(text, members[0].start)
        member = f"\n{margin}{label}{_formatted(text, value, margin)},"
    else:
        member = f"{label}{json.dumps(value, ensure_ascii=False)},"
    return text[: start + 1] + member + text[start + 1 :]


def _remove(text: str, strict: str, members: list[_Member], member: _Member) -> str:
    """Remove a member and its comma. Comments around it stay."""
    if len(members) == 1:
        return text[: member.start] + text[member.end :].lstrip().removeprefix(",")
    start = len(text[: member.start].rstrip())
    if strict[start - 1] != text[start - 1]:
        start = member.start  # the line break ends a comment
    if member is not members[-1]:
        comma = strict.index(",", member.end)
        return text[:start] + text[member.end : comma] + text[comma + 1 :]
    comma = strict.index(",", members[-2].end)
    return text[:comma] + text[comma + 1 : start] + text[member.end :]


def _replace(text: str, start: int, end: int, value: Any) -> str:
    """Replace the value between two positions. Comments inside an otherwise empty object or list are kept."""
    formatted = _formatted(text, value, _indentation_at(text, start))
    inside = text[start + 1 : end - 1]
    if text[start] in "{[" and formatted[0] == text[start] and inside.strip():
        comments = [match[0] for match in _COMMENT.finditer(inside) if not match[1]]
        formatted = formatted[0] + "".join(f"\n{comment}\n" for comment in comments) + formatted[1:]
    return text[:start] + formatted + text[end:]


def _formatted(text: str, value: Any, margin: str) -> str:
    """Return the value as JSON, indented as the text is, and with the margin before each later line."""
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return json.dumps(value, indent=indent[1] if indent else 2, ensure_ascii=False).replace("\n", f"\n{margin}")


def _indentation_at(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _after_gap(strict: str, position: int) -> int:
    """Return the next position that holds no space, comma or colon."""
    gap = _GAP.match(strict, position)
    return gap.end() if gap else position
