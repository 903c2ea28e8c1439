"""Parses tool requests out of a model's plain text output, in the format of VCP's `TOOL_REQUEST` blocks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flybridge.model.wording import one_line
from flybridge.tools.arguments import normalized_name

# The pattern is lenient because models miscount the brackets, and a request mistaken for prose would fail silently.
_MARK = re.compile(r"<<<? ?\[? ?(?P<end>END[_ ])?TOOL[_ ]REQUEST ?\]? ?>>+", re.IGNORECASE)
_THINKING = r"^[ \t]*<(?P<tag>think(?:ing)?)>.*?(?:</(?P=tag)>|\Z)"
_IN_PROSE = re.compile(rf"{_THINKING}|{_MARK.pattern}", re.IGNORECASE | re.MULTILINE | re.DOTALL)
_BETWEEN_PAIRS = re.compile(r"(?:[\s,，]|```\w*)*")
_NAME = re.compile(r"""["']?([\w-]+)["']?\s*[:：]\s*「始(ESCAPE)?」""")
_VALUE_MARK = re.compile("「(始|末)」")
_ESCAPE_END = "「末ESCAPE」"
_ESCAPE_ADVICE = f"A value that holds these marks goes between 「始ESCAPE」 and {_ESCAPE_END}."
# These arguments are split at commas, since text would otherwise become a list of one item.
# A comma inside braces belongs to a path pattern.
_WORD_LISTS = ("areas", "checks", "groups")
_WORD = re.compile(r"(?:\{[^{}]*\}|[^,\n])+")
_ID_LISTS = ("ack", "dependencies", "addblockedby", "addblocks", "removeblockedby")
_IDS = re.compile(r"#?\d+(?:[\s,]+#?\d+)*")


class Request(NamedTuple):
    line: int
    tool: str
    arguments: dict[str, str | list[str]]


class Malformed(NamedTuple):
    line: int
    cause: str


def requests_in(text: str) -> Iterator[Request | Malformed]:
    at, line, counted = 0, 1, 0
    while mark := _IN_PROSE.search(text, at):
        at = mark.end()
        is_mention = text[mark.start() - 1 : mark.start()] == text[at : at + 1] == "`"
        if mark["tag"] or is_mention:
            continue
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        if mark["end"]:
            yield Malformed(line, "It has an end mark and no TOOL_REQUEST mark before it.")
        else:
            block = _Block(text, at)
            yield block.read(line)
            at = block.at


def defused(reply: str) -> str:
    """Escape the request marks in a reply, so that it runs no tool if it is fed back in. JSON keeps the same value."""
    return re.sub(rf"(?<!<)<*{_MARK.pattern}", lambda mark: mark[0].replace("<", "\\u003c"), reply, flags=re.IGNORECASE)


class _Block:
    """One request block. It is read to its end even after a fault, so that a request quoted in a value never runs."""

    def __init__(self, text: str, at: int) -> None:
        self._text = text
        self.at = at
        self._faults: list[str] = []

    def read(self, line: int) -> Request | Malformed:
        tool, arguments, seen = "", {}, set()
        for name, value in self._pairs():
            if normalized_name(name) in seen:
                self._faults.append(f"{one_line(name, 60)} is given twice. Give it once, and a list as JSON.")
            seen.add(normalized_name(name))
            if normalized_name(name) == "toolname":
                tool = value
            else:
                arguments[name] = _listed(normalized_name(name), value)
        if not tool:
            self._faults.append("It names no tool. Add tool_name:「始」the tool「末」.")
        if self._faults:
            return Malformed(line, self._faults[0])
        return Request(line, tool, arguments)

    def _pairs(self) -> Iterator[tuple[str, str]]:
        text = self._text
        while self.at < len(text):
            if gap := _BETWEEN_PAIRS.match(text, self.at):
                self.at = gap.end()
            if mark := _MARK.match(text, self.at):
                if not mark["end"]:
                    break
                self.at = mark.end()
                return
            if pair := _NAME.match(text, self.at):
                self.at, name = pair.end(), one_line(pair[1], 60)
                value = self._escaped_value(name) if pair[2] else self._value(name)
                yield pair[1], value.strip()
            elif self.at < len(text):
                self._skip_stray_text()
        self._faults.append("It has no END_TOOL_REQUEST mark, so it may have been cut short.")

    def _skip_stray_text(self) -> None:
        if not self._faults:
            stray = one_line(self._text[self.at : self.at + 200].partition("\n")[0], 40)
            self._faults.append(f"'{stray}' is not of the form name:「始」value「末」. {_ESCAPE_ADVICE}")
        word = re.compile(r"[\w-]+|.", re.DOTALL).match(self._text, self.at)
        self.at = word.end() if word else len(self._text)

    def _escaped_value(self, name: str) -> str:
        start, end = self.at, self._text.find(_ESCAPE_END, self.at)
        if end < 0:
            self._faults.append(f"The value of {name} has no {_ESCAPE_END}, so nothing after it was read.")
            self.at = len(self._text)
            return ""
        self.at = end + len(_ESCAPE_END)
        return self._text[start:end]

    def _value(self, name: str) -> str:
        """Read a value up to its matching 「末」. Pairs of marks inside the value are part of its text.

        Stopping at the first 「末」 would hide the fault when a model forgets one.
        """
        start, depth = self.at, 1
        for mark in _VALUE_MARK.finditer(self._text, start):
            depth += 1 if mark[1] == "始" else -1
            if not depth:
                self.at, value = mark.end(), self._text[start : mark.start()]
                if "「始」" in value and _MARK.search(value):
                    self._faults.append(f"The value of {name} holds another request. {_ESCAPE_ADVICE}")
                return value
        self._faults.append(f"The value of {name} has no 「末」. {_ESCAPE_ADVICE}")
        end = next((mark for mark in _MARK.finditer(self._text, start) if mark["end"]), None)
        self.at = end.start() if end else len(self._text)
        return ""


def _listed(name: str, value: str) -> str | list[str]:
    if name in _ID_LISTS and _IDS.fullmatch(value):
        return re.findall(r"\d+", value)
    if name in _WORD_LISTS and not (value.startswith("[") and value.endswith("]")) and '"' not in value:
        return [word.strip() for word in _WORD.findall(value)]
    return value
