"""Follows Claude Code's commands in the background, whose output and end come long after their call's result."""

import re
from collections.abc import Iterator

from flybridge.hosts.transcript_entries import Call, Entry, LaterOutput, Result
from flybridge.hosts.transcript_reader import Reader
from flybridge.hosts.transcript_values import Json

_STARTED = re.compile(r"Command (?:running in|was|did not complete) .{0,120}?\bID: ([\w-]{1,60})")
_OUTPUT_FILE = re.compile(r"[/\\]([\w-]{1,60})\.output\b")
_POLLING_TOOLS = ("TaskOutput", "BashOutput")
_LINE_NUMBER = re.compile(r"^ *\d+[→\t]", re.MULTILINE)
_EXIT_CODE = re.compile(r"exit code (-?\d{1,9})")


def note_call(reader: Reader, call: Call, arguments: Json) -> None:
    """Remember a call that runs in the background, or that asks for the output of a command that does."""
    if arguments.get("run_in_background"):
        reader.is_new("background", call.id)
    if not (jobs := reader.memory.get("jobs")):
        return
    if call.tool in _POLLING_TOOLS:
        job = arguments.get("task_id") or arguments.get("bash_id")
    else:
        job = next(iter(_OUTPUT_FILE.findall(call.target)), "")
    if job in jobs:
        reader.recall("polls")[call.id] = [jobs[job], call.tool]


def follow(reader: Reader, result: Result) -> Iterator[Entry]:
    """Yield a result, marked if its command goes on, and then what it tells of a command that it polled."""
    started = _STARTED.match(result.text)
    if started and not result.failed:
        reader.recall("jobs")[started[1]] = result.call_id
        result = result._replace(failed=None, goes_on=True)
    elif result.ran and not result.failed and result.call_id in reader.recall("background"):  # such as a sub-agent
        result = result._replace(failed=None)
    yield result
    poll = reader.recall("polls").pop(result.call_id, None)
    if poll and result.failed is False and result.ran:
        yield _polled(result, *poll)


def endings_in(reader: Reader, notice: str, time: float | None) -> Iterator[LaterOutput]:
    """Yield the end of each command that the host's notice tells of."""
    for part in notice.split("</task-notification>"):
        call_id = reader.recall("jobs").get(_element(part, "task-id"))
        if call_id and _element(part, "status") in ("completed", "failed", "killed", "stopped"):
            codes = _EXIT_CODE.findall(_element(part, "summary")) or [""]
            yield LaterOutput(time, call_id, "", has_ended=True, failed=_failed(codes[-1]))


def _polled(result: Result, call_id: str, tool: str) -> LaterOutput:
    if tool not in _POLLING_TOOLS:  # it read the file to which the output goes
        text = result.text
        if tool == "Read":
            text = _LINE_NUMBER.sub("", text)
        return LaterOutput(result.time, call_id, text, is_whole=True)
    text = _element(result.text, "output") or _element(result.text, "stdout") + _element(result.text, "stderr")
    return LaterOutput(
        result.time,
        call_id,
        text,
        is_whole=tool == "TaskOutput",
        has_ended=_element(result.text, "status") in ("completed", "failed", "killed"),
        failed=_failed(_element(result.text, "exit_code")),
    )


def _element(text: str, tag: str) -> str:
    """Return the text between the first `<tag>` and the next `</tag>`, or nothing."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def _failed(exit_code: str) -> bool | None:
    if not exit_code:
        return None
    return exit_code.strip() != "0"
