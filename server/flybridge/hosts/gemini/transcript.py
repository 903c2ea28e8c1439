"""Reads Gemini CLI's transcripts. It writes a message again, under the same id, each time that it gains something."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flybridge.hosts.gemini.whole_file import WholeFile
from flybridge.hosts.transcript_entries import Compaction, Entry, Failure, LaterOutput, Opening, Result, Usage, Words
from flybridge.hosts.transcript_files import LinesFile, Transcript, digest, first_lines, open_file
from flybridge.hosts.transcript_reader import Reader, StrangeLineError, time_of
from flybridge.hosts.transcript_values import (
    Json,
    answer_in,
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
from flybridge.hosts.typed_words import without_context
from flybridge.model.effort import TokenCount

_EDITING = ("write_file", "replace")
_SHELL = "run_shell_command"
_SHELL_FACTS = re.compile(r"^(?:</?untrusted_context>|Process Group PGID: \d+)$\n?", re.MULTILINE)
_SHELL_FAILED = re.compile(r"^(?:Exit Code: -?[1-9]\d*|Signal: \w+)\Z|\ACommand was (?:automatically )?cancelled", re.M)
_REFUSED = re.compile(r"\[Operation Cancelled\] Reason: User denied|Tool execution (?:blocked|(?:for .* )?denied)")
_IN_BACKGROUND = re.compile(r"Command (?:moved to|is running in) background\W+PID: (\d{1,10})")
_ID_LABEL = b"[Flybridge] Its id there is "


class Gemini(Reader):
    @classmethod
    def recognises(cls, line: Json) -> bool:
        return {"sessionId", "projectHash"} <= line.keys() or line.get("type") == "gemini"

    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """Return the agent's transcript. A sub-agent's is the file in its session's folder whose prompt has its id."""
        if given.suffix in (".jsonl", ".json"):
            return given
        for file in given.glob("*.jsonl"):
            with suppress(OSError):
                if any(_ID_LABEL + agent_id.encode() in line for line in first_lines(file, 3)):
                    return file
        return given / f"{agent_id}.jsonl"

    @classmethod
    def sub_agents_of(cls, session: Path) -> list[tuple[Path, str]]:
        heading = json_object(next(first_lines(session, 1), b"").decode(errors="replace"))
        if not (folder := Path(text_of(heading.get("sessionId"))).name):
            return []
        return [(file, "") for file in sorted((session.parent / folder).glob("*.jsonl"))]

    @classmethod
    def folder_beside(cls, file: Path) -> str:
        with suppress(OSError), open_file(file.absolute().parent.parent / ".project_root") as marker:
            return marker.read(4096).decode(errors="replace").strip()
        return ""

    @classmethod
    def open(cls, path: Path) -> Transcript:
        if next(first_lines(path, 1), b"").decode("utf-8-sig", "replace").strip() == "{":
            return WholeFile(path)
        return LinesFile(path)

    def wants(self, line: bytes) -> bool:
        if line.startswith(b'{"$'):  # a change to earlier lines
            return line.startswith(b'{"$set":{"summary"')
        return line.find(b'"content":[{"functionResponse"', 0, 160) < 0

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        if "sessionId" in line:
            yield Opening(time_of({"timestamp": line.get("startTime")}), word(line["sessionId"]), "")
        if "type" not in line and any(key == "sessionId" or key.startswith("$") for key in line):
            yield from title(time, line.get("$set", line).get("summary"))
            return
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
            case kind if kind not in ("user", "info", "warning"):
                raise StrangeLineError(kind)

    def _asked(self, text: str, time: float | None) -> Iterator[Entry]:
        """Yield a prompt or a compaction. After one, the latest messages come again, with new ids and no tokens."""
        is_new = self.is_new("asked", digest(text.encode()))
        if text.lstrip().startswith(("<state_snapshot>", "<scratchpad>")):
            self.memory["copying"] = True
            yield Compaction(time)
        elif is_new or not self.memory.get("copying"):
            yield from prompt(time, text)

    def _answer(self, line: Json, key: str, text: str, time: float | None) -> Iterator[Entry]:
        if (spent := line.get("tokens")) and self.is_new("counted", key):
            self.memory["copying"] = False
            require_counts(spent, "input", "output")
            given, cached = count(spent, "input"), count(spent, "cached")
            tokens = TokenCount(
                input=max(0, given - cached) + count(spent, "tool"),
                output=count(spent, "output") + count(spent, "thoughts"),
                cache_read=cached,
            )
            yield Usage(time, word(line.get("model") or ""), tokens, context=given, request_id=key)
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
            if isinstance(answer, dict):
                answer = answer.get("response")
            if text_of(answer) and self.is_new("said", key):
                yield Words(time, text_of(answer))
            return
        if self.is_new("called", key):
            yield call(time, key, tool, arguments, edits=tool in _EDITING, shell=tool == _SHELL)
        if made["status"] in ("success", "error", "cancelled") and self.is_new("ended", key):
            yield from self._with_background_job(made, _result(made, time))

    def _with_background_job(self, made: Json, result: Result) -> Iterator[Entry]:
        """Yield a result, and what it tells of a command in the background.

        The host never says when such a command ends. So it counts as ended at once, with its output still to be read.
        """
        jobs = self.recall("jobs")
        if made["name"] == _SHELL and (moved := _IN_BACKGROUND.match(result.text)):
            jobs[moved[1]] = result.call_id
            yield result._replace(failed=None, goes_on=True)
            yield LaterOutput(result.time, result.call_id, "", has_ended=True)
            return
        yield result
        if made["name"] == "read_background_output" and (job := jobs.get(str(made["args"].get("pid")))):
            yield LaterOutput(result.time, job, result.text, is_whole=True)


def _result(made: Json, time: float | None) -> Result:
    key, tool = word(made["id"]), made["name"]
    response = (made.get("result") or [{}])[0].get("functionResponse", {}).get("response", {})
    output = without_context(text_of(response.get("error") or response.get("output")))
    output = _SHELL_FACTS.sub("", output).strip()
    if made["status"] != "success":
        if _REFUSED.match(output):
            return refusal(time, key, output)
        if made["status"] == "cancelled":
            return Result(time, key, None, output, ran=False)
        return Result(time, key, True, output, ran=False)
    if (made.get("args") or {}).get("is_background"):
        return Result(time, key, None, output)
    if tool == "ask_user":
        return Result(time, key, False, output, answer=answer_in(json_object(output).get("answers")))
    # A command that fails is a call that succeeds.
    return Result(time, key, tool == _SHELL and bool(_SHELL_FAILED.search(output)), output.removeprefix("Output: "))


READER = Gemini
