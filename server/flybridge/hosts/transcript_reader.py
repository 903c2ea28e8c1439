"""What the hosts' readers share: turning one line into entries, whatever the line holds."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

from pydantic_core import from_json, to_json

from flybridge.hosts import transcript_files
from flybridge.hosts.registry import names
from flybridge.hosts.transcript_entries import Call, Entry, Prompt, Result
from flybridge.hosts.transcript_files import digest

Json = dict[str, Any]

MISCOUNTED = "miscounted"  # in a reader's memory
FROM_THE_PERSON = b" from the project's owner (human)"
_MESSAGE = re.compile(rb"\[Flybridge\] \w+ (\d{1,15})" + re.escape(FROM_THE_PERSON))
_OUR_LINES = re.compile(r"^(?:\[Flybridge\] |Mail came through Flybridge before ).*\n?", re.MULTILINE)
_WRAPPERS = ("hook_context", "system-reminder", "session_context", "loaded_context", "hook_prompt")
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_TARGETS = (
    *("command", "cmd", "file_path", "notebook_path", "pattern", "path", "dir_path", "url", "query", "description"),
    *("subject", "title", "task_name", "skill", "prompt", "message"),
)
_REMEMBERED = 200
_TARGET_CHARACTERS = 2000
_OUTPUT_CHARACTERS = 2000
_MOST_TOKENS = 10**12


class MiscountError(ValueError):
    """Where a number of tokens should be, there is something else."""


class Reader(ABC):
    """`memory` is all that it keeps from one line to the next, as JSON, so that another process can go on from it."""

    def __init__(self, memory: Json) -> None:
        self.memory = memory

    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """The file, from what hooks gave for it."""
        return given

    @classmethod
    def of(cls, file: Path, agent_id: str, memory: Json) -> Self:
        """For one agent's part of the file, where a host writes several agents into one."""
        return cls(memory)

    @classmethod
    def open(cls, path: Path) -> transcript_files.Transcript:
        return transcript_files.LinesFile(path)

    @classmethod
    def stamp(cls, path: Path) -> object:
        """Differs once there is more to read. Raises OSError for a transcript that is not there."""
        return transcript_files.stamp(path)

    def time_in(self, line: Json) -> float | None:
        return time_of(line)

    @abstractmethod
    def wants(self, line: bytes) -> bool:
        """A cheap look, which spares most of the parsing."""

    @abstractmethod
    def entries(self, line: Json, time: float | None) -> Iterator[Entry]: ...

    def may_hold_mail(self, line: Json) -> bool:
        return True

    def read(self, raw: bytes) -> list[Entry]:
        """A line that is not as expected gives what was understood of it."""
        found: list[Entry] = []
        if self.wants(raw):
            try:
                line = _parsed(raw)
                time = self.time_in(line)
                found.extend(self.entries(line, time))
                if FROM_THE_PERSON in raw and self.may_hold_mail(line):
                    ids = map(int, _MESSAGE.findall(raw))
                    found += [Prompt(time, "", number) for number in ids if self.is_new("mail", str(number))]
            except MiscountError:
                self.memory[MISCOUNTED] = True
            except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
                pass
        return found

    def recall(self, kind: str) -> Json:
        """A table that forgets its oldest keys."""
        table: Json = self.memory.setdefault(kind, {})
        while len(table) > _REMEMBERED:
            del table[next(iter(table))]
        return table

    def is_new(self, kind: str, key: str) -> bool:
        table = self.recall(kind)
        if key in table:
            return False
        table[key] = 0
        return True


def reader_for(host: str) -> type[Reader] | None:
    name = f"{__package__}.{host}.transcript"
    return import_module(name).READER if host in names() and find_spec(name) else None


def _parsed(raw: bytes) -> Any:
    try:
        return from_json(raw)
    except ValueError:  # JavaScript cuts a text in the middle of a character, and writes the half
        return from_json(_SURROGATE.sub(lambda found: found[1] or "\ufffd", raw.decode(errors="replace")))


def time_of(line: Json) -> float | None:
    try:
        return datetime.fromisoformat(line["timestamp"]).timestamp()
    except (KeyError, TypeError, ValueError):
        return None


def word(value: object) -> str:
    """An id or a name."""
    if not isinstance(value, str):
        raise TypeError(value)
    return value[:200]


def count(table: Json, key: str) -> int:
    number = table.get(key) or 0
    if type(number) not in (int, float) or not 0 <= number < _MOST_TOKENS:
        raise MiscountError(number)
    return int(number)


def text_of(content: object) -> str:
    """A string, or the texts in a list of blocks."""
    if isinstance(content, list):
        texts = (block.get("text") for block in content if isinstance(block, dict))
        return "\n".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def unwrapped(text: str) -> str:
    """Without what the host and Flybridge have put around the words."""
    for tag in _WRAPPERS if "</" in text else ():
        first, *rest = text.split(f"<{tag}")
        parts = (part.partition(f"</{tag}>") for part in rest)
        text = first + "".join(after if closed else f"<{tag}{inside}" for inside, closed, after in parts)
    return (_OUR_LINES.sub("", text) if "Flybridge" in text else text).strip()


def prompt(time: float | None, text: str) -> Iterator[Prompt]:
    if text := unwrapped(text):
        yield Prompt(time, text)


def call(
    time: float | None, id: object, tool: object, given: object, *, edits: bool = False, shell: bool = False
) -> Call:
    name, arguments = word(tool), given if isinstance(given, dict) else {}
    target = _gist(name, arguments) or _first_text(arguments, *_TARGETS)
    # A model words a command's description anew each time.
    same = digest(name.encode() + (target.encode() if shell else to_json(given)))
    return Call(time, word(id), name, unwrapped(target[:_TARGET_CHARACTERS]), same, edits, shell)


def _first_text(values: Json, *keys: str) -> str:
    return next((value for key in keys if isinstance(value := values.get(key), str) and value), "")


def _gist(tool: str, arguments: Json) -> str:
    """Of a question, a plan or a change to a to-do list."""
    if arguments.keys().isdisjoint(("questions", "plan", "todos", "taskId")):
        return ""  # as for nearly every call, and each pattern is slow to fail
    match arguments:
        case {"questions": list(questions)}:
            return " ".join(_first_text(one, "question", "title") for one in questions if isinstance(one, dict))
        case {"plan": str(plan)}:
            return plan.strip().partition("\n")[0].lstrip("# ")
        case {"plan": list(listed)} | {"todos": list(listed)}:
            items = [item for item in listed if isinstance(item, dict)]
            done = sum(item.get("status") == "completed" for item in items)
            running = (item for item in items if item.get("status") == "in_progress")
            now = ", ".join(_first_text(item, "step", "content", "description") for item in running)
            return f"{done} of {len(items)} done" + (f", now: {now}" if now else "")
        case {"taskId": str(number)} if tool in ("TaskUpdate", "TaskGet"):
            news = _first_text(arguments, "status").replace("_", " "), _first_text(arguments, "subject")
            return " ".join(filter(None, [f"to-do {number}", *news]))
    return ""


def answer_in(answers: object) -> str:
    """From a table with a text for each question, or with a list of them under `answers`."""
    given = answers.values() if isinstance(answers, dict) else ()
    each = (one.get("answers") if isinstance(one, dict) else [one] for one in given)
    return "; ".join(", ".join(map(str, one)) for one in each if isinstance(one, list))[:_TARGET_CHARACTERS]


def parsed(text: str) -> Json:
    """Empty unless the text is a JSON object."""
    try:
        value = from_json(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def refusal(time: float | None, id: object, output: str) -> Result:
    return result(time, id, False, output, ran=False)._replace(refused=True)


def result(time: float | None, id: object, failed: bool | None, output: str, *, ran: bool = True) -> Result:
    return Result(time, word(id), failed, output[-_OUTPUT_CHARACTERS:], digest(output.encode()), ran)
