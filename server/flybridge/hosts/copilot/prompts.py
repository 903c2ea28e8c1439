"""Copilot CLI's permission prompts, questions and plans, and the answers to them."""

from __future__ import annotations

import os
import re

from flybridge.hosts import request_parts
from flybridge.hosts.copilot import sessions
from flybridge.hosts.payloads import object_in, text_in
from flybridge.hosts.step import STAMP, HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json, Step, ToolCall, Verdict

_SESSION = "in this session and its sub-agents, until Copilot CLI exits"


def permission_request(tool: str, arguments: Json, event_data: Json) -> HostRequest:
    """Return the request under Copilot CLI's own id, so that the notice and the extension tell of the same one."""
    request = HostRequest("permission", tool, request_parts.parts_of(arguments))
    request.hides_dialog = False
    request_id = text_in(event_data, "requestId").replace("-", "")
    if re.fullmatch("[0-9a-f]{32}", request_id):
        request.id = request_id
    approval, rules = _approval_in(event_data)
    if rules:
        request.grants = _grants_of(rules, text_in(event_data, "locationKey"))
    is_one_program = len(approval.get("commandIdentifiers", ())) == 1
    if is_one_program and request_parts.is_plain_command(text_in(arguments, "command")):
        request.covered_by = rules[0]
    return request


def decision(step: Step, verdict: Verdict) -> Json:
    """Return the result that the extension hands to Copilot CLI."""
    if not verdict.allows:
        return {"kind": "reject", "feedback": request_parts.denial_text(verdict)}
    approval, _ = _approval_in(step.payload)
    if verdict.reach == "session":
        return {"kind": "approve-for-session", "approval": approval}
    if verdict.reach == "project":
        return {"kind": "approve-for-location", "approval": approval, "locationKey": step.payload["locationKey"]}
    return {"kind": "approve-once"}


def _grants_of(rules: list[str], location: str) -> list[Json]:
    """Return a grant for the session, and one for the project if the extension has told where that is."""
    grants = [{"reach": "session", "rules": rules, "extent": _SESSION}]
    if location:
        file = os.path.join(os.path.expanduser(sessions.home()), "permissions-config.json")
        grants.append({"reach": "project", "rules": rules, "extent": f"in {location}, from now on", "file": file})
    return grants


def _approval_in(event_data: Json) -> tuple[Json, list[str]]:
    """Return what the host's dialog offers to remember, and the same in words. Both are empty if it offers nothing."""
    prompt = object_in(event_data, "promptRequest")
    if _leaves_sandbox(prompt) or prompt.get("managedApprovalRequired"):
        return {}, []
    match prompt:
        case {"kind": "commands", "canOfferSessionApproval": True, "commandIdentifiers": list(names)}:
            rules = [f"{name}, with any arguments" for name in names]
            return {"kind": "commands", "commandIdentifiers": names}, rules
        case {"kind": "write", "canOfferSessionApproval": True}:
            return {"kind": "write"}, ["Every edit of a file in the session's folders"]
        case {"kind": "mcp", "serverName": str(server), "toolName": str(tool)}:
            return {"kind": "mcp", "serverName": server, "toolName": tool}, [f"The tool {tool} of the server {server}"]
    return {}, []


def _leaves_sandbox(request: Json) -> bool:
    return any(value is True and "sandbox" in key.lower() for key, value in request.items())


def requested_call(request: Json) -> tuple[str, Json]:
    """Return the tool and the arguments that a permission request is about.

    The person must see all that an allow lets through, so an unusual request is passed on whole.
    """
    if _leaves_sandbox(request):
        return f"{request['kind']} outside the sandbox", request | {"command": text_in(request, "fullCommandText")}
    match request:
        case {"kind": "shell", "fullCommandText": str(command)}:
            return "bash", {"command": command}
        case {"kind": "write", "fileName": str(path)}:
            return "edit", {"path": path, "diff": text_in(request, "diff")}
        case {"kind": "hook", "toolName": str(tool), "toolArgs": dict(arguments)}:
            return tool, arguments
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
