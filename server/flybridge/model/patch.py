"""Splitting a patch in git's format into its files."""

import codecs
import re

from flybridge.model.diff import ChangeKind, FileDiff

TOO_LARGE = "Too large to store"
_FILE_START = re.compile(r"(?m)^(?=diff --git )")
_COUNTS = re.compile(rf"(?m)^{TOO_LARGE}: \+(\d+) -(\d+)$")


def parse_patch(patch: str) -> list[FileDiff]:
    return [_file(part) for part in _FILE_START.split(patch) if part.startswith("diff --git ")]


def listed_only(file: FileDiff) -> FileDiff:
    """The file's header and line counts, without its hunks."""
    header = file.patch.partition("\n@@")[0]
    return _file(f"{header}\n{TOO_LARGE}: +{file.added} -{file.removed}\n")


def _file(patch: str) -> FileDiff:
    header, _, hunks = patch.partition("\n@@")
    first, *lines = header.split("\n")

    def field(prefix: str) -> str | None:
        return next((line.removeprefix(prefix) for line in lines if line.startswith(prefix)), None)

    kind: ChangeKind = "modified"
    old_path = None
    both = first.removeprefix("diff --git ")
    path = _unquoted(both[len(both) // 2 + 1 :]).removeprefix("b/")  # but for a rename, both names are the same
    if (source := field("rename from ")) and (target := field("rename to ")):
        kind, old_path, path = "renamed", _unquoted(source), _unquoted(target)
    elif field("new file mode "):
        kind = "added"
    elif field("deleted file mode "):
        kind = "deleted"
    if counts := _COUNTS.search(header):
        return FileDiff(path, kind, patch, old_path, int(counts[1]), int(counts[2]), listed_only=True)
    binary = field("Binary files ") is not None
    return FileDiff(path, kind, patch, old_path, hunks.count("\n+"), hunks.count("\n-"), listed_only=binary)


def _unquoted(name: str) -> str:
    """Git writes a name that has a quote, a backslash or a control character as a C string."""
    return codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace") if name.startswith('"') else name
