"""The one step at the boundary that turns what models really send into a tool's typed arguments."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, ValidationError, WithJsonSchema

from flybridge.model.errors import InvalidError
from flybridge.model.nesting import NESTING, too_deep
from flybridge.model.record import Document, Value
from flybridge.model.task import FILE_TYPE_SPELLINGS
from flybridge.model.wording import explain, nearest, one_line
from flybridge.store.disk import parse_json
from flybridge.tools.placeholders import HasTaskZero, is_empty_item, is_placeholder
from flybridge.tools.schema import Schema, schema_of

_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")
_KINDS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}


def parse_arguments(text: bytes | str) -> Document:
    """For a call that comes without MCP."""
    given = parse_json(text, "The argument")
    if not isinstance(given, dict):
        raise InvalidError("""The arguments are one JSON object, such as '{"task_id": 7}'.""")
    return given


def _as_text(value: str | float) -> str:
    return value if isinstance(value, str) else str(value).removesuffix(".0")


# Replies give integers and some hosts check a call against the schema, so it says integer. "#7" and old ids work too.
TaskId = Annotated[str, BeforeValidator(_as_text), WithJsonSchema({"type": "integer"})]


class Arguments(Value):
    agent: str | None = None

    @classmethod
    def from_older_spellings(cls, given: Document) -> Document:
        return given

    @classmethod
    def parse(cls, given: Document, has_task_zero: HasTaskZero = lambda: False) -> Self:
        if too_deep(given):
            raise InvalidError(f"The arguments are nested more than {NESTING} levels deep. Send them flatter.")
        try:
            return cls.model_validate(
                _conform(cls.from_older_spellings(dict(given)), schema_of(cls), "", has_task_zero)
            )
        except ValidationError as error:
            raise InvalidError(f"{explain(error)}. Correct that and call again.") from error


class OneTask(Arguments):
    task_id: TaskId


@lru_cache(maxsize=512)
def squash(word: str) -> str:
    """The same for `task_id` and `taskId`, and for `in_progress` and `In Progress`."""
    return "".join(character for character in word[:80].lower() if character not in "_- ")


def pop_spelled(given: Document, name: str) -> Any:
    return next((given.pop(key) for key in list(given) if squash(key) == squash(name)), None)


def _conform(value: Any, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Any:
    """Bring a value into its schema's shape. Its content is left for validation to judge."""
    kind = schema["type"]
    if kind in ("array", "object") and isinstance(value, str):
        value = _unpack(value, schema, path)
    if isinstance(value, str):
        _insist_on_text(value, path)
    match kind, value:
        case "boolean", bool() | int() | str():
            return value
        case _, bool():
            pass  # Python would take it for a number
        case "integer" | "number", int() | float() | str():
            return value
        case "string", str():
            return _choice(value, schema["enum"]) if "enum" in schema else value
        case "string", int() | float():
            return _as_text(value)
        case "array", list():
            names_zero = any(isinstance(item, dict) and item.get("name") in (0, "0") for item in value)
            known = (lambda: True) if names_zero else has_task_zero  # drafts refer to each other by name
            return [_conform(item, schema["items"], f"{path}[{index}]", known) for index, item in enumerate(value)]
        case "object", dict() if "properties" in schema:
            return _conform_fields(value, schema, path, has_task_zero)
        case "object", dict():
            _insist_on_text(json.dumps(value, ensure_ascii=False), path)
            return value
    raise InvalidError(f"{path}: takes {_KINDS[kind]}, not {one_line(json.dumps(value), 40)}.")


def _insist_on_text(text: str, path: str) -> None:
    if _HALF_A_CHARACTER.search(text):
        raise InvalidError(f"{path}: holds half of a surrogate pair. Send whole Unicode characters.")


def _choice(word: str, choices: list[str]) -> str:
    spelled = squash(FILE_TYPE_SPELLINGS.get(word.upper(), word))
    return next((choice for choice in choices if squash(choice) == spelled), word)


def _unpack(text: str, schema: Schema, path: str) -> Any:
    """An array or an object that was sent as a JSON string. Other text stands for a list of one."""
    if schema["type"] == "array" and schema["items"]["type"] != "object":
        with suppress(InvalidError):
            if isinstance(items := parse_json(text, path), list):
                return items
        if not text.lstrip().startswith(('["', "['")):
            return [text] if text.strip() else []
    return parse_json(text, path)


def _conform_fields(given: Document, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Document:
    fields, prefix = schema["properties"], f"{path}." if path else ""
    conformed = {}
    for key, value in given.items():
        name = key if key in fields else next((name for name in fields if squash(name) == squash(key)), None)
        if name is None:
            hint = nearest(key, fields, 0.4) or f" The arguments are {', '.join(fields)}."
            raise InvalidError(f"{prefix}{one_line(key, 60)}: is not an argument.{hint}")
        if name in conformed:
            raise InvalidError(f"{prefix}{name}: is given twice, in two spellings. Give it once.")
        if value is not None and name not in schema.get("required", ()):
            value = _meant(name, value, fields[name], prefix + name, has_task_zero)
        if value is not None:
            conformed[name] = _conform(value, fields[name], prefix + name, has_task_zero)
    return conformed


def _meant(name: str, value: Any, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Any:
    """An optional value without its placeholders. None if it is nothing else, for an empty list would clear a field."""
    if is_placeholder(name, value, schema, has_task_zero):
        return None
    if schema["type"] == "array" and isinstance(value, str):
        value = _unpack(value, schema, path)
    if schema["type"] == "array" and isinstance(value, list) and value:
        return [item for item in value if not is_empty_item(name, item, has_task_zero)] or None
    return value
