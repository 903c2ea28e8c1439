"""Excerpts of a project's files, for a briefing."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO

from flybridge import stored_paths
from flybridge.repo.checkout import is_checkout
from flybridge.repo.git import entries
from flybridge.repo.snapshots.private_git import PrivateGit

_PIECE = 65_536  # a generated file may be one enormous line


def readable(board: Path, checkout: Path, paths: Sequence[str]) -> dict[str, Path]:
    """Return the real file for each path that leads to a file inside the project which git does not ignore."""
    top = checkout.resolve()
    files = {path: Path(os.path.realpath(top / path)) for path in paths if os.path.isfile(top / path)}
    inside = [file for file in files.values() if top in file.parents and ".git" not in file.relative_to(top).parts]
    if top in board.parents:
        inside = [file for file in inside if board not in file.parents]
    if not inside:
        return {}
    shown = _not_ignored(board, top, inside)
    return {path: file for path, file in files.items() if file in shown}


def _not_ignored(board: Path, checkout: Path, files: list[Path]) -> set[Path]:
    """Return the files that git does not ignore.

    Git answers only for its own repository. So for a file in an inner repository, the outer one is asked about that
    folder, and then the inner one about the file.
    """
    groups: dict[Path, list[Path]] = {}
    for file in files:
        inner = (folder for folder in reversed(file.parents) if checkout in folder.parents and is_checkout(folder))
        groups.setdefault(next(inner, file), []).append(file)
    names = {f"./{entry.relative_to(checkout).as_posix()}": entry for entry in groups}
    stdin = b"".join(os.fsencode(name) + b"\0" for name in names)
    git = PrivateGit(board / stored_paths.SNAPSHOTS, checkout)
    for name in entries(git.run("check-ignore", "--stdin", "-z", stdin=stdin, ok=(0, 1))):
        del groups[names[name]]
    shown: set[Path] = set()
    for entry, group in groups.items():
        if entry.is_dir():
            shown |= _not_ignored(board, entry, group)
        else:
            shown.add(entry)
    return shown


def excerpt(file: Path, start: int | None, end: int | None, limit: int) -> str | None:
    """Return the lines from `start` to `end`, or the top of the file, cut to `limit` characters.

    Returns None if the file cannot be read or is not text.
    """
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = _lines(stream, start or 1, end, limit)
    except OSError:
        return None
    if "\0" in text:
        return None
    if len(text) > limit:
        return text[: limit - 1] + "…"
    return text


def _lines(stream: TextIO, start: int, end: int | None, limit: int) -> str:
    text, number = "", 1
    while len(text) <= limit and (end is None or number <= end) and (piece := stream.readline(_PIECE)):
        if number >= start:
            text += piece
        if piece.endswith("\n"):
            number += 1
    return text
