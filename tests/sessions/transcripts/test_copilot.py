"""Copilot CLI's one file for a whole session."""

import json

from flybridge.hosts.transcript_entries import Call, Compaction, Failure, Prompt, Result, Terms, Usage, Words
from flybridge.hosts.transcript_reader import reader_for
from flybridge.model.effort import TokenCount

TERMS = Terms("github-copilot")


def read(folder, agent, *events):
    (folder / "root").mkdir(exist_ok=True)
    reader = reader_for("copilot").of(folder / "root/events.jsonl", agent, {})
    lines = ({"type": type, "data": data} | ({"agentId": by} if by else {}) for type, by, data in events)
    return [entry for line in lines for entry in reader.read(json.dumps(line, separators=(",", ":")).encode())]


def test_each_agent_has_only_its_own_events(tmp_path):
    usage = {"model": "m", "inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 60, "cacheWriteTokens": 30}
    mail = "[Flybridge] Message 4 from the project's owner (human): hello"
    events = [
        ("user.message", "", {"content": "Make jam"}),
        ("user.message", "helper", {"content": "Pick plums", "transformedContent": mail}),
        ("session.usage_record", "helper", {"usage": usage | {"maxPromptTokens": 900}}),
        ("session.compaction_complete", "helper", {"success": False}),
        ("session.compaction_complete", "helper", {"success": True}),
        ("session.error", "helper", {"message": "400 No credit"}),
        ("assistant.message", "other", {"content": "I am not helper"}),
        ("assistant.message", "", {"content": "The helper failed"}),
    ]
    assert read(tmp_path, "root", *events) == [Prompt(None, "Make jam"), Words(None, "The helper failed")]
    assert read(tmp_path, "helper", *events) == [
        Prompt(None, "Pick plums"),
        Prompt(None, "", 4),
        Usage(None, "m", TokenCount(input=10, output=5, cache_read=60, cache_write=30), 900, 100, terms=TERMS),
        Compaction(None),
        Failure(None, "400 No credit"),
    ]


def test_a_command_passes_fails_runs_on_or_is_refused(tmp_path):
    def ran(number, code):
        text = f"out\n<shellId: {number} completed with exit code {code}>"
        text += '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nmail'
        return {"success": True, "result": {"content": text}, "shellExecution": {"exitCode": code}}

    endings = [ran(0, 0), ran(1, 3), {"success": True, "result": {"content": "started"}}]
    endings += [{"success": False, "error": {"message": "no", "code": code}} for code in ("denied", "failure")]
    events = [("tool.execution_start", "", None), ("tool.execution_complete", "", {"toolCallId": []})]
    for key, ending in zip("abcde", endings, strict=True):
        events += [
            ("tool.execution_start", "", {"toolCallId": key, "toolName": "bash", "arguments": {"command": "make"}}),
            ("tool.execution_complete", "", {"toolCallId": key} | ending),
        ]
    entries = read(tmp_path, "root", *events)
    assert [(one.target, one.shell) for one in entries if isinstance(one, Call)] == [("make", True)] * 5
    assert [(one.text, one.failed, one.refused) for one in entries if isinstance(one, Result)] == [
        ("out", False, False),
        ("out", True, False),
        ("started", None, False),
        ("no", False, True),
        ("no", True, False),
    ]
