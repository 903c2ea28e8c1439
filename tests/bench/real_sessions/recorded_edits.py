"""The tool calls in a transcript's raw lines, and the changes that its edit tools made."""

import json
from typing import NamedTuple


class Edit(NamedTuple):
    path: str
    old: str | None  # None if the whole file is written
    new: str | None  # None if the file is deleted
    everywhere: bool = False


def calls_in(line):
    """Return the tool and the arguments of each call in a line, as its hooks got them, by the call's id."""
    if line.get("type") == "assistant":
        blocks = line["message"]["content"]
        return {block["id"]: (block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"}
    payload = line.get("payload") or {}
    if payload.get("type") == "custom_tool_call":
        return {payload["call_id"]: (payload["name"], {"command": payload["input"]})}
    if payload.get("type") == "function_call":
        arguments = json.loads(payload["arguments"] or "{}")
        if "cmd" in arguments or "command" in arguments:
            return {payload["call_id"]: ("Bash", {"command": str(arguments.get("cmd") or arguments["command"])})}
        return {payload["call_id"]: (payload["name"], arguments)}
    return {}


def original_in(line):
    """Return a file's path and its content before an edit, if the line of the edit's result has them."""
    result = line.get("toolUseResult")
    if isinstance(result, dict) and isinstance(result.get("originalFile"), str):
        return result.get("filePath"), result["originalFile"]
    return None, ""


def edits_of(tool, arguments):
    if tool == "Write" and "content" in arguments:
        return [Edit(arguments["file_path"], None, arguments["content"])]
    if tool in ("Edit", "MultiEdit"):
        parts = arguments.get("edits") or [arguments]
        path = arguments["file_path"]
        parts = [one for one in parts if {"old_string", "new_string"} <= one.keys()]  # the host refused any other
        return [Edit(path, one["old_string"], one["new_string"], bool(one.get("replace_all"))) for one in parts]
    if tool == "apply_patch":
        return _edits_in_patch(arguments["command"])
    return []


def applied(edit, content):
    """Return a file's content after the edit. One whose old text is not there changes nothing."""
    if not edit.old:
        return edit.new
    if content is None:
        return None
    return content.replace(edit.old, edit.new, -1 if edit.everywhere else 1)


def _edits_in_patch(patch):
    edits, path = [], ""
    for line in patch.splitlines():
        heading, _, named = line.partition(" File: ")
        if heading == "*** Add":
            edits.append(Edit(named, None, ""))
        elif heading == "*** Delete":
            edits.append(Edit(named, None, None))
        elif heading == "*** Update" or line.startswith("@@"):
            if heading == "*** Update":
                path = named
            edits.append(Edit(path, "", ""))
        elif edits and edits[-1].new is not None and not line.startswith("***"):
            last, text = edits[-1], line[1:] + "\n"
            if not line.startswith("-"):
                last = last._replace(new=last.new + text)
            if not line.startswith("+") and last.old is not None:
                last = last._replace(old=last.old + text)
            edits[-1] = last
    return [edit for edit in edits if edit.old != ""]
