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
    """Comments and trailing commas are allowed, as they are in Gemini CLI and VS Code. Raises ValueError."""
    return json.loads(_plain(text)) if text.strip() else {}


def rewrite(text: str, wanted: Any) -> str:
    """The text, changed only where it differs from the wanted value."""
    text = text if text.strip() else "{}\n"
    while (present := parse(text)) != wanted:
        plain = _plain(text)
        text = _one_change(text, plain, _after_gap(plain, 0), present, wanted)
    return text


def _plain(text: str) -> str:
    """Strict JSON in which everything is where it was."""
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or re.sub(r"[^\r\n]", " ", match[0]), text)
    return text


def _one_change(text: str, plain: str, start: int, present: Any, wanted: Any) -> str:
    end = _DECODER.raw_decode(plain, start)[1]
    if type(present) is not type(wanted) or not isinstance(wanted, dict | list) or not (present and wanted):
        return _replace(text, start, end, wanted)
    members = _members(plain, start)
    if isinstance(wanted, list):
        if surplus := [member for member in members if member.value not in wanted]:
            return _remove(text, plain, members, surplus[0])
        if missing := [value for value in wanted if value not in present]:
            return _insert(text, start, members, missing[-1])
        return _replace(text, start, end, wanted)  # the order differs
    if missing := [key for key in wanted if key not in present]:
        return _insert(text, start, members, wanted[missing[-1]], f"{json.dumps(missing[-1], ensure_ascii=False)}: ")
    if surplus := [member for member in members if member.key not in wanted]:
        return _remove(text, plain, members, surplus[0])
    changed = next(member for member in reversed(members) if member.value != wanted[member.key])
    return _one_change(text, plain, changed.value_start, changed.value, wanted[changed.key])


def _members(plain: str, start: int) -> list[_Member]:
    members = []
    position = _after_gap(plain, start + 1)
    while plain[position] not in "]}":
        key, value_start = None, position
        if plain[start] == "{":
            key, key_end = _DECODER.raw_decode(plain, position)
            value_start = _after_gap(plain, key_end)
        value, end = _DECODER.raw_decode(plain, value_start)
        members.append(_Member(key, value, position, value_start, end))
        position = _after_gap(plain, end)
    return members


def _insert(text: str, start: int, members: list[_Member], value: Any, label: str = "") -> str:
    """At the front, where no comma has to be added to a line of the owner's."""
    if "\n" in text[start : members[0].start]:
        margin = _margin(text, members[0].start)
        member = f"\n{margin}{label}{_laid_out(text, value, margin)},"
    else:
        member = f"{label}{json.dumps(value, ensure_ascii=False)},"
    return text[: start + 1] + member + text[start + 1 :]


def _remove(text: str, plain: str, members: list[_Member], member: _Member) -> str:
    if len(members) == 1:
        return text[: member.start] + text[member.end :].lstrip().removeprefix(",")
    start = len(text[: member.start].rstrip())
    if plain[start - 1] != text[start - 1]:
        start = member.start  # the line break ends a comment
    if member is not members[-1]:
        comma = plain.index(",", member.end)
        return text[:start] + text[member.end : comma] + text[comma + 1 :]
    comma = plain.index(",", members[-2].end)
    return text[:comma] + text[comma + 1 : start] + text[member.end :]


def _replace(text: str, start: int, end: int, value: Any) -> str:
    """Comments inside an otherwise empty object or list are kept."""
    laid_out = _laid_out(text, value, _margin(text, start))
    inside = text[start + 1 : end - 1]
    if text[start] in "{[" and laid_out[0] == text[start] and inside.strip():
        comments = [match[0] for match in _COMMENT.finditer(inside) if not match[1]]
        laid_out = laid_out[0] + "".join(f"\n{comment}\n" for comment in comments) + laid_out[1:]
    return text[:start] + laid_out + text[end:]


def _laid_out(text: str, value: Any, margin: str) -> str:
    indent = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return json.dumps(value, indent=indent[1] if indent else 2, ensure_ascii=False).replace("\n", f"\n{margin}")


def _margin(text: str, position: int) -> str:
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _after_gap(plain: str, position: int) -> int:
    gap = _GAP.match(plain, position)
    return gap.end() if gap else position
