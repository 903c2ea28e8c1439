"""Codex writes a call twice: as the model made it, and as an item once it has ended. A script's are only items."""

import re
from collections.abc import Iterator

from pydantic_core import from_json

from flybridge.hosts.transcript_entries import Call, Compaction, Entry, Failure, Usage, Words
from flybridge.hosts.transcript_reader import (
    FROM_THE_PERSON,
    Json,
    Reader,
    answer_in,
    call,
    count,
    parsed,
    prompt,
    refusal,
    result,
    text_of,
    word,
)
from flybridge.model.effort import TokenCount

_COPIES = re.compile(
    rb'"type":"(?:world_state"|token_usage_record"|response_item","payload":\{"type":"(?:message|reas))'
)
_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
_SHELLS = ("exec_command", "shell", "shell_command")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.*)", re.MULTILINE)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_REFUSED = re.compile(r"(?:Command|Tool call) blocked by|.{0,80}(?:rejected|\bRejected\()")
_SUCCEEDED = re.compile(r'Plan updated$|\{"(?:agent_id|task_name|answers)":')  # for tools that have no exit status
_ANSWERED = re.compile(r"Tool call blocked by .{0,40}The project's owner answered through Flybridge: (\{.*\})")


class Codex(Reader):
    def wants(self, line: bytes) -> bool:
        return not _COPIES.search(line, 0, 160) or FROM_THE_PERSON in line

    def may_hold_mail(self, line: Json) -> bool:
        return line["type"] != "compacted" and not self._is_inherited(line)

    def _is_inherited(self, line: Json) -> bool:
        """A sub-agent's file may begin with a copy of its parent's history."""
        return bool(count(line, "ordinal") < self.memory.get("start", 0))

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        payload = line["payload"]
        if self._is_inherited(line):
            return
        match line["type"], payload.get("type"):
            case "session_meta", _:
                self.memory.setdefault("start", count(payload, "subagent_history_start_ordinal"))
            case "turn_context", _:
                self.memory["model"] = word(payload["model"])
            case "compacted", _:
                yield Compaction(time)
            case "event_msg", "token_count" if payload["info"]:
                yield from self._usage(payload["info"], time)
            case "event_msg", "item_completed":
                yield from self._item(payload["item"], time)
            case "event_msg", "turn_aborted":
                is_person = payload.get("reason") == "interrupted"
                yield Failure(time, "Interrupted by the person." if is_person else "The turn was aborted.", is_person)
            case "event_msg", "task_complete" if payload.get("error"):
                yield Failure(time, text_of(payload["error"]["message"]))
            case "response_item", "agent_message":  # of a parent's words, only those that are not encrypted
                heading, _, words = text_of(payload["content"]).partition("\nPayload:\n")
                yield from prompt(time, words if heading.startswith("Message Type: NEW_TASK") else "")
            case "response_item", "custom_tool_call" if payload["name"] == "exec":
                self.memory["script"] = word(payload["call_id"])
            case "response_item", "function_call" | "custom_tool_call":
                self.recall("open")[word(payload["call_id"])] = 0
                yield _call(payload, time)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                yield from self._output(word(payload["call_id"]), text_of(payload["output"]), time)

    def _usage(self, info: Json, time: float | None) -> Iterator[Usage]:
        """The totals run on, and are written again when nothing was spent."""
        total, last = (
            [count(info[key], name) for name in _COUNTS] for key in ("total_token_usage", "last_token_usage")
        )
        before, self.memory["total"] = self.memory.get("total"), total
        gain = [now - then for now, then in zip(total, before, strict=True)] if before else last
        given, read, written, output = gain if min(gain) >= 0 else last
        if given or output:
            tokens = TokenCount(
                input=max(0, given - read - written), output=output, cache_read=read, cache_write=written
            )
            yield Usage(
                time, self.memory.get("model", ""), tokens, count(info, "model_context_window") or None, last[0]
            )

    def _item(self, item: Json, time: float | None) -> Iterator[Entry]:
        key, status = item.get("id"), item.get("status")
        match item["type"]:
            case "UserMessage":
                yield from prompt(time, text_of(item["content"]))
                return
            case "AgentMessage":
                yield Words(time, text_of(item["content"]))
                return
            case "CommandExecution":
                made = call(time, key, "exec_command", {"cmd": _command(item["command"])}, shell=True)
                output = text_of(item.get("aggregated_output"))
            case "FileChange":
                made = call(
                    time, key, "apply_patch", {"path": ", ".join(item["changes"])} | item["changes"], edits=True
                )
                output = text_of(item.get("stdout")) + text_of(item.get("stderr"))
            case "McpToolCall":
                made = call(time, key, f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
                output = text_of((item.get("result") or {}).get("content") or (item.get("error") or {}).get("message"))
            case _:
                return
        self.memory.pop("script", None)
        if self.recall("open").pop(made.id, None) is None:
            yield made
        failed = True if item.get("exit_code") or status == "failed" else False if status else None
        yield refusal(time, key, output) if status == "declined" else result(time, key, failed, output)

    def _output(self, key: str, output: str, time: float | None) -> Iterator[Entry]:
        """For a call that has had no item."""
        heading, _, rest = output.partition("\nOutput:\n")
        if key == self.memory.get("script") and output.startswith("Script failed"):
            yield call(time, key, "exec", rest)
            yield result(time, key, True, rest)
        elif "Process running with" not in heading and self.recall("open").pop(key, None) is not None:
            if told := _ANSWERED.match(output):  # a dashboard's answer comes as the reason for a refusal
                yield result(time, key, False, output)._replace(answer=answer_in(parsed(told[1])))
            elif _SUCCEEDED.match(output):
                yield result(time, key, False, output)._replace(answer=answer_in(parsed(output).get("answers")))
            elif _REFUSED.match(heading):
                yield refusal(time, key, rest or heading)
            else:
                code = _EXIT.search(heading)
                failed = int(code[1]) != 0 if code else True if " failed: " in heading[:60] else None
                yield result(time, key, failed, rest or heading)


def _call(payload: Json, time: float | None) -> Call:
    tool, given = payload["name"], payload.get("input") or from_json(payload.get("arguments") or "{}")
    text = given if isinstance(given, str) else _command(given.get("cmd") or given.get("command"))
    if tool == "apply_patch" or (tool in _SHELLS and text.startswith("apply_patch")):
        patch = {"path": ", ".join(_PATCHED.findall(text)), "patch": text}
        return call(time, payload["call_id"], "apply_patch", patch, edits=True)
    if (space := payload.get("namespace") or "").startswith("mcp__"):
        tool = f"{space.rstrip('_')}__{tool}"
    return call(time, payload["call_id"], tool, {"cmd": text} if tool in _SHELLS else given, shell=tool in _SHELLS)


def _command(given: object) -> str:
    if isinstance(given, list):
        return text_of(given[2]) if given[1:2] in (["-lc"], ["-c"]) else " ".join(given)
    return text_of(given)


READER = Codex
