"""Codex's permission prompts and questions. Its hooks can grant no rule."""

from __future__ import annotations

from flybridge.hosts import request_parts
from flybridge.hosts.step import HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json, ToolCall


def permission_request(tool: str, arguments: Json) -> HostRequest:
    if tool == "apply_patch":
        return HostRequest("permission", tool, request_parts.parts_of(arguments, patch="command"))
    return HostRequest("permission", tool, request_parts.parts_of(arguments))


def question_request(call: ToolCall) -> HostRequest:
    request = request_parts.question_request(
        call.tool, call.arguments, request_parts.questions_in(call.arguments.get("questions"))
    )
    request.outlasts_call = call.tool.endswith("_async")
    return request
