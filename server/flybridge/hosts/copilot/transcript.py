"""Reads Copilot CLI's transcripts. A whole session is one file of events, and a sub-agent's events have its id."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Self

from flybridge.hosts.transcript_entries import (
    Compaction,
    Entry,
    Failure,
    LaterOutput,
    Opening,
    Result,
    Terms,
    Title,
    Usage,
    Words,
)
from flybridge.hosts.transcript_files import LinesFile, first_lines
from flybridge.hosts.transcript_reader import Reader, StrangeLineError
from flybridge.hosts.transcript_values import (
    Json,
    call,
    count,
    json_object,
    prompt,
    refusal,
    require_counts,
    text_of,
    title,
    word,
)
from flybridge.model.effort import TokenCount

_EDITING = ("create", "edit", "apply_patch")
_SHELLS = ("bash", "powershell")
_POLLS = ("read_bash", "read_powershell")
_UNREAD = (b'{"type":"hook.', b'{"type":"system.message"', b'{"type":"assistant.turn_', b'{"type":"permission.')
_FAMILIES = (
    "session",
    "user",
    "assistant",
    "tool",
    "subagent",
    "system",
    "hook",
    "permission",
    "skill",
    "model",
    "abort",
)
_PATCHED = re.compile(r"^\*\*\* \w+ File: (.*)", re.MULTILINE)
_SHELL_ENDED = re.compile(r"\n?<shellId: \S+ completed with exit code (\d+)>")  # or no two outputs would be equal
_SHELL_ID = re.compile(r"<[^<>\n]{0,80}shellId: ([\w-]{1,60})")
_GUIDANCE = re.compile(r'\n*Tool "[^"\n]*" \w+\. Additional guidance from .*', re.DOTALL)


class Copilot(Reader):
    _helper = ""  # the sub-agent whose events are read

    @classmethod
    def recognises(cls, line: Json) -> bool:
        return line.get("type") in ("session.start", "user.message", "assistant.message", "tool.execution_start")

    @classmethod
    def of(cls, file: Path, agent_id: str, memory: Json) -> Self:
        """Return a reader of one agent's events. Only a root agent has a folder of its own."""
        reader = cls(memory)
        if not (file.parent.parent / agent_id).is_dir():
            reader._helper = agent_id
        return reader

    @classmethod
    def sub_agents_of(cls, session: Path) -> list[tuple[Path, str]]:
        with closing(LinesFile(session)) as file:
            starts = [line for line, _ in file.lines(0) if b'"subagent.started"' in line[:100]]
        ids = {text_of(json_object(line.decode(errors="replace")).get("agentId")) for line in starts}
        return [(session, agent_id) for agent_id in sorted(ids) if agent_id]

    @classmethod
    def title_beside(cls, file: Path, session_id: str) -> Title | None:
        """Return the name that the person gave in `workspace.yaml`. Any other there is only the first prompt."""
        with suppress(OSError):
            lines = [line.decode(errors="replace") for line in first_lines(file.with_name("workspace.yaml"), 50)]
            fields = {key: value.strip() for key, _, value in (line.partition(": ") for line in lines)}
            if fields.get("user_named") == "true":
                return next(title(None, _unquoted(fields.get("name", "")), by_person=True), None)
        return None

    def wants(self, line: bytes) -> bool:
        return not line.startswith(_UNREAD) and self._helper.encode() in line

    def may_hold_mail(self, line: Json) -> bool:
        return self._is_its_own(line) and line["type"] in ("user.message", "tool.execution_complete")

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        if not self._is_its_own(line):
            return
        data = line["data"]
        match line["type"]:
            case "session.start":
                self.note_version(data.get("copilotVersion"))
                yield Opening(time, word(data["sessionId"]), text_of((data.get("context") or {}).get("cwd")))
            case "session.title_changed":
                yield from title(time, data.get("title"))
            case "user.message":
                yield from prompt(time, text_of(data["content"]))
            case "assistant.message" if text_of(data["content"]).strip():
                yield Words(time, text_of(data["content"]))
            case "tool.execution_start":
                yield self._call(data, time)
            case "tool.execution_complete":
                yield from self._results(data, time)
            case "session.usage_record":
                yield _usage(data["usage"], time)._replace(request_id=word(line.get("id") or ""))
            case "session.error":
                yield Failure(time, text_of(data["message"]))
            case "subagent.failed":
                yield Failure(time, text_of(data.get("error")))
            case "abort" | "subagent.completed" if line["type"] == "abort" or data.get("cancelled"):
                yield Failure(time, "Interrupted by the person.", interrupted=True)
            case "session.compaction_complete" if data["success"]:
                yield Compaction(time)
            case kind if kind.partition(".")[0] not in _FAMILIES:
                raise StrangeLineError(kind)

    def _is_its_own(self, line: Json) -> bool:
        return (line.get("agentId") or "") == self._helper

    def _call(self, data: Json, time: float | None) -> Entry:
        key, tool, given = word(data["toolCallId"]), data["toolName"], data.get("arguments")
        if tool == "apply_patch" and isinstance(given, str):
            given = {"path": ", ".join(_PATCHED.findall(given)), "patch": given}
        if tool in _SHELLS:
            self.is_new("shell", key)
        elif tool in _POLLS and isinstance(given, dict):
            polled = self.recall("jobs").get(str(given.get("shellId")))
            if polled:
                self.recall("polls")[key] = polled
        return call(time, key, tool, given, edits=tool in _EDITING, shell=tool in _SHELLS)

    def _results(self, data: Json, time: float | None) -> Iterator[Entry]:
        """Yield a call's result, and what it tells of a command that it polled."""
        key = word(data["toolCallId"])
        if not data["success"]:
            error = data.get("error") or {}
            output = _GUIDANCE.sub("", text_of(error.get("message")))
            if error.get("code") in ("denied", "rejected"):
                yield refusal(time, key, output)
            else:
                yield Result(time, key, True, output, ran=False)
            return
        told = _GUIDANCE.sub("", text_of(data["result"].get("content")))
        output, failed = _SHELL_ENDED.sub("", told), _has_failed(data, told)
        if key not in self.recall("shell"):
            yield Result(time, key, False, output)
            if polled := self.recall("polls").pop(key, None):
                yield LaterOutput(time, polled, output, has_ended=failed is not None, failed=failed)
        elif failed is None and (job := _SHELL_ID.search(told)):
            self.recall("jobs")[job[1]] = key
            yield Result(time, key, None, output, goes_on=True)
        else:
            yield Result(time, key, failed, output)


def _has_failed(data: Json, output: str) -> bool | None:
    """True if a command's exit status is not 0, and None while it runs on."""
    code = (data.get("shellExecution") or {}).get("exitCode")
    if code is not None:
        return bool(code != 0)
    if ended := _SHELL_ENDED.search(output):
        return ended[1] != "0"
    return None


def _usage(spent: Json, time: float | None) -> Usage:
    require_counts(spent, "inputTokens", "outputTokens")
    given, read, written = (count(spent, f"{kind}Tokens") for kind in ("input", "cacheRead", "cacheWrite"))
    tokens = TokenCount(
        input=max(0, given - read - written), output=count(spent, "outputTokens"), cache_read=read, cache_write=written
    )
    usage = Usage(time, word(spent.get("model") or ""), tokens, count(spent, "maxPromptTokens") or None, given)
    if spent.get("isByok"):  # the person's own provider
        return usage
    return usage._replace(terms=Terms(provider="github-copilot"))


def _unquoted(scalar: str) -> str:
    """Return the text of a YAML value that stands on one line."""
    if scalar.startswith("'"):
        return scalar[1:-1].replace("''", "'")
    if scalar.startswith('"'):
        return text_of(json_object(f'{{"text": {scalar}}}').get("text"))
    return scalar


READER = Copilot
