"""Copilot CLI writes a whole session into one file of events. A sub-agent's have its id, and the root's have none."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, Usage, Words
from flybridge.hosts.transcript_reader import Json, Reader, call, count, prompt, refusal, result, text_of, word
from flybridge.model.effort import TokenCount

_EDITING = ("create", "edit", "apply_patch")
_SHELLS = ("bash", "powershell")
_UNREAD = (b'{"type":"hook.', b'{"type":"system.message"', b'{"type":"assistant.turn_', b'{"type":"permission.')
_PATCHED = re.compile(r"^\*\*\* \w+ File: (.*)", re.MULTILINE)
_SHELL_NUMBER = re.compile(r"\n?<shellId: \S+ completed with exit code \d+>")  # or no two outputs would be equal
_GUIDANCE = re.compile(r'\n*Tool "[^"\n]*" \w+\. Additional guidance from .*', re.DOTALL)


class Copilot(Reader):
    _helper = ""  # the sub-agent whose events are read

    @classmethod
    def of(cls, file: Path, agent_id: str, memory: Json) -> Self:
        """Only a root has a folder of its own."""
        reader = cls(memory)
        reader._helper = "" if (file.parent.parent / agent_id).is_dir() else agent_id
        return reader

    def wants(self, line: bytes) -> bool:
        return not line.startswith(_UNREAD) and self._helper.encode() in line

    def may_hold_mail(self, line: Json) -> bool:
        return self._is_its_own(line) and line["type"] in ("user.message", "tool.execution_complete")

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        if not self._is_its_own(line):
            return
        data = line["data"]
        match line["type"]:
            case "user.message":
                yield from prompt(time, text_of(data["content"]))
            case "assistant.message" if text_of(data["content"]).strip():
                yield Words(time, text_of(data["content"]))
            case "tool.execution_start":
                tool, given = data["toolName"], data.get("arguments")
                if tool == "apply_patch" and isinstance(given, str):
                    given = {"path": ", ".join(_PATCHED.findall(given)), "patch": given}
                yield call(time, data["toolCallId"], tool, given, edits=tool in _EDITING, shell=tool in _SHELLS)
                if tool in _SHELLS:
                    self.is_new("shell", word(data["toolCallId"]))
            case "tool.execution_complete":
                yield self._result(data, time)
            case "session.usage_record":
                yield _usage(data["usage"], time)
            case "session.error":
                yield Failure(time, text_of(data["message"]))
            case "subagent.failed":
                yield Failure(time, text_of(data.get("error")))
            case "abort" | "subagent.completed" if line["type"] == "abort" or data.get("cancelled"):
                yield Failure(time, "Interrupted by the person.", interrupted=True)
            case "session.compaction_complete" if data["success"]:
                yield Compaction(time)

    def _is_its_own(self, line: Json) -> bool:
        return (line.get("agentId") or "") == self._helper

    def _result(self, data: Json, time: float | None) -> Entry:
        key = word(data["toolCallId"])
        if not data["success"]:
            error = data.get("error") or {}
            output = _GUIDANCE.sub("", text_of(error.get("message")))
            if error.get("code") in ("denied", "rejected"):
                return refusal(time, key, output)
            return result(time, key, True, output, ran=False)
        output = _SHELL_NUMBER.sub("", _GUIDANCE.sub("", text_of(data["result"].get("content"))))
        if key not in self.recall("shell"):
            return result(time, key, False, output)
        code = (data.get("shellExecution") or {}).get("exitCode")  # none while the command runs on
        return result(time, key, None if code is None else code != 0, output)


def _usage(spent: Json, time: float | None) -> Usage:
    given, read, written = (count(spent, f"{kind}Tokens") for kind in ("input", "cacheRead", "cacheWrite"))
    tokens = TokenCount(
        input=max(0, given - read - written), output=count(spent, "outputTokens"), cache_read=read, cache_write=written
    )
    return Usage(time, word(spent.get("model") or ""), tokens, count(spent, "maxPromptTokens") or None, given)


READER = Copilot
