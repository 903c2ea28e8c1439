"""How far the person has come with one file: what is unseen, where their comments stand, and what they unfolded."""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from flybridge.model.comment import Comment, Fate, find
from flybridge.model.hunks import Place
from flybridge_tui.dashboard.state.review.shown_file import ShownFile

MORE_CONTEXT = 20  # lines on each side


class Placed(NamedTuple):
    comment: Comment
    below: Place | None  # None is the file's heading
    fate: Fate | None  # None where that cannot be told

    @property
    def is_answered(self) -> bool:
        """True if the comment was sent, and its lines have changed since."""
        return bool(self.comment.sent_to) and self.fate in ("changed", "gone")


class FileProgress:
    def __init__(self, file: ShownFile) -> None:
        self.file = file
        self.unseen: set[Place] = set()
        self.novel: set[Place] = set()  # the unseen lines that were not seen with other neighbours either
        self.unseen_hunks: set[int] = set()
        self.comments: list[Placed] = []
        self.drawn: set[Place] = set()  # the changed lines that have been on the screen
        self.is_unfolded = False
        self.unfolded_hunks: set[int] = set()
        self.revealed: set[int] = set()  # the numbers of the lines outside hunks that the person asked to see

    def take_marks(self, seen: Container[str]) -> None:
        file = self.file
        self.unseen = {place for place, fingerprint in file.fingerprints.items() if not fingerprint.is_in(seen)}
        self.novel = {place for place in self.unseen if file.fingerprints[place].bare not in seen}
        self.unseen_hunks = {
            index for index, places in enumerate(file.changes_by_hunk) if not self.unseen.isdisjoint(places)
        }

    def take_comments(self, comments: Sequence[Comment], subject: int | str, *, is_present: bool) -> None:
        """Find the places of the comments on this file. `is_present` says that the diff is of the files as they are."""
        self.comments = []
        for comment in (comment for comment in comments if comment.anchor.path in self.file.diff.paths):
            lines = self.file.lines_in_context
            fate, index = find(comment.anchor, lines)
            below = None if index is None else lines[index].place
            if fate == "gone" and not is_present and comment.shown_in != subject:
                continue  # it is on another work's lines in this file
            if self.file.hunks and (is_present or self.file.text is not None):
                self.comments.append(Placed(comment, below, fate))
            else:
                self.comments.append(Placed(comment, below, None))

    @property
    def counts(self) -> tuple[int, int]:
        """Return how many of its hunks are unseen, and how many it has. A file that is read as a whole has one."""
        if self.file.is_generated or not self.file.hunks:
            return int(bool(self.unseen)), 1
        return len(self.unseen_hunks) or int(bool(self.unseen)), len(self.file.hunks)

    @property
    def is_begun(self) -> bool:
        return len(self.unseen) < len(self.file.fingerprints)

    def is_folded(self, *, shows_seen: bool) -> bool:
        """True if only the file's heading is shown."""
        if self.is_unfolded or self.comments:
            return False
        if self.file.is_generated:
            return True
        return not self.unseen and not shows_seen

    def unfold(self) -> None:
        self.is_unfolded, self.unfolded_hunks = True, set(range(len(self.file.hunks)))

    def fold_again(self, places: Collection[Place]) -> None:
        """Forget that the hunks of these lines were unfolded, now that they are seen."""
        self.unfolded_hunks -= {
            index for index, own in enumerate(self.file.changes_by_hunk) if any(place in places for place in own)
        }
        if not self.unseen:
            self.is_unfolded, self.revealed = False, set()

    def reveal_around(self, hunk: int) -> bool:
        """Show more of the file above and below a hunk. False if there is no more."""
        lines, last = self.file.hunks[hunk].lines, len(self.file.text or ())
        start, end = lines[0].number - 1, lines[-1].number + 1
        while start in self.revealed:
            start -= 1
        while end in self.revealed:
            end += 1
        more = {*range(start - MORE_CONTEXT + 1, start + 1), lines[-1].number, *range(end, end + MORE_CONTEXT)}
        outside = {row.new for row in self.file.rows_in_context if row.hunk < 0}
        is_more = bool(more & outside - self.revealed)
        self.revealed |= {number for number in more if 1 <= number <= last}
        return is_more
