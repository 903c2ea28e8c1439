"""What Claude Code writes when it resumes a session that was killed in a call."""

import json

from flybridge.hosts.transcript_reader import reader_for


def test_a_call_whose_result_was_never_recorded_is_unknown_and_no_refusal():
    text = "[Tool call interrupted: the session ended before this call's result was recorded.]"
    block = {"type": "tool_result", "content": text, "is_error": True, "tool_use_id": "toolu_1"}
    line = {"type": "user", "message": {"role": "user", "content": [block]}, "toolDenialKind": "interrupted"}
    [result] = reader_for("claude")({}).read(json.dumps(line, separators=(",", ":")).encode())
    assert (result.failed, result.refused) == (None, False)
