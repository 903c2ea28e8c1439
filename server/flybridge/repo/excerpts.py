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
    """Those of the paths that lead to a file inside the project which git does not ignore."""
    top = checkout.resolve()
    files = {path: Path(os.path.realpath(top / path)) for path in paths if os.path.isfile(top / path)}
    inside = [file for file in files.values() if top in file.parents and ".git" not in file.relative_to(top).parts]
    if top in board.parents:
        inside = [file for file in inside if board not in file.parents]
    shown = _not_ignored(board, top, inside) if inside else set()
    return {path: file for path, file in files.items() if file in shown}


def _not_ignored(board: Path, checkout: Path, files: list[Path]) -> set[Path]:
    """Git answers only for its own repository, so an inner one is asked about as a folder, then asked itself."""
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
        shown |= _not_ignored(board, entry, group) if entry.is_dir() else {entry}
    return shown


def excerpt(file: Path, start: int | None, end: int | None, limit: int) -> str | None:
    """Those lines, or the top of the file, in at most `limit` characters. None if it is not text."""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as stream:
            text = _lines(stream, start or 1, end, limit)
    except OSError:
        return None
    if "\0" in text:
        return None
    return text if len(text) <= limit else text[: limit - 1] + "…"


def _lines(stream: TextIO, start: int, end: int | None, limit: int) -> str:
    text, number = "", 1
    while len(text) <= limit and (end is None or number <= end) and (piece := stream.readline(_PIECE)):
        if number >= start:
            text += piece
        number += piece.endswith("\n")
    return text
