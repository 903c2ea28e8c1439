"""Stand-ins: the short texts that a snapshot holds in place of files that it does not store.

A stand-in is staged as a symlink. Git then shows its text in a separate part of the diff, whatever the other side is.
"""

import re

from flybridge.model.diff import FileDiff
from flybridge.model.patch import listed, parts_of

MODE = "120000"
BINARY = "it is binary"
_TAG = "flybridge-stand-in"
_SIDE = re.compile(rf"(?m)^([-+]){_TAG} (\d+) (\S+) (.*)$")
_STORED = re.compile(r"(?m)^(?:new|deleted) file mode (?!120000)(\d+)\nindex (\w+)\.\.(\w+)$")
_LINK_TARGET = re.compile(rf"\n\+(?!{_TAG})(.*)\n\\ No newline")


def text(mode: str, version: str, cause: str) -> bytes:
    """Return a stand-in's content. `cause` says why the file is not stored.

    `version` is the id that git would give the file or, if the file was not read, its size and times.
    """
    return f"{_TAG} {mode} {version} {cause}".encode(errors="replace")


def as_listed_file(file: FileDiff) -> FileDiff | None:
    """Turn the diff of a stand-in into a diff that lists the real file without content. Other diffs stay as they are.

    Returns None if the file did not change, and is merely stored in one snapshot and a stand-in in the other.
    """
    if _TAG not in file.patch:
        return file
    parts = [part.patch for part in parts_of(file)]
    links = "".join(part for part in parts if f" {MODE}\n" in part.partition("\n@@")[0] + "\n")
    sides = {sign: side for sign, *side in _SIDE.findall(links)}
    if not sides:
        return file
    mode, version, cause = sides.get("+") or sides["-"]
    stored = _STORED.search(file.patch)
    other_mode = MODE  # of a side that is not a stand-in
    if stored:
        other_mode, old_id, new_id = stored.groups()
        stored_id = old_id if old_id.strip("0") else new_id
        if other_mode == mode and version.startswith(stored_id):
            return None
    modes = {"-": other_mode, "+": other_mode} | {sign: side[0] for sign, side in sides.items()}
    hunks = ""
    if target := _LINK_TARGET.search(links):
        hunks = f"@@ -0,0 +1 @@\n+{target[1]}\n"
    return listed(file, modes["-"], modes["+"], cause, version, hunks)
