"""Reads Claude Code's transcripts, which have a line for each block of a message."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from flybridge.hosts.claude import background_jobs, requests
from flybridge.hosts.transcript_entries import Bill, Call, Compaction, Entry, Failure, Opening, Result, Words
from flybridge.hosts.transcript_reader import FROM_THE_PERSON, Reader, StrangeLineError
from flybridge.hosts.transcript_values import Json, answer_in, call, prompt, refusal, text_of, title, word

_EDITING = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")
_UNREAD_STARTS = (b'{"type":"api-request', b'{"type":"file-history', b'{"type":"queue-', b'{"type":"last-prompt"')
_KNOWN_TYPES = ("user", "assistant", "attachment", "system", "progress", "queue-operation")
_TITLES = {"ai-title": "aiTitle", "custom-title": "customTitle", "agent-name": "agentName"}
_BRANCH_TITLE = re.compile(r" \((?:Branch|Fork)(?: \d+)?\)\Z")  # the original's, stored as if the person had given it
_COMMAND = re.compile(r"<command-(?:name|args)>(.*?)</command-", re.DOTALL)


class Claude(Reader):
    @classmethod
    def recognises(cls, line: Json) -> bool:
        if line.get("type") in ("user", "assistant"):
            return isinstance(line.get("message"), dict)
        return {"parentUuid", "sessionId"} <= line.keys() or line.get("type") in ("file-history-snapshot", *_TITLES)

    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """Return the agent's transcript. A workflow's sub-agents lie in a folder of that workflow."""
        if given.parent.name != "subagents" or given.exists():
            return given
        return next(given.parent.rglob(glob.escape(given.name)), given)

    @classmethod
    def sub_agents_of(cls, session: Path) -> list[tuple[Path, str]]:
        return [(file, "") for file in sorted((session.with_suffix("") / "subagents").rglob("agent-*.jsonl"))]

    def wants(self, line: bytes) -> bool:
        if line.startswith(_UNREAD_STARTS) or line.find(b'"type":"progress"', 0, 500) > 0:
            return False
        is_attachment = line.find(b',"attachment":{"type":"', 0, 200) > 0
        return not is_attachment or line.find(b'"queued_command"', 0, 250) > 0 or FROM_THE_PERSON in line

    def may_hold_mail(self, line: Json) -> bool:
        return line["type"] in ("user", "attachment") and not line.get("isCompactSummary")

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        self.note_version(line.get("version"))
        match line["type"]:
            case "assistant" if line.get("isApiErrorMessage"):
                yield Failure(time, text_of(line["message"]["content"]))
            case "assistant" if line["message"].get("model") != "<synthetic>":
                for entry in self._answer(line["message"], time):
                    if isinstance(entry, Call) and entry.shell:  # the shell keeps its folder, and each line tells it
                        entry = entry._replace(folder=text_of(line.get("cwd")))
                    yield entry
            case "user" if not (line.get("isMeta") or line.get("isCompactSummary")):
                yield from self._opening(line, time)
                yield from self._heard(line, time)
            case "attachment" if line["attachment"]["type"] == "queued_command":  # it came while the agent worked
                yield from self._asked(text_of(line["attachment"]["prompt"]), time)
            case "system" if line.get("subtype") == "compact_boundary":
                yield Compaction(time)
            case "cost-state" if not line.get("hasUnknownModelCost") and 0 <= line["totalCostUSD"] < 1e9:
                yield Bill(time, float(line["totalCostUSD"]))
            case kind if kind in _TITLES:
                if not _BRANCH_TITLE.search(line[_TITLES[kind]]):
                    yield from title(time, line[_TITLES[kind]], by_person=kind != "ai-title")
            case kind if kind not in _KNOWN_TYPES and not line.keys().isdisjoint(("uuid", "message")):
                raise StrangeLineError(kind)  # a line with neither is no part of the conversation

    def _opening(self, line: Json, time: float | None) -> Iterator[Opening]:
        """Yield the session's id whenever it changes: a transcript may begin with lines of an earlier session."""
        session = line.get("agentId") or line.get("sessionId")
        if session and self.is_new("sessions", word(session)):
            yield Opening(time, word(session), text_of(line.get("cwd")))

    def _answer(self, message: Json, time: float | None) -> Iterator[Entry]:
        """Yield the request's usage and then the message's blocks, also when the usage cannot be read."""
        try:
            yield from requests.usage_in(message, time, self.recall("output"))
        except ValueError:
            yield from self._blocks(message["content"], time)
            raise
        yield from self._blocks(message["content"], time)

    def _blocks(self, blocks: list[Json], time: float | None) -> Iterator[Entry]:
        for block in blocks:
            if block["type"] == "text" and block["text"].strip():
                yield Words(time, block["text"])
            elif block["type"] == "tool_use":
                tool, arguments = block["name"], block["input"]
                made = call(time, block["id"], tool, arguments, edits=tool in _EDITING, shell=tool in _SHELLS)
                background_jobs.note_call(self, made, arguments)
                yield made

    def _heard(self, line: Json, time: float | None) -> Iterator[Entry]:
        """Yield the results of calls and the prompt, which both come in lines of the type `user`."""
        content = line["message"]["content"]
        if isinstance(content, list):
            for block in content:
                if block["type"] == "tool_result":
                    yield from background_jobs.follow(self, _result(line, block, time))
        if text := text_of(content):
            yield from self._asked(text, time)

    def _asked(self, text: str, time: float | None) -> Iterator[Entry]:
        """Yield what a text in the person's name means.

        A command for the model, such as a skill, begins with `<command-message>`. One for the host alone, such as
        `/model`, begins with `<command-name>`, and is left out like the host's other notices.
        """
        if text.startswith("[Request interrupted by user"):
            yield Failure(time, "Interrupted by the person.", interrupted=True)
        elif text.startswith("<command-message>"):
            yield from prompt(time, " ".join(_COMMAND.findall(text)))
        elif text.startswith("<task-notification>"):
            yield from background_jobs.endings_in(self, text, time)
        elif not text.startswith("Stop hook feedback:"):
            yield from prompt(time, text)


def _result(line: Json, block: Json, time: float | None) -> Result:
    key, output = word(block["tool_use_id"]), text_of(block.get("content"))
    facts = line.get("toolUseResult")
    if not isinstance(facts, dict):
        facts = {}
    if output.startswith("<persisted-output>") and facts.get("stdout"):  # the model saw only the start
        output = text_of(facts["stdout"])
    if not block.get("is_error"):
        return Result(time, key, False, output, answer=answer_in(facts.get("answers")))
    if output.startswith("[Tool call interrupted: the session ended"):  # written on a resume, and marked as a refusal
        return Result(time, key, None, output)
    is_rejected = output.startswith(("PreToolUse:", "The user doesn't want to ", "Permission to use "))
    if is_rejected or "toolDenialKind" in line:
        return refusal(time, key, output)
    return Result(time, key, True, output, ran=not output.startswith("<tool_use_error>"))


READER = Claude
