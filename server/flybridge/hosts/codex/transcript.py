"""Reads Codex's transcripts: its own events, and the items that it sends to the model.

A thread with a legacy history has events such as `user_message`. A newer one has `item_completed` events instead.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flybridge.hosts.codex import calls
from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, Opening, Terms, Title, Usage, Words
from flybridge.hosts.transcript_files import open_file
from flybridge.hosts.transcript_reader import FROM_THE_PERSON, Reader, StrangeLineError
from flybridge.hosts.transcript_values import Json, count, json_object, prompt, require_counts, text_of, title, word
from flybridge.model.effort import TokenCount

_COPIES = re.compile(
    rb'"type":"(?:world_state"|token_usage_record"|response_item","payload":\{"type":"(?:message|reas))'
)
_COUNTS = ("input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens")
_LINE_TYPES = ("session_meta", "turn_context", "event_msg", "response_item", "compacted")
# Payloads that tell nothing that another line does not, by how their type begins.
_IGNORED = (
    *("message", "reasoning", "agent_reasoning", "token_count", "task_", "turn_", "thread_", "context_compacted"),
    *("collab_", "web_search", "tool_search", "dynamic_tool", "mcp_tool", "patch_apply", "exec_command", "item_"),
    *("ghost_snapshot", "view_image", "image_generation", "entered_review", "exited_review", "guardian", "sub_agent"),
    *("compaction", "error", "warning"),
)
_TIME_ORDERED_ID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")  # a UUID of version 7
_COPYING_SECONDS = 1


class Codex(Reader):
    @classmethod
    def recognises(cls, line: Json) -> bool:
        return line.get("type") in _LINE_TYPES and isinstance(line.get("payload"), dict)

    @classmethod
    def title_beside(cls, file: Path, session_id: str) -> Title | None:
        """Return the thread's latest name in `session_index.jsonl`, which lies beside the folder `sessions`."""
        homes = [folder.parent for folder in file.parents if folder.name in ("sessions", "archived_sessions")]
        found = None
        if homes and session_id:
            with suppress(OSError), open_file(homes[0] / "session_index.jsonl") as index:
                for line in index:
                    if session_id.encode() in line:
                        name = json_object(line.decode(errors="replace")).get("thread_name")
                        found = next(title(None, name), found)
        return found

    def wants(self, line: bytes) -> bool:
        return not _COPIES.search(line, 0, 160) or FROM_THE_PERSON in line

    def may_hold_mail(self, line: Json) -> bool:
        return line["type"] != "compacted" and not self._is_inherited(line)

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        payload = line["payload"]
        if line["type"] == "session_meta":
            yield from self._opening(payload, time)
            return
        self._note_end_of_copy(payload, time)
        found = self._entries(line["type"], payload, time)
        if self._is_inherited(line):
            list(found)  # for the model and the running totals
        else:
            yield from found

    def _opening(self, meta: Json, time: float | None) -> Iterator[Opening]:
        """Yield the thread's opening. A second one, of another thread, begins a copy of that thread's history."""
        thread = word(meta.get("id") or "")
        if "thread" not in self.memory:
            self.memory["thread"], self.memory["opened"] = thread, time or 0
            self.memory["start"] = count(meta, "subagent_history_start_ordinal")
            self.memory["provider"] = word(meta.get("model_provider") or "")
            self.memory["has_items"] = meta.get("history_mode") not in (None, "legacy")
            self.note_version(meta.get("cli_version"))
            yield Opening(time, thread, text_of(meta.get("cwd")))
        elif thread != self.memory["thread"] and not self.memory.get("start"):
            self.memory["copying"] = "by time"

    def _note_end_of_copy(self, payload: Json, time: float | None) -> None:
        """Notice the first line of a fork's own.

        Copied lines get the time of the fork, but turns keep their ids, which sort by when they were made. Where
        turns have no such ids, the copy is what was written at once.
        """
        if not self.memory.get("copying"):
            return
        turn = text_of(payload.get("turn_id"))
        if payload.get("type") == "task_started" and _TIME_ORDERED_ID.match(turn):
            self.memory["copying"] = "by id"
            if turn >= self.memory["thread"]:
                self.memory["copying"] = ""
        elif self.memory["copying"] == "by time" and (time or 0) > self.memory["opened"] + _COPYING_SECONDS:
            self.memory["copying"] = ""

    def _is_inherited(self, line: Json) -> bool:
        """True if the line belongs to the parent's history, with which a fork or a sub-agent may begin."""
        return bool(self.memory.get("copying") or count(line, "ordinal") < self.memory.get("start", 0))

    def _entries(self, kind: str, payload: Json, time: float | None) -> Iterator[Entry]:
        match kind, payload.get("type"):
            case "turn_context", _:
                self.memory["model"] = word(payload["model"])
                self.memory["folder"] = text_of(payload.get("cwd"))
                self._note_tier(payload)
            case "compacted", _:
                yield Compaction(time)
            case "event_msg", "thread_settings_applied":
                self._note_tier(payload.get("thread_settings") or {})
            case "event_msg", "token_count" if payload["info"]:
                yield from self._usage(payload["info"], time)
            case "event_msg", "user_message":
                yield from prompt(time, text_of(payload["message"]))
            case "event_msg", "agent_message":
                yield Words(time, text_of(payload["message"]))
            case "event_msg", "item_completed":
                yield from self._item(payload["item"], time)
            case "event_msg", "exec_command_end":
                yield from calls.end_of_command(self, payload, time)
            case "event_msg", "thread_name_updated":
                yield from title(time, payload.get("thread_name"))
            case "event_msg", "turn_aborted" if payload.get("reason") == "interrupted":
                yield Failure(time, "Interrupted by the person.", interrupted=True)
            case "event_msg", "turn_aborted":
                yield Failure(time, "The turn was aborted.")
            case "event_msg", "task_complete" if payload.get("error"):
                yield Failure(time, text_of(payload["error"]["message"]))
            case "response_item", "agent_message":  # of a parent's words, only those that are not encrypted
                heading, _, words = text_of(payload["content"]).partition("\nPayload:\n")
                if heading.startswith("Message Type: NEW_TASK"):
                    yield from prompt(time, words)
            case "response_item", "function_call" | "custom_tool_call":
                yield from calls.start_of_call(self, payload, time)
            case "response_item", "function_call_output" | "custom_tool_call_output":
                yield from calls.output_of_call(self, word(payload["call_id"]), text_of(payload["output"]), time)
            case "event_msg" | "response_item", str(inner) if inner.startswith(_IGNORED):
                pass
            case "world_state" | "token_usage_record", _:
                pass
            case _:
                raise StrangeLineError(kind)

    def _note_tier(self, settings: Json) -> None:
        if "service_tier" in settings:
            self.memory["tier"] = word(settings["service_tier"] or "")

    def _item(self, item: Json, time: float | None) -> Iterator[Entry]:
        if item["type"] == "UserMessage":
            self.memory["has_items"] = True
            yield from prompt(time, text_of(item["content"]))
        elif item["type"] == "AgentMessage":
            yield Words(time, text_of(item["content"]))
        else:
            yield from calls.completed_item(self, item, time)

    def _usage(self, info: Json, time: float | None) -> Iterator[Usage]:
        """Yield what the thread's running totals have gained. They are written again when nothing was spent."""
        require_counts(info.get("total_token_usage"), *_COUNTS)
        total = [count(info["total_token_usage"], name) for name in _COUNTS]
        last = [count(info["last_token_usage"], name) for name in _COUNTS]
        before, self.memory["total"] = self.memory.get("total"), total
        if total == before:
            return
        gain = last
        if before and total != last and all(now >= then for now, then in zip(total, before, strict=True)):
            gain = [now - then for now, then in zip(total, before, strict=True)]
        given, read, written, output = gain
        if not (given or output):
            return
        tokens = TokenCount(input=max(0, given - read - written), output=output, cache_read=read, cache_write=written)
        terms = Terms(self.memory.get("provider", ""), self.memory.get("tier", ""))
        window = count(info, "model_context_window") or None
        yield Usage(time, self.memory.get("model", ""), tokens, window, context=last[0], terms=terms)


READER = Codex
