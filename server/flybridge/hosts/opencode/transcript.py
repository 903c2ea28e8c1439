"""Reads OpenCode's sessions. It adds a row to its database each time that a session, a message or a part changes."""

import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from flybridge.hosts.opencode import event_table
from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, Opening, Result, Terms, Usage, Words
from flybridge.hosts.transcript_files import digest, open_file
from flybridge.hosts.transcript_reader import Reader, StrangeLineError
from flybridge.hosts.transcript_values import Json, call, count, prompt, refusal, require_counts, text_of, title, word
from flybridge.hosts.typed_words import without_context
from flybridge.model.effort import TokenCount
from flybridge.store.live import signals

_EDITING = ("edit", "write", "apply_patch")
_REFUSED = re.compile(r"The user (?:rejected|dismissed|has specified a rule)|\[Flybridge\] |.{0,80} through Flybridge")
_UNTITLED = re.compile(r"(?:New|Child) session - \d|.* \(fork #\d+\)\Z")  # a fork begins with its original's title
_PARTS = (
    *("text", "tool", "step-start", "step-finish", "compaction", "reasoning", "file", "patch", "snapshot", "agent"),
    *("subtask", "retry"),
)


class OpenCode(Reader):
    @classmethod
    def recognises(cls, line: Json) -> bool:
        return False  # it writes no lines

    @classmethod
    def sessions_in(cls, file: Path) -> list[Path]:
        with open_file(file) as opened:
            if opened.read(16) != b"SQLite format 3\0":
                return []
        with closing(event_table.EventTable(file / "-")) as table:
            if not table.exists():
                return []
            return [file / session for session in table.sessions_under("")]

    @classmethod
    def sub_agents_of(cls, session: Path) -> list[tuple[Path, str]]:
        family = [session.name]
        with closing(event_table.EventTable(session)) as table:
            for member in family:
                family += [child for child in table.sessions_under(member) if child not in family]
        return [(session.with_name(child), "") for child in family[1:]]

    @classmethod
    def open(cls, path: Path) -> event_table.EventTable:
        return event_table.EventTable(path)

    @classmethod
    def stamp(cls, path: Path) -> object:
        return event_table.stamp(path)

    def time_in(self, line: Json) -> float | None:
        time = line.get("time")
        if "info" in line:
            times = line["info"]["time"]
            time = times.get("completed") or times.get("created")
        if isinstance(time, int | float) and 0 < time < 1e14:
            return time / 1000
        return None

    def wants(self, line: bytes) -> bool:
        return True

    def may_hold_mail(self, line: Json) -> bool:
        part = line.get("part") or {}
        return part.get("type") == "tool" or (part.get("type") == "text" and "time" not in part)

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        if "part" in line:
            if line["part"].get("messageID") != self.memory.get("inherited", ""):
                yield from self._part(line["part"], time)
        elif "info" not in line:
            if line.keys().isdisjoint(("messageID", "partID")):  # else one was removed
                raise StrangeLineError(*line)
        elif "role" in line["info"]:
            yield from self._message(line["info"], time)
        else:
            yield from self._session(line["info"], time)

    def _session(self, session: Json, time: float | None) -> Iterator[Entry]:
        self.note_version(session.get("version"))
        if "created" not in self.memory:
            self.memory["created"] = float(session["time"]["created"])
            yield Opening(time, word(session["id"]), text_of(session.get("directory")))
        name = text_of(session["title"])
        if digest(name.encode()) != self.memory.get("title") and not _UNTITLED.match(name):
            self.memory["title"] = digest(name.encode())
            yield from title(time, name)

    def _message(self, message: Json, time: float | None) -> Iterator[Entry]:
        """Remember what the message's parts will need, and yield its failure if it has one."""
        key = word(message["id"])
        if message["time"]["created"] < self.memory.get("created", 0):  # a fork's copy of its parent's message
            self.memory["inherited"] = key
            return
        if message["role"] != "assistant":
            return
        self.memory["model"] = word(message.get("modelID") or "")
        self.memory["provider"] = word(message.get("providerID") or "")
        if message.get("summary"):
            self.memory["summary"] = key
        if (error := message.get("error")) and self.is_new("failed", key):
            if error["name"] == "MessageAbortedError":
                yield Failure(time, "Interrupted by the person.", interrupted=True)
            else:
                yield Failure(time, text_of((error.get("data") or {}).get("message")) or word(error["name"]))

    def _part(self, part: Json, time: float | None) -> Iterator[Entry]:
        key = word(part["id"])
        match part["type"]:
            case "text" if part.get("synthetic") or "flybridge" in (part.get("metadata") or ()):
                pass
            case "text" if "time" not in part:  # only the model's texts have a time
                if self.is_new("said", key):
                    yield from prompt(time, text_of(part["text"]))
            case "text" if "end" in part["time"] and part["messageID"] != self.memory.get("summary"):
                if part["text"].strip() and self.is_new("said", key):
                    yield Words(time, part["text"])
            case "tool":
                yield from self._call(key, text_of(part.get("callID")), part["tool"], part["state"], time)
            case "step-finish" if self.is_new("counted", key):
                yield self._usage(part, time)
            case "compaction" if self.is_new("said", key):
                yield Compaction(time)
            case kind if kind not in _PARTS:
                raise StrangeLineError(kind)

    def _usage(self, step: Json, time: float | None) -> Usage:
        require_counts(step.get("tokens"), "input", "output")
        spent = step["tokens"]
        cache = spent.get("cache") or {}
        tokens = TokenCount(
            input=count(spent, "input"),
            output=count(spent, "output") + count(spent, "reasoning"),
            cache_read=count(cache, "read"),
            cache_write=count(cache, "write"),
        )
        terms = Terms(provider=self.memory.get("provider", ""))
        usage = Usage(time, self.memory.get("model", ""), tokens, context=tokens.all_input, terms=terms)
        dollars = step.get("cost")
        if isinstance(dollars, int | float) and 0 < dollars < 1e6:  # it writes 0 for a model whose price it lacks
            return usage._replace(dollars=float(dollars))
        return usage

    def _call(self, key: str, call_id: str, tool: str, state: Json, time: float | None) -> Iterator[Entry]:
        """Yield a call and its result, each once. An old call's row comes again when its output is pruned."""
        if state["status"] == "pending" or "compacted" in state["time"]:
            return
        if self.is_new("called", key):
            arguments = {"file_path": state["input"].get("filePath"), **state["input"]}
            made = call(time, key, tool, arguments, edits=tool in _EDITING, shell=tool == "bash")
            yield made._replace(hook_id=call_id and signals.file_name(call_id))
        if state["status"] != "running" and self.is_new("ended", key):
            yield _result(key, tool, state, time)


def _result(key: str, tool: str, state: Json, time: float | None) -> Result:
    facts = state.get("metadata") or {}
    if state["status"] == "error":
        cause = text_of(state["error"])
        if _REFUSED.match(cause):
            return refusal(time, key, cause)
        if facts.get("interrupted"):
            return Result(time, key, None, cause, ran=False)
        return Result(time, key, True, cause, ran=False)
    output = without_context(text_of(state["output"]))
    if facts.get("background"):
        return Result(time, key, None, output)
    if tool == "invalid":
        return Result(time, key, True, output, ran=False)
    if tool == "question":
        return Result(time, key, False, output, answer="; ".join(", ".join(one) for one in facts.get("answers") or ()))
    return Result(time, key, facts.get("exit", 0) != 0, output)


READER = OpenCode
