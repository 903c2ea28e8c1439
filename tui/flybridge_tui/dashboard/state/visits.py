"""Records when the person looks at one board, and decides whether a digest is due after a break."""

import threading
from typing import TYPE_CHECKING

from flybridge.store.store import Store

if TYPE_CHECKING:  # imported on first use, after the first frame
    from flybridge.model.look import Look, Looks

BREAK_SECONDS = 300


class Visits:
    """The person's place in one board's history. It reads and writes files, so do not use it on the UI thread."""

    def __init__(self, store: Store) -> None:
        self.unread: Look | None = None  # where the unread part starts; None until the first break
        self.is_due = False
        self._store = store
        self._own: Looks | None = None
        self._lock = threading.Lock()

    def note(self, commit: int, time: float, *, arriving: bool = False, told: bool = False) -> None:
        """Record that the person saw this commit at this time, and update `unread` and `is_due`.

        While a digest is due, the stored place does not move. Pass `told` once they have seen the digest.
        """
        from flybridge.digest import last_viewed, outcomes
        from flybridge.model.look import Looks

        with self._lock:
            board = self._store.read()
            look = last_viewed.at_commit(board, commit, time)
            kept = last_viewed.kept(self._store, self._own) or Looks(last=look)
            was_away = look.time - kept.last.time >= BREAK_SECONDS
            has_news = (was_away or arriving) and outcomes.after(board, kept.last.seq).counts.total > 0
            if has_news or (was_away and look.seq > kept.last.seq):
                self.unread = kept.last
            else:
                self.unread = kept.before_break
            self.is_due = was_away and has_news and not told
            if not self.is_due:
                furthest = look if look.commit >= kept.last.commit else kept.last  # another dashboard may be ahead
                if told:
                    time = max(time, kept.last.time)
                self._own = Looks(last=furthest.model_copy(update={"time": time}), before_break=self.unread)
                if self._store.exists():
                    last_viewed.keep(self._store, self._own)
