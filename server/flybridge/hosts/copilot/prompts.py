"""Copilot CLI's permission prompts, questions and plans, and the answers to them."""

from __future__ import annotations

import re

from flybridge.hosts import request_parts
from flybridge.hosts.payloads import object_in, text_in
from flybridge.hosts.step import STAMP, HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json, Step, ToolCall, Verdict


def permission_request(tool: str, arguments: Json, event_data: Json) -> HostRequest:
    """Return the request under Copilot CLI's own id, so that the notice and the extension tell of the same one."""
    request = HostRequest("permission", tool, request_parts.parts_of(arguments))
    request.hides_dialog = False
    request_id = text_in(event_data, "requestId").replace("-", "")
    if re.fullmatch("[0-9a-f]{32}", request_id):
        request.id = request_id
    return request


def decision(step: Step, verdict: Verdict) -> Json:
    """Return the result that the extension hands to Copilot CLI."""
    if verdict.allows:
        return {"kind": "approve-once"}
    return {"kind": "reject", "feedback": request_parts.denial_text(verdict)}


def requested_call(request: Json) -> tuple[str, Json]:
    """Return the tool and the arguments that a permission request is about.

    The person must see all that an allow lets through, so an unusual request is passed on whole.
    """
    if any(value is True and "sandbox" in key.lower() for key, value in request.items()):
        return f"{request['kind']} outside the sandbox", request | {"command": text_in(request, "fullCommandText")}
    match request:
        case {"kind": "shell", "fullCommandText": str(command)}:
            return "bash", {"command": command}
        case {"kind": "write", "fileName": str(path)}:
            return "edit", {"path": path, "diff": text_in(request, "diff")}
        case {"kind": "read", "path": str(path)}:
            return "view", {"path": path}
        case {"kind": "url", "url": str(url)}:
            return "web_fetch", {"url": url}
        case {"kind": "mcp", "toolName": str(tool), "args": dict(arguments)}:
            return tool, {key: value for key, value in arguments.items() if key != STAMP}
    return text_in(request, "kind") or "a tool", request


def plan_request(call: ToolCall) -> HostRequest:
    request = HostRequest("plan", call.tool, request_parts.parts_of({"plan": text_in(call.arguments, "summary")}))
    request.hides_dialog = False
    request.why_unanswerable = "Copilot CLI takes a verdict on a plan from no hook."
    return request


def question_request(call: ToolCall) -> HostRequest | None:
    """Return the request of an `ask_user` call: one question with choices, or a form with a question for each field."""
    text = text_in(call.arguments, "message", "question")
    listed = []
    if fields := object_in(object_in(call.arguments, "requestedSchema"), "properties"):
        listed = _form_questions(text, fields)
    elif text:
        listed = [{"question": text, "options": call.arguments.get("choices")}]
    if not listed:
        return None
    return request_parts.question_request(call.tool, call.arguments, request_parts.questions_in(listed))


def _form_questions(text: str, fields: Json) -> list[Json]:
    """Return a question for each field of a form's JSON Schema, as `request_parts.questions_in` takes them."""
    questions = []
    for key, field in fields.items():
        if not isinstance(field, dict):
            continue
        choice = object_in(field, "items") or field  # a field with several choices describes them in `items`
        titled = [option for option in choice.get("oneOf") or choice.get("anyOf") or () if isinstance(option, dict)]
        options = choice.get("enum") or [text_in(option, "title", "const") for option in titled]
        question = text
        if len(fields) > 1:
            question += f" ({text_in(field, 'title') or key})"
        questions.append({"question": question, "options": options, "multiSelect": field.get("type") == "array"})
    return questions
