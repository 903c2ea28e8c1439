"""Turning a host's prompt into the typed parts of `model.waits`, and the person's verdict into words for the agent.

The person allows what the parts show, so no argument may be dropped: one that is not understood is shown by its name.
The parts are plain dicts here, since a prompt must reach the dashboard without waiting for pydantic to load.
"""

from __future__ import annotations

import json
import re

from flybridge.hosts.payloads import text_in
from flybridge.hosts.step import HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from flybridge.hosts.step import Json, Verdict

_SHOWN_FIRST = ("file_path", "notebook_path", "command", "plan")
_FIELD_KINDS = {"file_path": "file", "notebook_path": "file", "url": "url", "path": "path", "message": "message"}
_QUESTION_PLUMBING = (".header", ".id", ".multiSelect", ".type")
_PATCH_HEADING = r"(?m)^\s*(\*\*\* (Add|Delete|Update|Move)(?: File| to): (.+))$"


def parts_of(arguments: Json, *, content: str = "", patch: str = "", edited_file: str = "") -> list[Json]:
    """Return all of a call's arguments as parts, the most telling first.

    `content` names the argument that replaces a whole file or cell, and `patch` the one that holds a patch in the
    format of `edits.apply_patch`. `edited_file` is the file to which the tool is known to apply its content or its one
    replacement, so that the dashboard can show the edit against that file.
    """
    ordered = {name: arguments[name] for name in (*_SHOWN_FIRST, *arguments) if name in arguments}
    parts = []
    for name, value in _members(ordered):
        if isinstance(value, tuple):
            part = _replacement(*value)
            if not content:  # a tool that takes a whole content applies no replacement
                part |= {"file": edited_file, "everywhere": arguments.get("replace_all") is True}
            parts.append(part)
        elif not isinstance(value, str):
            parts.extend(_nested_parts(name, value))
        elif content and name == content:
            parts.append({"kind": "content", "name": name, "text": value, "file": edited_file})
        elif patch and name == patch:
            parts.append({"kind": "patch", "text": value, "changes": _file_changes(value)})
        elif name in ("command", "plan", "diff"):
            parts.append({"kind": name, "text": value})
        else:
            parts.append(_field(name, value, _FIELD_KINDS.get(name, "value")))
    return parts


def notice(message: str) -> HostRequest:
    """Return the request for a host's notice that some agent of the session waits, which names no tool or agent."""
    return HostRequest("permission", "", [_field("message", message, "message")])


def question_request(tool: str, arguments: Json, questions: list[Json]) -> HostRequest:
    """Return the request for a tool that asks questions. Its parts are the arguments that the questions do not show."""
    shown = set()
    for question in questions:
        shown.add(question["text"])
        for option in question["options"]:
            shown.update((option["label"], option["description"]))

    def is_shown(part: Json) -> bool:
        if part.get("name", "").endswith(_QUESTION_PLUMBING):
            return True
        return part["kind"] != "json" and part.get("text") in shown

    parts = parts_of(arguments)
    if questions:
        parts = [part for part in parts if not is_shown(part)]
    return HostRequest("host_question", tool, parts, questions)


def questions_in(listed: object) -> list[Json]:
    """Return questions in our own form, from a list in the form that most hosts' question tools take."""
    if not isinstance(listed, list):
        return []
    return [_question(question) for question in listed if isinstance(question, dict)]


def is_plain_command(command: str) -> bool:
    """True if the command has nothing that a shell would expand, redirect or chain."""
    return re.fullmatch(r"[\w ./:=@%+,-]+", command) is not None


def denial_text(verdict: Verdict) -> str:
    """Return what the agent is told when the person says no."""
    text = "The project's owner declined this through Flybridge."
    if verdict.reason:
        text = f"The project's owner declined this through Flybridge: {verdict.reason}"
    if verdict.advice:
        return f"{text}\n{verdict.advice}"
    return text


def answers_by_question(request: HostRequest, verdict: Verdict) -> dict[str, str]:
    """Return the person's answers by the text of their questions."""
    return {question["text"]: answer for question, answer in zip(request.questions, verdict.answers, strict=True)}


def answers_text(request: HostRequest, verdict: Verdict) -> str:
    """Return the answers as a text, for a host whose hooks can only refuse a question's call and give this reason."""
    if not verdict.allows:
        return denial_text(verdict)
    answers = json.dumps(answers_by_question(request, verdict), ensure_ascii=False)
    return f"The project's owner answered through Flybridge: {answers}"


def _question(given: Json) -> Json:
    options = []
    for option in given.get("options") or ():
        if not isinstance(option, dict):
            option = {"label": option}
        options.append({"label": text_in(option, "label"), "description": text_in(option, "description")})
    return {"text": text_in(given, "question", "title"), "options": options, "several": bool(given.get("multiSelect"))}


def _members(values: Json) -> Iterator[tuple[str, object]]:
    """Yield each key with its value. The old and the new text of an edit come as one tuple."""
    is_edit = isinstance(values.get("old_string"), str) and isinstance(values.get("new_string"), str)
    for key, value in values.items():
        if is_edit and key == "old_string":
            yield key, (value, values["new_string"])
        elif not (is_edit and key == "new_string"):
            yield key, value


def _nested_parts(name: str, value: object) -> Iterator[Json]:
    """Yield a part for each value inside objects and lists, named by its path, such as `edits[1].note`."""
    if isinstance(value, dict) and value:
        for key, inner in _members(value):
            if isinstance(inner, tuple):
                yield _field(name, "")
                yield _replacement(*inner)
            else:
                yield from _nested_parts(f"{name}.{key}", inner)
    elif isinstance(value, list) and value:
        for number, inner in enumerate(value, 1):
            yield from _nested_parts(f"{name}[{number}]", inner)
    elif isinstance(value, str):
        yield _field(name, value)
    else:
        yield _field(name, json.dumps(value), "json")


def _field(name: str, text: str, kind: str = "value") -> Json:
    return {"kind": kind, "name": name, "text": text}


def _replacement(old: str, new: str) -> Json:
    return {"kind": "replacement", "old": old, "new": new}


def _file_changes(patch: str) -> list[Json]:
    headings = re.findall(_PATCH_HEADING, patch)
    return [{"verb": verb.lower(), "path": path, "heading": heading} for heading, verb, path in headings]
