"""Turning the values in a transcript's line into entries, in the ways that all hosts' readers share."""

from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json, to_json

from flybridge.hosts.transcript_entries import Call, Prompt, Result, Title
from flybridge.hosts.transcript_files import digest
from flybridge.hosts.typed_words import typed_in, without_context

Json = dict[str, Any]

_TARGETS = (
    *("command", "cmd", "file_path", "notebook_path", "pattern", "path", "dir_path", "url", "query", "description"),
    *("subject", "title", "task_name", "skill", "prompt", "message"),
)
_TARGET_CHARACTERS = 2000
_MOST_TOKENS = 10**12


class MiscountError(ValueError):
    """Where a number of tokens should be, there is something else."""


def word(value: object) -> str:
    """Return an id or a name, cut to a sane length. Raises TypeError if the value is no string."""
    if not isinstance(value, str):
        raise TypeError(value)
    return value[:200]


def count(table: Json, key: str) -> int:
    """Return the number under a key, or 0 if there is none. Raises MiscountError for any other value."""
    number = table.get(key) or 0
    if type(number) not in (int, float) or not 0 <= number < _MOST_TOKENS:
        raise MiscountError(number)
    return int(number)


def require_counts(table: object, *keys: str) -> None:
    """Raise MiscountError unless the table has one of these counts, as it would not once the host renames them."""
    if not isinstance(table, dict) or table.keys().isdisjoint(keys):
        raise MiscountError(table)


def text_of(content: object) -> str:
    """Return a string as it is, or the texts in a list of blocks. Anything else has no text."""
    if isinstance(content, str):
        return content
    if not isinstance(content, list):
        return ""
    texts = (block.get("text") for block in content if isinstance(block, dict))
    return "\n".join(text for text in texts if isinstance(text, str))


def json_object(text: str) -> Json:
    """Return the JSON object that a text holds, or an empty one."""
    try:
        value = from_json(text)
    except ValueError:
        return {}
    if not isinstance(value, dict):
        return {}
    return value


def prompt(time: float | None, text: str) -> Iterator[Prompt]:
    """Yield the prompt, unless nothing of it is left without the host's wrapping."""
    if typed := typed_in(text):
        yield Prompt(time, typed)


def title(time: float | None, text: object, *, by_person: bool = False) -> Iterator[Title]:
    """Yield the title, unless it is empty."""
    if isinstance(text, str) and text.strip():
        yield Title(time, text.strip(), by_person)


def call(
    time: float | None, id: object, tool: object, given: object, *, edits: bool = False, shell: bool = False
) -> Call:
    """Return the call of a tool with the arguments `given`, of which it keeps the most telling one and a digest."""
    name, arguments = word(tool), {}
    if isinstance(given, dict):
        arguments = given
    target = _gist(name, arguments) or _first_text(arguments, *_TARGETS)
    if shell:  # a model words a command's description anew each time, so only the command is compared
        folder = _first_text(arguments, "workdir", "dir_path")
        return Call(time, word(id), name, target, digest(name.encode() + target.encode()), edits, shell, folder)
    target = without_context(target[:_TARGET_CHARACTERS])
    return Call(time, word(id), name, target, digest(name.encode() + to_json(given)), edits, shell)


def refusal(time: float | None, id: object, output: str) -> Result:
    """Return the result of a call that the person, a rule or a hook refused."""
    return Result(time, word(id), False, output, ran=False, refused=True)


def answer_in(answers: object) -> str:
    """Return the person's answers as one text, from a table with a text or a list of `answers` for each question."""
    if not isinstance(answers, dict):
        return ""
    texts = []
    for answer in answers.values():
        if not isinstance(answer, dict):
            texts.append(str(answer))
        elif isinstance(chosen := answer.get("answers"), list):
            texts.append(", ".join(map(str, chosen)))
    return "; ".join(texts)[:_TARGET_CHARACTERS]


def _first_text(values: Json, *keys: str) -> str:
    for key in keys:
        value = values.get(key)
        if isinstance(value, str) and value:
            return value
    return ""


def _gist(tool: str, arguments: Json) -> str:
    """Return a line that sums up a question, a plan or a change to a to-do list. Other calls have none."""
    if arguments.keys().isdisjoint(("questions", "plan", "todos", "taskId")):
        return ""  # as for nearly every call, and each pattern is slow to fail
    match arguments:
        case {"questions": list(questions)}:
            return " ".join(_first_text(one, "question", "title") for one in questions if isinstance(one, dict))
        case {"plan": str(plan)}:
            return plan.strip().partition("\n")[0].lstrip("# ")
        case {"plan": list(listed)} | {"todos": list(listed)}:
            return _progress([item for item in listed if isinstance(item, dict)])
        case {"taskId": str(number)} if tool in ("TaskUpdate", "TaskGet"):
            news = _first_text(arguments, "status").replace("_", " "), _first_text(arguments, "subject")
            return " ".join(filter(None, [f"to-do {number}", *news]))
    return ""


def _progress(items: list[Json]) -> str:
    """Return how far a to-do list is, as in `2 of 5 done, now: Write the tests`."""
    done = sum(item.get("status") == "completed" for item in items)
    running = (item for item in items if item.get("status") == "in_progress")
    if now := ", ".join(_first_text(item, "step", "content", "description") for item in running):
        return f"{done} of {len(items)} done, now: {now}"
    return f"{done} of {len(items)} done"
