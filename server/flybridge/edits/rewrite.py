"""What a tool call says that it will do to a file.

Hooks build these around every edit, so they are plain classes: `dataclasses` and `typing` are slow to import.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Literal

    Json = dict[str, Any]
    LineKind = Literal["pattern_in_lines", "drop_lines", "after_lines", "before_lines"]
    Kind = Literal["whole", "append", "delete", "copy", "first", "every", "hunk", "pattern"] | LineKind


class Rewrite:
    """One step of a change to a file's content.

    | Kind | Does |
    |---|---|
    | whole, append | Makes `new` the content, or adds it to the end |
    | delete | Removes the file |
    | copy | Takes the content of the file that `old` names. It becomes "whole" when the call opens |
    | first, every | Puts `new` in place of `old`, once or everywhere |
    | hunk | The same as "first", but only from where the last hunk ended |
    | pattern, pattern_in_lines | Does as `re.sub(old, new, …, count)`, on the whole text or on each of the `lines` |
    | drop_lines, after_lines, before_lines | Removes the `lines`, or adds the line `new` beside each |
    """

    def __init__(
        self, kind: Kind, old: str = "", new: str = "", count: int = 0, lines: Sequence[int | str] = ()
    ) -> None:
        self.kind = kind
        self.old = old
        self.new = new
        self.count = count
        self.lines = lines  # one or two of sed's addresses. With none, all lines


class Write:
    """A file that a call names as something it writes. A folder stands for the files in it."""

    def __init__(
        self, path: str, rewrites: Sequence[Rewrite] | None = None, pattern: str = "", sources: Sequence[str] = ()
    ) -> None:
        self.path = path
        self.rewrites = rewrites  # None if the call does not spell out what it writes
        self.pattern = pattern  # a regular expression that narrows a folder to some paths below it
        self.sources = sources  # the files whose content goes into it
        self.revises = False  # it works from the text that is there, as a formatter does

    def covers(self, file: str) -> bool:
        """True if this write may change the file: it is the path itself, or lies below it and matches the pattern."""
        if file == self.path:
            return True
        folder = os.path.join(self.path, "")
        if not file.startswith(folder):
            return False
        below = file.removeprefix(folder).replace(os.sep, "/")
        return not self.pattern or re.fullmatch(self.pattern, below, re.DOTALL) is not None

    @property
    def deletes(self) -> bool:
        return any(rewrite.kind == "delete" for rewrite in self.rewrites or ())

    @property
    def only_deletes(self) -> bool:
        return self.deletes and all(rewrite.kind == "delete" for rewrite in self.rewrites or ())

    @property
    def keeps_content(self) -> bool:
        """True if the write changes no line of an existing file, as with `touch` and `chmod`."""
        return self.rewrites is not None and all(one.kind == "append" and not one.new for one in self.rewrites)

    def document(self) -> Json:
        steps = None
        if self.rewrites is not None:
            steps = [vars(rewrite) for rewrite in self.rewrites]
        return vars(self) | {"rewrites": steps, "sources": list(self.sources)}

    @classmethod
    def from_document(cls, document: Json) -> Write:
        rewrites = None
        if document["rewrites"] is not None:
            rewrites = [Rewrite(**step) for step in document["rewrites"]]
        write = cls(document["path"], rewrites, document["pattern"], document["sources"])
        write.revises = document.get("revises", False)
        return write


def replacement(old: str, new: str, *, everywhere: bool = False) -> Rewrite:
    """Return the rewrite for an edit tool that replaces text. If `old` is empty, such a tool writes the whole file."""
    if not old:
        return Rewrite("whole", new=new)
    return Rewrite("every" if everywhere else "first", old, new)
