"""Splitting a patch in git's format into its files."""

import codecs
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import groupby

from flybridge.masking import mask_for
from flybridge.model.diff import ChangeKind, FileDiff

PATCH_BYTES = 20 * 1024 * 1024
TOO_LARGE = "Too large to store"
_CAUSE = "Listed only: "
_START = "diff --git "
_MASKED = "Masked: "
# Git refuses a whole patch in which this line stands between a file's header and its hunks.
_MASKED_LINE = f"{_MASKED}a secret was taken out of these lines, so they must not be applied"
_FILE_START = re.compile(rf"(?m)^(?={_START})")
_OLD_MODE = re.compile(r"\n(?:old|deleted file) mode (\d+)")
_NEW_MODE = re.compile(r"\nnew (?:file )?mode (\d+)")
_MODES = {"100644": "a file", "100755": "an executable file", "120000": "a symlink", "160000": "a submodule"}
_COUNTS = re.compile(rf"(?m)^{TOO_LARGE}: \+(\d+) -(\d+)$")


def parse_patch(patch: str) -> list[FileDiff]:
    """Bytes that are not UTF-8 may be given as surrogates."""
    same_file = groupby(_split(patch), key=lambda part: part.partition("\n")[0])
    return [_joined([_file(part) for part in group]) for _, group in same_file]


def parts_of(file: FileDiff) -> list[FileDiff]:
    """The file itself or, if its type changed, the delete and the add. Each has one header, then only hunks."""
    if f"\n{_START}" not in file.patch:
        return [file]
    return [_file(part) for part in _split(file.as_bytes().decode(errors="surrogateescape"))]


def mode_change(file: FileDiff) -> tuple[str, str] | None:
    """What it was and what it is, such as "a file" and "a symlink", if they differ."""
    old, new = (mode.search(file.patch) for mode in (_OLD_MODE, _NEW_MODE))
    return (_MODES.get(old[1], old[1]), _MODES.get(new[1], new[1])) if old and new else None


def within_limit(files: Sequence[FileDiff], limit: int = PATCH_BYTES) -> list[FileDiff]:
    """The largest files lose their hunks, until the patch fits."""
    kept = list(files)
    sizes = [len(file.as_bytes()) for file in files]
    excess = sum(sizes) - limit
    for place in sorted(range(len(files)), key=sizes.__getitem__, reverse=True):
        if excess <= 0:
            break
        kept[place] = _joined([_listed_only(part) for part in parts_of(files[place])])
        excess -= sizes[place] - len(kept[place].as_bytes())
    return kept


def listed(file: FileDiff, old_mode: str, new_mode: str, cause: str, hunks: str) -> FileDiff:
    """Without its content. To git it is a binary file, so `git apply` refuses it rather than making an empty one."""
    first = file.as_bytes().decode(errors="surrogateescape").partition("\n")[0]
    both = first.removeprefix(_START)
    old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
    modes = f"old mode {old_mode}\nnew mode {new_mode}\n" if old_mode != new_mode else ""
    header = {
        "added": f"new file mode {new_mode}\nBinary files /dev/null and {new}",
        "deleted": f"deleted file mode {old_mode}\nBinary files {old} and /dev/null",
    }.get(file.kind, f"{modes}index 0000000..0000000\nBinary files {old} and {new}")
    return _file(f"{first}\n{header} differ\n{_CAUSE}{cause}\n{hunks}")


def without_secrets(patch: bytes) -> bytes:
    """Return the patch as it may leave this machine. Each line stays a line, with its sign."""
    from flybridge.masking.shapes import spans_in

    def mask(content: bytes) -> bytes:
        for start, end in reversed(spans_in(content)):
            first, *others = content[start:end].split(b"\n")
            lines = [mask_for(first), *(line[:1] + mask_for(line[1:]) for line in others)]
            content = content[:start] + b"\n".join(lines) + content[end:]
        return content

    return with_hunks_changed(patch, mask)


def with_hunks_changed(patch: bytes, change: Callable[[bytes], bytes]) -> bytes:
    """Return the patch with each file's hunks passed through `change`. A file that differs is marked as masked."""
    parts = []
    for part in re.split(_FILE_START.pattern.encode(), patch):
        header, start, hunks = part.partition(b"\n@@")
        if (changed := change(hunks)) != hunks and not header.endswith(_MASKED_LINE.encode()):
            header += b"\n" + _MASKED_LINE.encode()
        parts.append(header + start + changed)
    return b"".join(parts)


def _split(patch: str) -> list[str]:
    return [part for part in _FILE_START.split(patch) if part.startswith(_START)]


def _listed_only(file: FileDiff) -> FileDiff:
    header = file.patch.partition("\n@@")[0].removesuffix("\n")
    patch = f"{header}\n{TOO_LARGE}: +{file.added} -{file.removed}\n"
    return replace(file, patch=patch, listed_only=True, original=None)


def _joined(parts: list[FileDiff]) -> FileDiff:
    """Git writes a change of type, such as from a file to a symlink, as a delete and an add."""
    if len(parts) == 1:
        return parts[0]
    return FileDiff(
        parts[0].path,
        "modified",
        "".join(part.patch for part in parts),
        added=sum(part.added for part in parts),
        removed=sum(part.removed for part in parts),
        listed_only=any(part.listed_only for part in parts),
        original=b"".join(part.as_bytes() for part in parts),
        masked=any(part.masked for part in parts),
    )


def _file(patch: str) -> FileDiff:
    header, _, hunks = patch.partition("\n@@")
    path, kind, old_path = _names(header)
    added, removed = hunks.count("\n+"), hunks.count("\n-")
    if too_large := _COUNTS.search(header):
        added, removed = int(too_large[1]), int(too_large[2])
    listed_only = bool(too_large or _field(header, "Binary files "))
    content = patch.encode(errors="surrogateescape")
    text = content.decode(errors="replace")
    original = None if text == patch else content
    cause, masked = _field(header, _CAUSE), bool(_field(header, _MASKED))
    return FileDiff(path, kind, text, old_path, added, removed, listed_only, original, cause, masked)


def _names(header: str) -> tuple[str, ChangeKind, str | None]:
    if source := _field(header, "rename from "):
        return _unquoted(_field(header, "rename to ")), "renamed", _unquoted(source)
    both = _field(header, _START)  # the same name twice, so a space in it misleads nobody
    path = _unquoted(both[len(both) // 2 + 1 :]).removeprefix("b/")
    if _field(header, "new file mode "):
        return path, "added", None
    return path, "deleted" if _field(header, "deleted file mode ") else "modified", None


def _field(header: str, prefix: str) -> str:
    return next((line.removeprefix(prefix) for line in header.split("\n") if line.startswith(prefix)), "")


def _unquoted(name: str) -> str:
    """Git writes a name that has a quote, a backslash or a control character as a C string."""
    content = name.encode(errors="surrogateescape")
    if name.startswith('"'):
        content = codecs.escape_decode(content[1:-1])[0]
    return content.decode(errors="replace")
