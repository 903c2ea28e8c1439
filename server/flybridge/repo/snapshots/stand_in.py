"""What a snapshot holds in place of a file that it does not store, and how a diff lists that file.

A stand-in is entered as a symlink. Git then writes its text in a part of its own, whatever the other side is.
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
    """`version` is the id that git would give the content or, if that was not read, the file's size and times."""
    return f"{_TAG} {mode} {version} {cause}".encode(errors="replace")


def resolved(file: FileDiff) -> FileDiff | None:
    """The file as its diff has it. None if it did not change, and only came to be stored or ceased to be."""
    if _TAG not in file.patch:
        return file
    parts = [part.patch for part in parts_of(file)]
    links = "".join(part for part in parts if f" {MODE}\n" in part.partition("\n@@")[0] + "\n")
    sides = {sign: side for sign, *side in _SIDE.findall(links)}
    if not sides:
        return file
    mode, version, cause = sides.get("+") or sides["-"]
    stored = _STORED.search(file.patch)
    if stored and stored[1] == mode and version.startswith(stored[2] if stored[2].strip("0") else stored[3]):
        return None
    old_mode, new_mode = (sides[sign][0] if sign in sides else stored[1] if stored else MODE for sign in "-+")
    target = _LINK_TARGET.search(links)
    return listed(file, old_mode, new_mode, cause, f"@@ -0,0 +1 @@\n+{target[1]}\n" if target else "")
