"""Gemini CLI writes a message again, under the same id, each time that it gains something."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, Usage, Words
from flybridge.hosts.transcript_files import digest, opening
from flybridge.hosts.transcript_reader import (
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
    time_of,
    unwrapped,
    word,
)
from flybridge.model.effort import TokenCount

_EDITING = ("write_file", "replace")
_SHELL = "run_shell_command"
_SHELL_FACTS = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: \d+)$\n?", re.MULTILINE)
_SHELL_FAILED = re.compile(r"^(?:Exit Code: -?[1-9]\d*|Signal: \w+)\Z|\ACommand was (?:automatically )?cancelled", re.M)
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User denied|Tool execution (?:blocked|(?:for .* )?denied)")
_ID_LABEL = b"[Flybridge] Its id there is "


class Gemini(Reader):
    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """A sub-agent's is the file in its session's folder whose prompt has its id."""
        if given.suffix in (".jsonl", ".json"):
            return given
        for file in given.glob("*.jsonl"):
            with suppress(OSError):
                if any(_ID_LABEL + agent_id.encode() in line for line in opening(file, 3)):
                    return file
        return given / f"{agent_id}.jsonl"

    def wants(self, line: bytes) -> bool:
        return not line.startswith(b'{"$') and line.find(b'"content":[{"functionResponse"', 0, 160) < 0

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        key, text = word(line["id"]), text_of(line.get("content"))
        match line["type"]:
            case "user" if self.is_new("said", key):
                yield from self._asked(text, time)
            case "gemini":
                yield from self._answer(line, key, text, time)
            case "error":
                yield Failure(time, text)
            case "info" if text == "Request cancelled.":
                yield Failure(time, "Interrupted by the person.", interrupted=True)

    def _asked(self, text: str, time: float | None) -> Iterator[Entry]:
        """After its summary, compression adds the latest messages again, with new ids and no tokens."""
        is_new = self.is_new("asked", digest(text.encode()))
        if text.lstrip().startswith(("<state_snapshot>", "<scratchpad>")):
            self.memory["copying"] = True
            yield Compaction(time)
        elif is_new or not self.memory.get("copying"):
            yield from prompt(time, text)

    def _answer(self, line: Json, key: str, text: str, time: float | None) -> Iterator[Entry]:
        if (spent := line.get("tokens")) and self.is_new("counted", key):
            self.memory["copying"] = False
            given, cached = count(spent, "input"), count(spent, "cached")
            tokens = TokenCount(
                input=max(0, given - cached) + count(spent, "tool"),
                output=count(spent, "output") + count(spent, "thoughts"),
                cache_read=cached,
            )
            yield Usage(time, word(line.get("model") or ""), tokens, context=given)
        if self.memory.get("copying"):
            return
        if text.strip() and self.is_new("said", key):
            yield Words(time, text)
        for made in line.get("toolCalls") or ():
            yield from self._call(made, time_of(made) or time)

    def _call(self, made: Json, time: float | None) -> Iterator[Entry]:
        key, tool, arguments = word(made["id"]), made["name"], made.get("args") or {}
        if tool == "complete_task":  # with which a sub-agent answers
            answer = arguments.get("result")
            words = text_of(answer.get("response") if isinstance(answer, dict) else answer)
            if words and self.is_new("said", key):
                yield Words(time, words)
            return
        if self.is_new("called", key):
            yield call(time, key, tool, arguments, edits=tool in _EDITING, shell=tool == _SHELL)
        if made["status"] in ("success", "error", "cancelled") and self.is_new("ended", key):
            response = (made.get("result") or [{}])[0].get("functionResponse", {}).get("response", {})
            output = unwrapped(text_of(response.get("error") or response.get("output")))
            output = _SHELL_FACTS.sub("", output).strip()
            ran = made["status"] == "success"  # a command that fails is a call that succeeds
            failed = not ran or (tool == _SHELL and bool(_SHELL_FAILED.search(output)))
            if not ran and _REFUSED.match(output):
                yield refusal(time, key, output)
                return
            is_unknown = made["status"] == "cancelled" or (ran and arguments.get("is_background"))
            ended = result(time, key, None if is_unknown else failed, output, ran=ran)
            yield ended._replace(answer=answer_in(parsed(output).get("answers"))) if tool == "ask_user" else ended


READER = Gemini
