"""The person's looks at one board, and whether a digest is due after a break."""

import threading
from typing import TYPE_CHECKING

from flybridge.store.store import Store

if TYPE_CHECKING:  # imported on first use, after the first frame
    from flybridge.model.look import Look, Looks

BREAK_SECONDS = 300


class Visits:
    """It reads and writes files, so it is not for the UI thread."""

    def __init__(self, store: Store) -> None:
        self.unread: Look | None = None  # where the unread part starts; None until the first break
        self.is_due = False
        self._store = store
        self._own: Looks | None = None
        self._lock = threading.Lock()

    def note(self, commit: int, time: float, *, arriving: bool = False, told: bool = False) -> None:
        """The person saw this commit then. While a digest is due their place stays, until they are `told`."""
        from flybridge.digest import last_viewed, outcomes
        from flybridge.model.look import Looks

        with self._lock:
            board = self._store.read()
            look = last_viewed.at_commit(board, commit, time)
            kept = last_viewed.kept(self._store, self._own) or Looks(last=look)
            was_away = look.time - kept.last.time >= BREAK_SECONDS
            has_news = (was_away or arriving) and outcomes.after(board, kept.last.seq).counts.total > 0
            self.unread = kept.last if has_news or (was_away and look.seq > kept.last.seq) else kept.before_break
            self.is_due = was_away and has_news and not told
            if not self.is_due:
                furthest = look if look.commit >= kept.last.commit else kept.last  # another dashboard may be ahead
                self._own = Looks(
                    last=furthest.model_copy(update={"time": max(time, kept.last.time) if told else time}),
                    before_break=self.unread,
                )
                if self._store.exists():
                    last_viewed.keep(self._store, self._own)
