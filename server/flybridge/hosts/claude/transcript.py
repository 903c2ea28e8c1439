"""Claude Code writes a line for each block of a message, and repeats the message's usage on every one."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

from flybridge.hosts.transcript_entries import Bill, Compaction, Entry, Failure, Usage, Words
from flybridge.hosts.transcript_reader import (
    FROM_THE_PERSON,
    Json,
    Reader,
    answer_in,
    call,
    count,
    prompt,
    refusal,
    result,
    text_of,
    word,
)
from flybridge.model.effort import TokenCount

_EDITING = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_SHELLS = ("Bash", "PowerShell")
_NOT_ASKED = ("<task-notification>", "<local-command-", "<bash-stdout>", "Stop hook feedback:")
_COMMAND = re.compile(r"<command-(?:name|args)>([^<]*)")


class Claude(Reader):
    @classmethod
    def locate(cls, given: Path, agent_id: str) -> Path:
        """A workflow's sub-agents lie in a folder of that workflow."""
        if given.parent.name != "subagents" or given.exists():
            return given
        return next(given.parent.rglob(glob.escape(given.name)), given)

    def wants(self, line: bytes) -> bool:
        if line.startswith((b'{"type":"api-request', b'{"type":"file-history', b'{"type":"queue-')):
            return False
        is_attachment = line.find(b',"attachment":{"type":"', 0, 200) > 0
        return not is_attachment or line.find(b'"queued_command"', 0, 250) > 0 or FROM_THE_PERSON in line

    def may_hold_mail(self, line: Json) -> bool:
        return line["type"] in ("user", "attachment") and not line.get("isCompactSummary")

    def entries(self, line: Json, time: float | None) -> Iterator[Entry]:
        match line["type"]:
            case "assistant" if line.get("isApiErrorMessage"):
                yield Failure(time, text_of(line["message"]["content"]))
            case "assistant" if line["message"].get("model") != "<synthetic>":
                yield from self._usage(line["message"], time)
                yield from self._blocks(line["message"]["content"], time)
            case "user" if not (line.get("isMeta") or line.get("isCompactSummary")):
                yield from self._heard(line, time)
            case "attachment" if line["attachment"]["type"] == "queued_command":  # typed while the agent worked
                yield from _asked(text_of(line["attachment"]["prompt"]), time)
            case "system" if line.get("subtype") == "compact_boundary":
                yield Compaction(time)
            case "cost-state" if not line.get("hasUnknownModelCost") and 0 <= line["totalCostUSD"] < 1e9:
                yield Bill(time, float(line["totalCostUSD"]))

    def _usage(self, message: Json, time: float | None) -> Iterator[Usage]:
        """A line that was written while the answer still streamed has too little output."""
        if not (usage := message.get("usage")):
            return
        counted, key, output = self.recall("output"), word(message["id"]), count(usage, "output_tokens")
        model, before = word(message.get("model") or ""), counted.get(key)
        if before is None:
            tokens = TokenCount(
                input=count(usage, "input_tokens"),
                output=output,
                cache_read=count(usage, "cache_read_input_tokens"),
                cache_write=count(usage, "cache_creation_input_tokens"),
            )
            yield Usage(time, model, tokens, context=tokens.input + tokens.cache_read + tokens.cache_write)
        elif output > before:
            yield Usage(time, model, TokenCount(output=output - before))
        counted[key] = max(output, before or 0)

    def _blocks(self, blocks: list[Json], time: float | None) -> Iterator[Entry]:
        for block in blocks:
            if block["type"] == "text" and block["text"].strip():
                yield Words(time, block["text"])
            elif block["type"] == "tool_use":
                tool, arguments = block["name"], block["input"]
                if arguments.get("run_in_background"):
                    self.is_new("background", word(block["id"]))
                yield call(time, block["id"], tool, arguments, edits=tool in _EDITING, shell=tool in _SHELLS)

    def _heard(self, line: Json, time: float | None) -> Iterator[Entry]:
        content = line["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block["type"] == "tool_result":
                key, output = block["tool_use_id"], text_of(block.get("content"))
                facts = line.get("toolUseResult")
                runs_on = key in self.recall("background") or (isinstance(facts, dict) and "backgroundTaskId" in facts)
                failed = True if block.get("is_error") else None if runs_on else False
                if failed and output.startswith("[Tool call interrupted: the session ended"):
                    failed = None  # written on a resume, and marked like a refusal
                if failed and ("toolDenialKind" in line or output.startswith("PreToolUse:")):
                    yield refusal(time, key, output)
                    continue
                ended = result(time, key, failed, output, ran=not (failed and output.startswith("<tool_use_error>")))
                yield ended._replace(answer=answer_in(facts.get("answers"))) if isinstance(facts, dict) else ended
        if text := text_of(content):
            yield from _asked(text, time)


def _asked(text: str, time: float | None) -> Iterator[Entry]:
    if text.startswith("[Request interrupted by user"):
        yield Failure(time, "Interrupted by the person.", interrupted=True)
    elif text.startswith("<command-"):
        yield from prompt(time, " ".join(_COMMAND.findall(text)))
    elif not text.startswith(_NOT_ASKED):
        yield from prompt(time, text)


READER = Claude
