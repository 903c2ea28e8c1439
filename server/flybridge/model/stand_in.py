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
_STORED = re.compile(r"(?m)^(?:new|deleted) file mode (100\d+)\nindex (\w+)\.\.(\w+)$")


def text(mode: str, version: str, cause: str) -> bytes:
    """`version` is the id that git would give the content or, if that was not read, the file's size and times."""
    return f"{_TAG} {mode} {version} {cause}".encode(errors="replace")


def resolved(file: FileDiff) -> FileDiff | None:
    """The file as its diff has it. None if it did not change, and only came to be stored or ceased to be."""
    if _TAG not in file.patch:
        return file
    links = [part.patch for part in parts_of(file) if f" {MODE}\n" in part.patch.partition("\n@@")[0]]
    sides = _SIDE.findall("".join(links))
    if not sides:
        return file
    _, mode, version, cause = max(sides, key=lambda side: side[0] == "+")
    if stored := _STORED.search(file.patch):
        content = stored[2] if stored[2].strip("0") else stored[3]
        if stored[1] == mode and version.startswith(content):
            return None
    return listed(file, mode, cause)
