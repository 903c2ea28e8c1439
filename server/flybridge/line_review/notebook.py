"""The person's seen marks and comments on one board, held in memory and written through to their files."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from flybridge.masking import masked
from flybridge.model.comment import Comment
from flybridge.model.errors import StorageError
from flybridge.store.user import review_files


class Notebook:
    """One thread may `refresh` it while another marks and comments."""

    def __init__(self, board: Path) -> None:
        self.seen: set[str] = set()
        self.comments: list[Comment] = []
        self.damaged: list[Path] = []  # files of comments that cannot be read
        self.outside_changes = 0  # how often it has changed other than by a key of this dashboard
        self._board, self._size_of_marks = board, 0
        self._lock = threading.Lock()

    @property
    def drafts(self) -> list[Comment]:
        return [comment for comment in self.comments if not comment.sent_to]

    def refresh(self) -> None:
        """Read what other processes have written."""
        with self._files("read"):
            if (size := review_files.size_of_marks(self._board)) != self._size_of_marks:
                self.seen, self._size_of_marks = review_files.read_marks(self._board), size
                self.outside_changes += 1
            comments, self.damaged = review_files.read_comments(self._board)
            if comments != self.comments:
                self.comments = comments
                self.outside_changes += 1

    def close_committed(self, checkout: Path) -> None:
        """Close the sent comments on files that have been committed whole since."""
        from flybridge.line_review import file_facts  # the dashboard's first frame does not wait for git's code

        if not (sent := [comment for comment in self.comments if comment.sent_to]):
            return
        head = file_facts.head_of(checkout)
        for comment in (comment for comment in sent if comment.head != head):
            if file_facts.is_committed_since(checkout, comment.anchor.path, comment.head):
                self.remove(comment)
                self.outside_changes += 1

    def mark(self, digests: Collection[str], *, is_seen: bool) -> None:
        with self._files("saved"):
            self._size_of_marks += review_files.add_marks(self._board, digests, is_seen=is_seen)
            if is_seen:
                self.seen.update(digests)
            else:
                self.seen.difference_update(digests)

    def keep(self, comment: Comment, *, durable: bool = True) -> None:
        """Store a new comment, or the new state of one."""
        comment = comment.model_copy(update={"text": masked(comment.text)})
        with self._files("saved"):
            review_files.write_comment(self._board, comment, durable=durable)
            others = (one for one in self.comments if one.id != comment.id)
            self.comments = sorted([*others, comment], key=lambda one: one.written_at)

    def remove(self, comment: Comment) -> None:
        with self._files("saved"):
            review_files.delete_comment(self._board, comment)
            self.comments = [one for one in self.comments if one.id != comment.id]

    @contextmanager
    def _files(self, verb: str) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise StorageError(f"Your review cannot be {verb}: {error}.") from error
