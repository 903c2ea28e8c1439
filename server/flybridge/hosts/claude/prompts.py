"""Claude Code's permission prompts, questions and plans, and the answers to them."""

from __future__ import annotations

from flybridge.hosts import request_parts
from flybridge.hosts.claude import grants
from flybridge.hosts.payloads import text_in
from flybridge.hosts.shared_hook_format import arguments_in
from flybridge.hosts.step import HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json, Step, Verdict

_CONTENT_ARGUMENTS = {"Write": "content", "NotebookEdit": "new_source"}


def request_in(step: Step) -> HostRequest:
    if step.call is None:
        request = request_parts.notice(text_in(step.payload, "message"))
        request.why_unanswerable = "Claude Code does not pass this prompt to a hook."
        return request
    tool, arguments = step.payload["tool_name"], step.call.arguments
    if tool == "AskUserQuestion":
        return request_parts.question_request(tool, arguments, request_parts.questions_in(arguments.get("questions")))
    if tool == "ExitPlanMode":
        return HostRequest("plan", tool, request_parts.parts_of(arguments))
    edited_file = ""
    if tool in ("Edit", "Write"):
        edited_file = text_in(arguments, "file_path")
    parts = request_parts.parts_of(arguments, content=_CONTENT_ARGUMENTS.get(tool, ""), edited_file=edited_file)
    request = HostRequest("permission", tool, parts)
    request.grants, request.covered_by = grants.grants_in(step.payload), grants.covering_rule(step.payload, arguments)
    return request


def additions_to_allow(step: Step, request: HostRequest, verdict: Verdict) -> Json:
    """Return what an allow has to say besides: what is granted, the answers to a question, or the approved plan."""
    if verdict.reach:
        return {"updatedPermissions": grants.updates_for(step.payload, verdict.reach)}
    if request.kind == "permission":
        return {}
    arguments = dict(arguments_in(step.payload))
    if answers := request_parts.answers_by_question(request, verdict):
        arguments["answers"] = answers
    return {"updatedInput": arguments}
