"""Finding the secrets that a change adds, and stopping a commit or a merge at them."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError
from flybridge.model.file_roles import is_docs, is_test
from flybridge.model.hunks import hunks_of
from flybridge.model.wording import listing, one_line

_LARGEST_FILE = 5 * 1024 * 1024
_MEMBER_IN_CODE = re.compile(rb"[a-z]\.[A-Za-z]\w+")  # `s.handleRequest` has the form of an old Vault token
_EXAMPLE_FILE = re.compile(r"example|sample|template|\.dist$", re.IGNORECASE)


class Secret(NamedTuple):
    path: str
    line: int
    shape: str  # the name of the rule that found it, such as "github-pat"
    value: bytes  # never stored or shown

    @property
    def place(self) -> str:
        return f"{one_line(self.path, 400)}:{self.line}"


class SecretError(ConflictError):
    """Raised when the person must say whether lines with a secret are to go into git's history."""

    def __init__(self, label: str, secrets: Sequence[Secret], way_on: str) -> None:
        places = listing(dict.fromkeys(f"{secret.place} ({secret.shape})" for secret in secrets))
        self.cause = f"The lines of {label} hold what looks like a secret: {places}."
        super().__init__(f"{self.cause} Take it out, or {way_on}.")


def in_content(path: str, content: bytes) -> list[Secret]:
    """Return the secrets in a text file's content.

    Tests, docs and examples are full of made-up passwords, so there only a provider's own form of key counts.
    """
    from flybridge.masking.shapes import LOOSE_SHAPES, shapes_in

    if b"\0" in content[:8000]:
        return []
    is_made_up = is_test(path) or is_docs(path) or _EXAMPLE_FILE.search(path)
    secrets: dict[int, Secret] = {}
    for (start, end), shape in sorted(shapes_in(content), key=lambda found: found[1] in LOOSE_SHAPES):
        if not (is_made_up and shape in LOOSE_SHAPES) and not _MEMBER_IN_CODE.fullmatch(content[start:end]):
            line = content.count(b"\n", 0, start) + 1
            secrets.setdefault(line, Secret(path, line, shape, content[start:end]))
    return sorted(secrets.values())


def in_patch(files: Sequence[FileDiff]) -> list[Secret]:
    """Return the secrets in a patch's added lines. One that was there before, or only moved, is not among them."""
    hunks = [(file.path, hunk.lines) for file in files for hunk in hunks_of(file)]
    before = "\n".join(line.text for _, lines in hunks for line in lines if line.sign != "+").encode()
    return [secret for secret in in_new_side(files) if secret.value not in before]


def in_new_side(files: Sequence[FileDiff]) -> list[Secret]:
    """Return the secrets that a patch shows on its new side, in the hunks that add lines."""
    secrets = []
    for file in files:
        hunks = (hunk.lines for hunk in hunks_of(file) if any(line.sign == "+" for line in hunk.lines))
        lines = [line for hunk in hunks for line in hunk if line.sign != "-"]
        for secret in in_content(file.path, "\n".join(line.text for line in lines).encode()):
            secrets.append(secret._replace(line=lines[secret.line - 1].number))
    return secrets


def still_in(checkout: Path, secrets: Sequence[Secret]) -> list[Secret]:
    """Return those of the secrets that their files still hold, each at its present line."""
    kept = []
    for secret in secrets:
        content = content_of(checkout / secret.path).replace(b"\r\n", b"\n")
        if secret.value in b"\n".join(content.split(b"\n")[secret.line - 1 :][: secret.value.count(b"\n") + 1]):
            kept.append(secret)
        elif (start := content.find(secret.value)) >= 0:
            kept.append(secret._replace(line=content.count(b"\n", 0, start) + 1))
    return kept


def content_of(file: Path) -> bytes:
    """Return the start of an ordinary file, or nothing if it is gone, a link or cannot be read."""
    try:
        if file.is_symlink() or not file.is_file():
            return b""
        with file.open("rb") as stream:
            return stream.read(_LARGEST_FILE)
    except OSError:
        return b""
