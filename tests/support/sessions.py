"""A host's session as the real `flybridge-hook` process sees it: payloads, and the files that the host writes."""

import itertools
import json
import shutil
import subprocess
import sysconfig

from flybridge.store import error_log
from tests.support.projects import write

HOOK = shutil.which("flybridge-hook", path=sysconfig.get_path("scripts"))
_ids = itertools.count(1)


class Session:
    def __init__(self, host, project, session_id="session-1"):
        self.host = host
        self.project = project
        self.id = session_id
        self.files = project.parent / "transcripts"

    def payload(self, event, agent=None, **fields):
        common = {"session_id": self.id, "cwd": str(self.project), "hook_event_name": event}
        transcript = {"transcript_path": str(self.files / f"{self.id}.jsonl")}
        return common | transcript | ({"agent_id": agent, "agent_type": "general-purpose"} if agent else {}) | fields

    def begin(self, event, agent=None, *, options=(), **fields):
        """The running hook."""
        hook = subprocess.Popen(
            [HOOK, self.host, *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        hook.stdin.write(json.dumps(self.payload(event, agent, **fields)).encode())
        hook.stdin.close()
        hook.stdin = None
        return hook

    def fire(self, event, agent=None, **fields):
        return answer_of(self.begin(event, agent, **fields))

    def before(self, agent=None, tool="Bash", options=(), **arguments):
        event = "BeforeTool" if self.host == "gemini" else "PreToolUse"
        self.call_id = f"call_{next(_ids)}"
        return self.fire(event, agent, options=options, tool_name=tool, tool_input=arguments, tool_use_id=self.call_id)

    def after(self, agent=None):
        return self.fire("PostToolBatch" if self.host == "claude" else "PostToolUse", agent)

    def call(self, agent, tool, response="", *, does=None, **arguments):
        """A whole tool call. `does` is what the tool does."""
        answer = self.before(agent, tool, **arguments)
        if does:
            does()
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": self.call_id, "tool_response": response}
        if self.host == "claude":
            self.fire("PostToolBatch", agent, tool_calls=[call])
        else:
            self.fire("AfterTool" if self.host == "gemini" else "PostToolUse", agent, **call)
        return answer

    def write(self, agent, path, text):
        arguments = {"file_path": str(self.project / path), "content": text}
        self.call(agent, "Write", does=lambda: write(self.project, path, text), **arguments)

    def describe(self, agent, description, parent=None):
        """Claude Code's file on a sub-agent."""
        facts = {"description": description} | ({"parentAgentId": parent} if parent else {})
        write(self.files, f"{self.id}/subagents/agent-{agent}.meta.json", json.dumps(facts))

    def start(self, agent, parent=None):
        self.describe(agent, agent.removeprefix("id-"), parent)
        return self.fire("SubagentStart", agent)


def answer_of(hook):
    output, complaints = hook.communicate(timeout=120)
    assert (hook.returncode, complaints) == (0, b"")
    return json.loads(output) if output else {}


def context(answer):
    return answer["hookSpecificOutput"]["additionalContext"]


def refusal(answer):
    assert answer["hookSpecificOutput"]["permissionDecision"] == "deny"
    return answer["hookSpecificOutput"]["permissionDecisionReason"]


def take_faults(project):
    """Return the texts of the hooks' faults, which a test has caused on purpose, and forget them."""
    board = str(project / ".flybridge")
    texts = [fault.summary for fault in error_log.since(board, 0)]
    error_log.file_of(board).unlink(missing_ok=True)
    return texts
