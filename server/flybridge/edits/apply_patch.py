"""The patches of the `apply_patch` tool, which OpenAI's models use in more than one host."""

import re

from flybridge.edits.rewrite import Rewrite, Write


def writes_in(patch: str) -> list[Write]:
    """Return what the patch does to each file, under the paths that it gives."""
    writes = []
    parts = re.split(r"(?m)^\*\*\* (Add|Update|Delete) File: (.*\S).*\n", patch + "\n")
    for verb, path, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if verb == "Add":
            writes.append(Write(path, [Rewrite("whole", new=_side(body, "+"))]))
        elif verb == "Delete":
            writes.append(Write(path, [Rewrite("delete")]))
        elif moved := re.match(r"\*\*\* Move to: (.*\S)", body):
            writes.append(Write(path, [Rewrite("delete")]))
            writes.append(Write(moved[1], [Rewrite("copy", path), *_hunks(body)], sources=[path]))
        else:
            writes.append(Write(path, _hunks(body)))
    return writes


def _hunks(body: str) -> list[Rewrite]:
    """Return the rewrites for the hunks of one file's part of a patch."""
    rewrites = []
    body = re.sub(r"(?m)^\*\*\* .*\n", "", body.partition("*** End Patch")[0])
    parts = ["", *re.split(r"(?m)^@@ ?(.*)\n", body)]
    for heading, lines in zip(parts[::2], parts[1::2], strict=True):
        old, new = _side(lines, " -"), _side(lines, " +")
        if heading and not old.startswith(heading):  # the heading is a line above the hunk, which locates it
            rewrites.append(Rewrite("hunk", f"{heading}\n", f"{heading}\n"))
        if old:
            rewrites.append(Rewrite("hunk", old, new))
        elif new:
            rewrites.append(Rewrite("append", new=new))
    return rewrites


def _side(lines: str, signs: str) -> str:
    """Return the lines of a hunk that begin with one of these signs, without the sign. An empty line is context."""
    signed = (line or " " for line in lines.split("\n")[:-1])
    return "".join(f"{line[1:]}\n" for line in signed if line[0] in signs)
