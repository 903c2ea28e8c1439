"""Excerpts of a project's files, for a briefing."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from flybridge.repo.git import git, is_checkout


def readable(checkout: Path, paths: Sequence[str]) -> dict[str, Path]:
    """Those of the paths that lead to a file inside the project which git does not ignore."""
    top = checkout.resolve()
    files = {path: (top / path).resolve() for path in paths if "\0" not in path}
    inside = {
        path: file.relative_to(top)
        for path, file in files.items()
        if file.is_relative_to(top) and file.is_file() and not {".git", ".flybridge"} & set(file.relative_to(top).parts)
    }
    ignored: list[str] = []
    if inside and is_checkout(top):
        names = "".join(f"./{name.as_posix()}\0" for name in inside.values()).encode()
        ignored = git(top, "check-ignore", "--stdin", "-z", stdin=names, ok=(0, 1)).split("\0")
    return {path: top / name for path, name in inside.items() if f"./{name.as_posix()}" not in ignored}


def excerpt(file: Path, start: int | None, end: int | None, limit: int) -> str | None:
    """Those lines, or the top of the file, in at most `limit` characters. None if it is not text."""
    text = ""
    try:
        with file.open(encoding="utf-8-sig", errors="replace") as lines:
            for line in islice(lines, (start or 1) - 1, end):
                text += line
                if len(text) > limit:
                    text = text[: limit - 1] + "…"
                    break
    except OSError:
        return None
    return None if "\0" in text else text
