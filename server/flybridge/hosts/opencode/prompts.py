"""OpenCode's permission prompts and questions, and the answers to them."""

from __future__ import annotations

from flybridge.hosts import request_parts
from flybridge.hosts.payloads import text_in
from flybridge.hosts.step import HostRequest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json, Step, Verdict

_EXTENT = "in all sessions and sub-agents of this OpenCode, until it is restarted"


def question_request(step: Step) -> HostRequest:
    listed = step.payload["request"]["questions"]
    questions = request_parts.questions_in(
        [question | {"multiSelect": question.get("multiple")} for question in listed]
    )
    return request_parts.question_request("question", {"questions": listed}, questions)


def permission_request(step: Step, metadata: Json) -> HostRequest:
    """Return the request of a permission prompt. `metadata` is the prompt's, under the names that hosts share."""
    given = step.payload["request"]
    permission = given["permission"]
    arguments = metadata
    if "diff" in metadata:  # which says all that the call's own arguments do
        arguments = {"file_path": metadata.get("file_path"), "diff": metadata["diff"]}
    elif step.call:
        arguments = step.call.arguments | metadata
    edited_file = ""
    if permission == "edit":
        edited_file = text_in(arguments, "file_path")
    parts = request_parts.parts_of(arguments or {"patterns": given.get("patterns")}, edited_file=edited_file)
    title = permission.capitalize() if permission.isalpha() else permission
    request = HostRequest("permission", title, parts)
    if rules := [f"{permission}: {pattern}" for pattern in given.get("always") or ()]:
        request.grants = [{"reach": "session", "rules": rules, "extent": _EXTENT}]
    if permission == "bash" and len(rules) == 1 and request_parts.is_plain_command(text_in(arguments, "command")):
        request.covered_by = rules[0]
    return request


def decision(request: HostRequest, verdict: Verdict) -> Json:
    """Return the reply that the plugin posts to OpenCode."""
    if request.kind == "host_question":
        answers = verdict.answers
        if not verdict.allows:  # dismissing the question would end the turn, and give the agent no reason
            answers = [request_parts.denial_text(verdict)] * len(request.questions)
        return {"reply": {"answers": [[answer] for answer in answers]}}
    if verdict.reach:
        return {"reply": {"reply": "always"}}
    if verdict.allows:
        return {"reply": {"reply": "once"}}
    return {"reply": {"reply": "reject", "message": request_parts.denial_text(verdict)}}
