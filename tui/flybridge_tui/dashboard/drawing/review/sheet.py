"""All rows of a diff under review, as one list. Each file's rows are made again only when that file changes."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator

from flybridge.model.comment import Comment
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.drawing.review.file_list import list_lines
from flybridge_tui.dashboard.drawing.review.file_rows import Options, comment_rows, rows_for
from flybridge_tui.dashboard.state.review.diff_rows import DiffRows
from flybridge_tui.dashboard.state.review.file_progress import FileProgress, Placed
from flybridge_tui.dashboard.state.review.rows import Row
from flybridge_tui.dashboard.state.view import WHOLE_TREE


class Sheet:
    def __init__(self, loaded: DiffRows, options: Options, earlier: "Sheet | None" = None) -> None:
        """Lay out a diff. What the person has unfolded in the `earlier` sheet stays so, in files that are the same."""
        self.loaded, self.options = loaded, options
        self.rows: list[Row] = []
        self.starts: list[int] = []  # the row of each file's heading, and last the row that follows all files
        self.unseen_hunks = self.all_hunks = 0
        self.strays: list[Comment] = []
        self._listed: dict[tuple[int, int, int], list[Line]] = {}
        self.authors = sorted({name for file in loaded.files for name in file.authors})
        self._rows_by_file: dict[FileProgress, list[Row]] = {}
        if earlier:
            self._rows_by_file = earlier._rows_by_file
        known = {progress.file: progress for progress in self._rows_by_file}
        self.files = [known.get(file) or FileProgress(file) for file in loaded.files]
        self._rows_by_file = {one: self._rows_by_file[one] for one in self.files if one.file in known}
        if earlier and earlier.loaded.outside_changes == loaded.outside_changes:
            self.update(one for one in self.files if one.file not in known)
        else:
            self.update(self.files)

    def update(self, changed: Iterable[FileProgress]) -> None:
        """Take in the present marks and comments of these files."""
        notebook, subject = self.loaded.notebook, self.loaded.subject
        for progress in changed:
            progress.take_marks(notebook.seen)
            progress.take_comments(notebook.comments, subject, is_present=subject == WHOLE_TREE)
            self._rows_by_file[progress] = rows_for(progress, self.options)
        self._join()

    def rearrange(self, options: Options) -> None:
        self.options = options
        self._rows_by_file = {progress: rows_for(progress, options) for progress in self.files}
        self._join()

    def index_at(self, row: int) -> int | None:
        """Return the index of the file that a row belongs to. None for the rows that follow all files."""
        index = bisect_right(self.starts, row) - 1
        if 0 <= index < len(self.files):
            return index
        return None

    def file_at(self, row: int) -> FileProgress | None:
        index = self.index_at(row)
        return None if index is None else self.files[index]

    @property
    def open_comments(self) -> int:
        """Return how many sent comments this diff shows."""
        placed = (one.comment for progress in self.files for one in progress.comments)
        return sum(map(_was_sent, (*placed, *self.strays)))

    def listed(self, first: int, count: int, width: int) -> list[Line]:
        """Return the list's lines for so many files from that one on. Most keys leave them as they are."""
        if (first, count, width) not in self._listed:
            self._listed = {(first, count, width): list_lines(self.files[first : first + count], self.authors, width)}
        return self._listed[first, count, width]

    def rows_of(self, index: int) -> range:
        return range(self.starts[index], self.starts[index + 1])

    def next_to_read(self, start: int) -> int | None:
        """Return the first row from `start` on, and around the end, with an unseen line or an answered comment."""
        found = None
        for index, progress in enumerate(self.files):
            if progress.unseen or progress.comments:
                for row in self._to_read_in(index):
                    if row >= start:
                        return row
                    if found is None:
                        found = row
                    if self.starts[index + 1] <= start:
                        break
        strays = (row for row in range(self.starts[-1], len(self.rows)) if _was_sent(self.rows[row].comment))
        return next((row for row in strays if row >= start or found is None), found)

    def _to_read_in(self, index: int) -> Iterator[int]:
        progress, rows = self.files[index], self.rows_of(index)
        answered = [placed.comment for placed in progress.comments if placed.is_answered]
        if progress.unseen and (progress.is_folded(shows_seen=self.options.shows_seen) or not progress.unseen_hunks):
            yield rows.start
        for row in rows:
            if self.rows[row].comment in answered or not progress.unseen.isdisjoint(self.rows[row].changes):
                yield row

    def _join(self) -> None:
        self.rows, self.starts, self._listed = [], [], {}
        self.unseen_hunks = self.all_hunks = 0
        for progress in self.files:
            self.starts.append(len(self.rows))
            self.rows += self._rows_by_file[progress]
            unseen, count = progress.counts
            self.unseen_hunks += unseen
            self.all_hunks += count
        self.starts.append(len(self.rows))
        self.strays = self._strays()
        if self.strays:
            title = Row("note", "Comments on files that are no longer changed")
            self.rows.append(title)
            for comment in self.strays:
                self.rows += comment_rows(Placed(comment, None, "gone"), title, self.options.width)
        if self.files and not self.unseen_hunks:
            self.rows.append(Row("end"))

    def _strays(self) -> list[Comment]:
        """Return this diff's comments whose files have left it."""
        loaded = self.loaded
        if not loaded.notebook.comments or loaded.diff.changes.unavailable:
            return []
        paths = {path for file in loaded.files for path in file.diff.paths}
        own = (one for one in loaded.notebook.comments if one.shown_in == loaded.subject)
        return [one for one in own if one.anchor.path not in paths]


def _was_sent(comment: Comment | None) -> bool:
    return bool(comment and comment.sent_to)
