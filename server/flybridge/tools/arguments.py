"""Turns the loosely formed arguments that models send into a tool's typed arguments."""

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
    """Parse the JSON arguments of a call that does not come through MCP, such as `flybridge call`."""
    given = parse_json(text, "The argument")
    if not isinstance(given, dict):
        raise InvalidError("""The arguments are one JSON object, such as '{"task_id": 7}'.""")
    return given


def _as_text(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return str(value).removesuffix(".0")


# The schema says integer, because replies give integers and some hosts validate calls against it.
# Strings such as "#7" and ids from an import are accepted too.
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
def normalized_name(word: str) -> str:
    """Normalize a name, so that `task_id` equals `taskId`, and `in_progress` equals `In Progress`."""
    return "".join(character for character in word[:80].lower() if character not in "_- ")


def pop_any_spelling(given: Document, name: str) -> Any:
    """Remove and return the argument with this name in any spelling, or return None if it is missing."""
    return next((given.pop(key) for key in list(given) if normalized_name(key) == normalized_name(name)), None)


def _conform(value: Any, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Any:
    """Convert a value to the shape that its schema asks for. Its content is validated later, by pydantic."""
    kind = schema["type"]
    if kind in ("array", "object") and isinstance(value, str):
        value = _unpack(value, schema, path)
    if isinstance(value, str):
        _require_valid_unicode(value, path)
    match kind, value:
        case "boolean", bool() | int() | str():
            return value
        case _, bool():
            pass  # refuse it here, since the next cases would match a bool as an int
        case "integer" | "number", int() | float() | str():
            return value
        case "string", str():
            if "enum" in schema:
                return _choice(value, schema["enum"])
            return value
        case "string", int() | float():
            return _as_text(value)
        case "array", list():
            # Drafts refer to each other by name, so with a draft named "0" a 0 is a reference and not a placeholder.
            if any(isinstance(item, dict) and item.get("name") in (0, "0") for item in value):
                has_task_zero = _always
            return [
                _conform(item, schema["items"], f"{path}[{index}]", has_task_zero) for index, item in enumerate(value)
            ]
        case "object", dict() if "properties" in schema:
            return _conform_fields(value, schema, path, has_task_zero)
        case "object", dict():
            _require_valid_unicode(json.dumps(value, ensure_ascii=False), path)
            return value
    raise InvalidError(f"{path}: takes {_KINDS[kind]}, not {one_line(json.dumps(value), 40)}.")


def _always() -> bool:
    return True


def _require_valid_unicode(text: str, path: str) -> None:
    if _HALF_A_CHARACTER.search(text):
        raise InvalidError(f"{path}: holds half of a surrogate pair. Send whole Unicode characters.")


def _choice(word: str, choices: list[str]) -> str:
    spelled = normalized_name(FILE_TYPE_SPELLINGS.get(word.upper(), word))
    return next((choice for choice in choices if normalized_name(choice) == spelled), word)


def _unpack(text: str, schema: Schema, path: str) -> Any:
    """Parse an array or an object that was sent as a JSON string. For a list of scalars, plain text is one item."""
    if schema["type"] == "array" and schema["items"]["type"] != "object":
        with suppress(InvalidError):
            if isinstance(items := parse_json(text, path), list):
                return items
        if not text.strip():
            return []
        if not text.lstrip().startswith(('["', "['")):
            return [text]
    return parse_json(text, path)


def _conform_fields(given: Document, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Document:
    fields = schema["properties"]
    prefix = f"{path}." if path else ""
    conformed = {}
    for key, value in given.items():
        name = _field_name(key, fields)
        if name is None:
            hint = nearest(key, fields, 0.4) or f" The arguments are {', '.join(fields)}."
            raise InvalidError(f"{prefix}{one_line(key, 60)}: is not an argument.{hint}")
        if name in conformed:
            raise InvalidError(f"{prefix}{name}: is given twice, in two spellings. Give it once.")
        if value is not None and name not in schema.get("required", ()):
            value = _without_placeholders(name, value, fields[name], prefix + name, has_task_zero)
        if value is not None:
            conformed[name] = _conform(value, fields[name], prefix + name, has_task_zero)
    return conformed


def _field_name(key: str, fields: Schema) -> str | None:
    """Return the field that the key names, in any spelling, or None."""
    if key in fields:
        return key
    return next((name for name in fields if normalized_name(name) == normalized_name(key)), None)


def _without_placeholders(name: str, value: Any, schema: Schema, path: str, has_task_zero: HasTaskZero) -> Any:
    """Return an optional argument's value without its placeholders, or None if it holds nothing else.

    A list of only placeholders gives None and not an empty list, because an empty list would clear the field.
    """
    if is_placeholder(name, value, schema, has_task_zero):
        return None
    if schema["type"] == "array" and isinstance(value, str):
        value = _unpack(value, schema, path)
    if schema["type"] == "array" and isinstance(value, list) and value:
        return [item for item in value if not is_empty_item(name, item, has_task_zero)] or None
    return value
