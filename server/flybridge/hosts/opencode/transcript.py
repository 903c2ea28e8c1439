"""OpenCode adds a row to its database each time that a message, or a part of one, changes."""

import re
from collections.abc import Iterator
from pathlib import Path

from flybridge.hosts.opencode import event_table
from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, Usage, Words
from flybridge.hosts.transcript_reader import (
    Json,
    Reader,
    call,
    count,
    prompt,
    refusal,
    result,
    text_of,
    unwrapped,
    word,
)
from flybridge.model.effort import TokenCount

_EDITING = ("edit", "write", "apply_patch")
_REFUSED = re.compile(r"The user (?:rejected|dismissed|has specified a rule)|\[Flybridge\] |.{0,80} through Flybridge")


class OpenCode(Reader):
    @classmethod
    def open(cls, path: Path) -> event_table.EventTable:
        return event_table.EventTable(path)

    @classmethod
    def stamp(cls, path: Path) -> object:
        return event_table.stamp(path)

    def time_in(self, line: Json) -> float | None:
        times = line["info"]["time"] if "info" in line else {"created": line.get("time")}
        time = times.get("completed") or times.get("created")
        return time / 1000 if isinstance(time, int | float) and 0 < time < 1e14 else None

    def wants(self, line: bytes) -> bool:
        return line.find(b'"role":"user"', 0, 250) < 0

    def may_hold_mail(self, line: Json) -> bool:
        part = line.get("part") or {}
        return part.get("type") == "tool" or (part.get("type") == "text" and "time" not in part)

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        if "info" in line:
            yield from self._message(line["info"], time)
            return
        part = line["part"]
        key = word(part["id"])
        match part["type"]:
            case "text" if part.get("synthetic") or "flybridge" in (part.get("metadata") or ()):
                pass
            case "text" if "time" not in part:  # only the model's take time
                yield from prompt(time, part["text"]) if self.is_new("said", key) else ()
            case "text" if "end" in part["time"] and part["messageID"] != self.memory.get("summary"):
                if part["text"].strip() and self.is_new("said", key):
                    yield Words(time, part["text"])
            case "tool":
                yield from self._call(key, part["tool"], part["state"], time)
            case "step-finish" if self.is_new("counted", key):
                yield self._usage(part["tokens"], time)
            case "compaction" if self.is_new("said", key):
                yield Compaction(time)

    def _message(self, message: Json, time: float | None) -> Iterator[Entry]:
        if message["role"] != "assistant":
            return
        key = word(message["id"])
        self.memory["model"] = word(message.get("modelID") or "")
        if message.get("summary"):
            self.memory["summary"] = key
        if (error := message.get("error")) and self.is_new("failed", key):
            if error["name"] == "MessageAbortedError":
                yield Failure(time, "Interrupted by the person.", interrupted=True)
            else:
                yield Failure(time, text_of((error.get("data") or {}).get("message")) or word(error["name"]))

    def _usage(self, spent: Json, time: float | None) -> Usage:
        cache = spent.get("cache") or {}
        tokens = TokenCount(
            input=count(spent, "input"),
            output=count(spent, "output") + count(spent, "reasoning"),
            cache_read=count(cache, "read"),
            cache_write=count(cache, "write"),
        )
        context = tokens.input + tokens.cache_read + tokens.cache_write
        return Usage(time, self.memory.get("model", ""), tokens, context=context)

    def _call(self, key: str, tool: str, state: Json, time: float | None) -> Iterator[Entry]:
        """An old call's row comes again when its output is pruned from the context."""
        if state["status"] == "pending" or "compacted" in state["time"]:
            return
        if self.is_new("called", key):
            arguments = {"file_path" if name == "filePath" else name: value for name, value in state["input"].items()}
            yield call(time, key, tool, arguments, edits=tool in _EDITING, shell=tool == "bash")
        if state["status"] == "running" or not self.is_new("ended", key):
            return
        facts = state.get("metadata") or {}
        if state["status"] == "error":
            cause = text_of(state["error"])
            failed = None if facts.get("interrupted") else True
            yield (refusal(time, key, cause) if _REFUSED.match(cause) else result(time, key, failed, cause, ran=False))
            return
        failed = None if facts.get("background") else tool == "invalid" or facts.get("exit", 0) != 0
        ended = result(time, key, failed, unwrapped(text_of(state["output"])), ran=tool != "invalid")
        answers = facts.get("answers") or () if tool == "question" else ()
        yield ended._replace(answer="; ".join(", ".join(answer) for answer in answers))


READER = OpenCode
