"""Splitting a patch in git's format into its files."""

import codecs
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from itertools import groupby

from flybridge.masking import mask_for
from flybridge.model.diff import ChangeKind, FileDiff

PATCH_BYTES = 20 * 1024 * 1024
TOO_LARGE = "Too large to store"
_CAUSE = "Listed only: "
_VERSION = "Version: "
_START = "diff --git "
_MASKED = "Masked: "
# Git refuses a whole patch in which this line stands between a file's header and its hunks.
_MASKED_LINE = f"{_MASKED}a secret was taken out of these lines, so they must not be applied"
_FILE_START = re.compile(rf"(?m)^(?={_START})")
_HUNK_START = re.compile(r"(?m)^(?=@@ )")
_OLD_MODE = re.compile(r"\n(?:old|deleted file) mode (\d+)")
_NEW_MODE = re.compile(r"\nnew (?:file )?mode (\d+)")
_MODES = {"100644": "a file", "100755": "an executable file", "120000": "a symlink", "160000": "a submodule"}
_COUNTS = re.compile(rf"(?m)^{TOO_LARGE}: \+(\d+) -(\d+)$")


def parse_patch(patch: str) -> list[FileDiff]:
    """Split a patch into one `FileDiff` for each file. Bytes that are not UTF-8 may be given as surrogates."""
    same_file = groupby(_split(patch), key=lambda part: part.partition("\n")[0])
    return [_join_parts([_parse_file(part) for part in group]) for _, group in same_file]


def parts_of(file: FileDiff) -> list[FileDiff]:
    """Return the file's diff as a list: the diff itself or, if the file's type changed, the delete and the add.

    Each part has one header, followed only by hunks.
    """
    if f"\n{_START}" not in file.patch:
        return [file]
    return [_parse_file(part) for part in _split(file.as_bytes().decode(errors="surrogateescape"))]


def mode_change(file: FileDiff) -> tuple[str, str] | None:
    """Return the file's old and new type in words, such as ("a file", "a symlink"). None if they are the same."""
    old, new = (mode.search(file.patch) for mode in (_OLD_MODE, _NEW_MODE))
    if not (old and new):
        return None
    return _MODES.get(old[1], old[1]), _MODES.get(new[1], new[1])


def within_limit(files: Sequence[FileDiff], limit: int = PATCH_BYTES) -> list[FileDiff]:
    """Return the diffs cut down to `limit` bytes in all, by dropping the hunks of the largest files first."""
    kept = list(files)
    sizes = [len(file.as_bytes()) for file in files]
    excess = sum(sizes) - limit
    for place in sorted(range(len(files)), key=sizes.__getitem__, reverse=True):
        if excess <= 0:
            break
        kept[place] = _join_parts([_listed_only(part) for part in parts_of(files[place])])
        excess -= sizes[place] - len(kept[place].as_bytes())
    return kept


def listed(file: FileDiff, old_mode: str, new_mode: str, cause: str, version: str, hunks: str) -> FileDiff:
    """Return a diff that names the file, the `cause` for which its content is left out, and that content's `version`.

    Git reads it as a binary file's diff, so `git apply` refuses it rather than making an empty file.
    """
    first = file.as_bytes().decode(errors="surrogateescape").partition("\n")[0]
    both = first.removeprefix(_START)
    old, new = both[: len(both) // 2], both[len(both) // 2 + 1 :]
    if file.kind == "added":
        header = f"new file mode {new_mode}\nBinary files /dev/null and {new}"
    elif file.kind == "deleted":
        header = f"deleted file mode {old_mode}\nBinary files {old} and /dev/null"
    else:
        header = f"index 0000000..0000000\nBinary files {old} and {new}"
        if old_mode != new_mode:
            header = f"old mode {old_mode}\nnew mode {new_mode}\n{header}"
    return _parse_file(f"{first}\n{header} differ\n{_CAUSE}{cause}\n{_VERSION}{version}\n{hunks}")


def content_id(file: FileDiff) -> str:
    """Return the start of git's id for the content of a file that is only listed, or "" if the diff does not tell it.

    Of a deleted file, that is the content which it had.
    """
    header = file.patch.partition("\n@@")[0]
    old, _, new = _header_field(header, "index ").partition("..")
    name = _header_field(header, _VERSION) or (old if file.kind == "deleted" else new)
    if found := re.match(r"(?!0{7})[0-9a-f]{7}", name):
        return found[0]
    return ""


def with_only(file: FileDiff, wanted: Container[int]) -> FileDiff:
    """Return the file's diff with only the hunks that have these indexes. A change of type stays whole."""
    if len(parts_of(file)) > 1:
        return file
    header, *hunks = _HUNK_START.split(file.as_bytes().decode(errors="surrogateescape"))
    return _parse_file(header + "".join(hunk for index, hunk in enumerate(hunks) if index in wanted))


def without_secrets(patch: bytes) -> bytes:
    """Return the patch with its secrets masked, so that it may leave this machine. Each line keeps its `+` or `-`."""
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


def _join_parts(parts: list[FileDiff]) -> FileDiff:
    """Join the parts of one file's diff. Git writes a change of type (file to symlink) as a delete and an add."""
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


def _parse_file(patch: str) -> FileDiff:
    header, _, hunks = patch.partition("\n@@")
    path, kind, old_path = _path_and_kind(header)
    added, removed = hunks.count("\n+"), hunks.count("\n-")
    if too_large := _COUNTS.search(header):
        added, removed = int(too_large[1]), int(too_large[2])
    listed_only = bool(too_large or _header_field(header, "Binary files "))
    content = patch.encode(errors="surrogateescape")
    text = content.decode(errors="replace")
    original = None if text == patch else content
    cause, masked = _header_field(header, _CAUSE), bool(_header_field(header, _MASKED))
    return FileDiff(path, kind, text, old_path, added, removed, listed_only, original, cause, masked)


def _path_and_kind(header: str) -> tuple[str, ChangeKind, str | None]:
    if source := _header_field(header, "rename from "):
        return _unquoted(_header_field(header, "rename to ")), "renamed", _unquoted(source)
    both = _header_field(header, _START)  # the same name twice, so a space in it misleads nobody
    path = _unquoted(both[len(both) // 2 + 1 :]).removeprefix("b/")
    if _header_field(header, "new file mode "):
        return path, "added", None
    if _header_field(header, "deleted file mode "):
        return path, "deleted", None
    return path, "modified", None


def _header_field(header: str, prefix: str) -> str:
    return next((line.removeprefix(prefix) for line in header.split("\n") if line.startswith(prefix)), "")


def _unquoted(name: str) -> str:
    """Decode a file name. Git writes a name that has a quote, a backslash or a control character as a C string."""
    content = name.encode(errors="surrogateescape")
    if name.startswith('"'):
        content = codecs.escape_decode(content[1:-1])[0]
    return content.decode(errors="replace")
