"""The tool calls in Codex's transcripts.

Codex writes a call as the model made it, then its output, and in a newer thread also an item once it has ended. A
command that takes long answers "Process running with session ID", and the model polls it with `write_stdin`. The calls
that a script makes are only items, so in a legacy thread the commands are taken from the script's text.

The reader's memory has the calls that are `open`, the commands that `outlived` their call and those of them that are
still `running`, the call behind each session id in `jobs`, and the call that each of the `polls` asks about.
"""

import os
import re
import shlex
from collections.abc import Iterator
from urllib.parse import unquote

from pydantic_core import from_json

from flybridge.hosts.transcript_entries import Call, Entry, LaterOutput, Result
from flybridge.hosts.transcript_reader import Reader
from flybridge.hosts.transcript_values import Json, answer_in, call, json_object, refusal, text_of, word

_SHELLS = ("exec_command", "shell", "shell_command")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.*)", re.MULTILINE)
_EXIT = re.compile(r"^(?:Process exited with code|Exit code:) (-?\d{1,9})$", re.MULTILINE)
_RUNNING = re.compile(r"^(?:Process running with session|Script running with cell) ID (\S{1,60})", re.MULTILINE)
_REFUSED = re.compile(r"(?:Command|Tool call) blocked by|.{0,80}(?:rejected|\bRejected\()")
_SUCCEEDED = re.compile(r'Plan updated$|\{"(?:agent_id|task_name|answers)":')  # for tools that have no exit status
_ANSWERED = re.compile(r"Tool call blocked by .{0,40}The project's owner answered through Flybridge: (\{.*\})")
_SCRIPTED_COMMAND = re.compile(r"""\b(?:cmd|command)["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`]*`)""")
_SCRIPTED_FOLDER = re.compile(r"""\bworkdir["']?\s*:\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`[^`$]*`)""")
_SCRIPTED_POLL = re.compile(r"""write_stdin\(\s*\{[^}]{0,200}?session_id["']?\s*:\s*(\d{1,12})""")
_SCRIPTED_SESSION = re.compile(r"""session[_ ]id["']?\s*[:=]?\s*(\d{1,12})""", re.IGNORECASE)


def start_of_call(reader: Reader, payload: Json, time: float | None) -> Iterator[Call]:
    """Yield a call as the model made it."""
    key, tool = word(payload["call_id"]), payload["name"]
    given = payload.get("input") or from_json(payload.get("arguments") or "{}")
    if tool == "exec" and reader.memory.get("has_items"):
        reader.memory["script"] = key
        return
    reader.recall("open")[key] = 0
    if tool == "exec":
        reader.is_new("scripts", key)
        _note_poll(reader, key, next(iter(_SCRIPTED_POLL.findall(given)), ""))
        yield _in_turns_folder(reader, _script_call(time, key, given))
        return
    made = _tool_call(time, key, tool, given, payload.get("namespace") or "")
    if tool in ("write_stdin", "wait"):
        _note_poll(reader, key, str(given.get("session_id") or given.get("cell_id")))
        if typed := text_of(given.get("chars")):
            made = made._replace(typed=typed, typed_into=reader.recall("polls").get(key, ""))
    yield _in_turns_folder(reader, made)


def _in_turns_folder(reader: Reader, made: Call) -> Call:
    if not made.shell:
        return made
    return made._replace(folder=os.path.join(reader.memory.get("folder", ""), made.folder))


def _path_in(folder: str) -> str:
    """Return the path of a folder that may be given as a `file:` address."""
    if folder.startswith("file://"):
        return unquote(re.sub(r"^file://(/(?=\w:))?", "", folder))
    return folder


def output_of_call(reader: Reader, key: str, output: str, time: float | None) -> Iterator[Entry]:
    """Yield the result of a call that has had no item, and what it tells of a command that it polled."""
    if key == reader.memory.get("script") and output.startswith("Script failed"):
        error = output.partition("\nOutput:\n")[2]
        yield call(time, key, "exec", error)
        yield Result(time, key, True, error)
        return
    if reader.recall("open").pop(key, None) is None:
        return
    result = _result(time, key, output)
    job = _RUNNING.search(output.partition("\nOutput:\n")[0])
    polled = reader.recall("polls").pop(key, None)
    if (polled or key) in reader.recall("scripts") and result.ran:
        job = job or _SCRIPTED_SESSION.search(result.text)
        result = _script_result(result)
    if job and result.failed is None:
        reader.recall("jobs")[job[1]] = polled or key
        if not polled:
            reader.is_new("running", key)
            reader.is_new("outlived", key)
            result = result._replace(goes_on=True)
    if not polled:
        yield result
        return
    yield result._replace(failed=False)  # a command's failure is not the poll's
    if polled in reader.recall("running") and result.ran:
        has_ended = result.failed is not None or not job
        if has_ended:
            del reader.recall("running")[polled]
        yield LaterOutput(time, polled, result.text, has_ended=has_ended, failed=result.failed)


def end_of_command(reader: Reader, event: Json, time: float | None) -> Iterator[Entry]:
    """Yield the end of a command in a legacy thread, unless its output has told of it or the person ran it."""
    key = word(event["call_id"])
    if key in reader.recall("open") or key in reader.recall("running"):
        yield _ending(reader, key, event, text_of(event.get("aggregated_output")), time)


def completed_item(reader: Reader, item: Json, time: float | None) -> Iterator[Entry]:
    """Yield the end of a call in a newer thread, and before it the call itself if a script made it."""
    key = item.get("id")
    match item["type"]:
        case "CommandExecution":
            given = {"cmd": _command(item["command"]), "workdir": _path_in(text_of(item.get("cwd")))}
            made = call(time, key, "exec_command", given, shell=True)
            output = text_of(item.get("aggregated_output"))
        case "FileChange":
            made = call(time, key, "apply_patch", {"path": ", ".join(item["changes"])} | item["changes"], edits=True)
            output = text_of(item.get("stdout")) + text_of(item.get("stderr"))
        case "McpToolCall":
            made = call(time, key, f"mcp__{item['server']}__{item['tool']}", item.get("arguments"))
            output = text_of((item.get("result") or {}).get("content") or (item.get("error") or {}).get("message"))
        case _:
            return
    reader.memory.pop("script", None)
    if made.id in reader.recall("open") or made.id in reader.recall("running"):
        yield _ending(reader, made.id, item, output, time)
    elif made.id not in reader.recall("outlived"):  # else a poll has told of its end
        yield made
        yield _ending(reader, made.id, item, output, time)


def _ending(reader: Reader, key: str, facts: Json, output: str, time: float | None) -> Result | LaterOutput:
    """Return the end of a call from an item or an event with its `status` and `exit_code`, and forget the call."""
    failed = None
    if facts.get("status") or "exit_code" in facts:
        failed = bool(facts.get("exit_code")) or facts.get("status") == "failed"
    reader.recall("open").pop(key, None)
    if reader.recall("running").pop(key, None) is not None:
        return LaterOutput(time, key, output, is_whole=True, has_ended=True, failed=failed)
    if facts.get("status") == "declined":
        return refusal(time, key, output)
    return Result(time, key, failed, output)


def _note_poll(reader: Reader, key: str, job: str) -> None:
    if polled := reader.recall("jobs").get(job):
        reader.recall("polls")[key] = polled


def _result(time: float | None, key: str, output: str) -> Result:
    """Return the result that a call's output tells of."""
    if told := _ANSWERED.match(output):  # a dashboard's answer comes as the reason for a refusal
        return Result(time, key, False, output, answer=answer_in(json_object(told[1])))
    if _SUCCEEDED.match(output):
        return Result(time, key, False, output, answer=answer_in(json_object(output).get("answers")))
    if output.startswith('{"output":') and (metadata := (whole := json_object(output)).get("metadata")):
        return Result(time, key, metadata.get("exit_code") != 0, text_of(whole["output"]))
    heading, has_output, rest = output.partition("\nOutput:\n")
    if _REFUSED.match(heading):
        return refusal(time, key, rest or heading)
    if not has_output:
        rest = heading
    if code := _EXIT.search(heading):
        return Result(time, key, int(code[1]) != 0, rest)
    if " failed: " in heading[:60] or heading.startswith("Script failed"):
        return Result(time, key, True, rest, ran=bool(has_output))
    return Result(time, key, None, rest)


def _tool_call(time: float | None, key: str, tool: str, given: Json | str, namespace: str) -> Call:
    text, folder = given, None
    if not isinstance(text, str):
        folder = text.get("workdir")
        text = _command(text.get("cmd") or text.get("command"))
    if tool == "apply_patch" or (tool in _SHELLS and text.startswith("apply_patch")):
        return _patch_call(time, key, text)
    if tool in _SHELLS:
        return call(time, key, tool, {"cmd": text, "workdir": folder}, shell=True)
    if namespace.startswith("mcp__"):
        tool = f"{namespace.rstrip('_')}__{tool}"
    return call(time, key, tool, given)


def _patch_call(time: float | None, key: str, patch: str) -> Call:
    return call(time, key, "apply_patch", {"path": ", ".join(_PATCHED.findall(patch)), "patch": patch}, edits=True)


def _script_call(time: float | None, key: str, script: str) -> Call:
    """Return a script as the patch that it applies, or as one call of the commands that it spells out."""
    if "tools.apply_patch(" in script:
        return _patch_call(time, key, script.replace("\\n", "\n"))
    if commands := [_javascript_string(literal) for literal in _SCRIPTED_COMMAND.findall(script)]:
        given = {"cmd": "\n".join(commands)}
        folders = [_javascript_string(literal) for literal in _SCRIPTED_FOLDER.findall(script)]
        if len(set(folders)) == 1:
            given["workdir"] = folders[0]
        elif len(folders) == len(commands):
            lines = (f"cd {shlex.quote(folder)}\n{line}" for folder, line in zip(folders, commands, strict=True))
            given["cmd"] = "\n".join(lines)
        return call(time, key, "exec_command", given, shell=True)
    return call(time, key, "exec", {"description": script})


def _script_result(result: Result) -> Result:
    """Return a script's result with the commands' own output and exit status, where it printed them as JSON."""
    lines, codes = [], []
    for line in result.text.splitlines():
        printed = json_object(line)
        if "output" in printed:
            line = text_of(printed["output"])
            codes.append(printed.get("exit_code"))
        lines.append(line)
    if len(codes) == 1 and isinstance(codes[0], int):
        result = result._replace(failed=codes[0] != 0)
    return result._replace(text="\n".join(lines))


def _javascript_string(literal: str) -> str:
    escapes = {"n": "\n", "t": "\t"}
    return re.sub(r"\\(.)", lambda found: escapes.get(found[1], found[1]), literal[1:-1])


def _command(given: object) -> str:
    """Return a command line from a string, or from a list of words such as `["bash", "-lc", "ls"]`."""
    if not isinstance(given, list):
        return text_of(given)
    if given[1:2] in (["-lc"], ["-c"]):
        return text_of(given[2])
    return " ".join(given)
