"""Small functions that the hosts share for reading hook payloads."""

from __future__ import annotations

import json
import os

from flybridge import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.edits.rewrite import Write
    from flybridge.hosts.step import Json, ToolCall

PATH_KEYS = ("file_path", "notebook_path", "path", "dir_path")


def text_in(values: Json, *keys: str) -> str:
    """Return the first text that is not empty under any of these keys, or ""."""
    for key in keys:
        text = values.get(key)
        if text and isinstance(text, str):
            return text
    return ""


def object_in(values: Json, key: str) -> Json:
    """Return the JSON object under this key, or an empty one if something else is there."""
    value = values.get(key)
    return value if isinstance(value, dict) else {}


def shortened(path: str, cwd: str | None) -> str:
    """Return the path relative to `cwd` if it lies inside, and otherwise as it is."""
    return path.removeprefix(os.path.join(cwd or os.curdir, ""))


def call_key(tool: str, arguments: Json, cwd: str) -> str:
    """Return a key by which a permission prompt finds its call, though it has no id and may word the arguments anew."""
    if command := text_in(arguments, "command"):
        return _digest(command)
    if path := text_in(arguments, *PATH_KEYS).replace("\0", ""):
        return _digest(system.real_path(os.path.join(cwd, path)))
    return _digest(tool)


def call_digest(tool: str, arguments: Json) -> str:
    """Return a stand-in for a call's id, for a host that gives it none."""
    return _digest(json.dumps([tool, arguments], sort_keys=True))


def text_edit_in(call: ToolCall) -> Write:
    """Return the write of a tool that gives a file's whole content, or texts to replace in it."""
    from flybridge.edits.rewrite import Rewrite, Write, replacement

    arguments = call.arguments
    if "content" in arguments:
        return Write(call.paths[0], [Rewrite("whole", new=text_in(arguments, "content"))])
    rewrites = []
    for edit in arguments.get("edits") or [arguments]:
        if isinstance(edit, dict) and "old_string" in edit:
            everywhere = any(edit.get(option) is True for option in ("replace_all", "replaceAll", "allow_multiple"))
            old, new = text_in(edit, "old_string"), text_in(edit, "new_string")
            rewrites.append(replacement(old, new, everywhere=everywhere))
    return Write(call.paths[0], rewrites or None)


def _digest(text: str) -> str:
    return f"{int.from_bytes(text.encode(errors='replace')) % 2_654_435_761:08x}"  # a hash that needs no import
