"""Which call a wipe is put down to, and whether that is sure enough to alert the person."""

import os
from functools import cached_property
from typing import NamedTuple

from flybridge.authorship.exposure import MEANS
from flybridge.authorship.grades import Author
from flybridge.authorship.journal import ExposingCall, Exposure, Version
from flybridge.authorship.suspects import BRIEF_SECONDS
from flybridge.authorship.weave_builder import agent_of
from flybridge.board.agents import own_work
from flybridge.model.agent import ToolCall
from flybridge.model.task import Task
from flybridge.sessions.test_runs.runners import tester_of
from flybridge.store.live import activity_records
from flybridge.store.store import Store
from flybridge.wipes.gone_changes import Reading


class Culprit:
    """One call that may have wiped something, with what the board and its agent's list of calls tell of it."""

    def __init__(self, store: Store, call: ExposingCall) -> None:
        self._store, self._board, self.call = store, store.read(), call
        self._author = call.suspect.author
        self.agent = agent_of(self._board, self._author)
        self.name = self.agent.name if self.agent else self._author.name

    def owns(self, author: Author) -> bool:
        """True if an author's lines count as those of this call's agent."""
        if author.kind != "agent":
            return False
        if self.agent and (writer := agent_of(self._board, author)):
            return own_work.is_own(self._board, writer, self.agent)
        return author.id == self._author.id

    @cached_property
    def noted(self) -> ToolCall | None:
        """Return the call as its agent's list of calls has it, or None if that list no longer reaches back to it."""
        mark = self.call.suspect.call
        found = [one for one in self._calls if mark and one.number == mark.number]
        if not found:
            return None
        return ToolCall(found[-1].time, found[-1].tool, found[-1].target)

    @property
    def is_in_the_same_turn(self) -> bool:
        """True if the agent is at work, and has not finished the tasks that it held during the call."""
        tasks = [task for task_id in self._author.tasks if (task := self._board.get(Task, task_id))]
        has_moved_on = bool(tasks) and all(task.status != "in_progress" for task in tasks)
        return self.agent is not None and self.agent.presence == "active" and not has_moved_on

    @property
    def runs_tests(self) -> bool:
        words = self.noted.target.split() if self.noted else []
        return bool(words and tester_of(words))

    def reading_of(self, file: str, changed_at: float) -> Reading:
        """Return whether the agent has looked at a file since it was changed, as far as its calls show that."""
        if not self.noted:
            return "unknown"
        earlier = (one for one in self._calls if one.time < self.noted.time and one.target)
        times = [one.time for one in earlier if file == one.target or file.endswith(os.sep + one.target)]
        if not times:
            return "unknown"
        if max(times) >= changed_at:
            return "fresh"
        return "stale"

    @cached_property
    def _calls(self) -> list[activity_records.NumberedCall]:
        found = activity_records.numbered_calls(self._store.folder.path, self.name)
        return found or activity_records.numbered_calls(self._store.folder.path, self._author.name)


class Blame(NamedTuple):
    """The calls that are most likely to have made one change."""

    culprits: list[Culprit]
    is_sure: bool  # the person cannot well have made it by hand
    is_worth_alerting: bool


class Culprits:
    """Weighs the calls that were open during a change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, str, str], Culprit] = {}

    def blame(self, exposure: Exposure, version: Version | None = None, *, is_sweeping: bool = False) -> Blame:
        """Return whom a change is put down to. `is_sweeping` says that it has hit several files as git's discards do.

        A call that names the file goes before one that does not, and that before a test run or a background job.
        """
        ranked = [(self._rank(one), one) for one in map(self._culprit, exposure.calls) if _may_have_run(one.call)]
        if not ranked:
            return Blame([], False, False)
        best = min(rank for rank, _ in ranked)
        culprits = [one for rank, one in ranked if rank == best]
        first = culprits[0].call
        doubts = {one.call.suspect.doubt for one in culprits} | {one.call.suspect.outcome for one in culprits}
        doubts -= {"", "ended"}
        if best == len(MEANS):
            return Blame(culprits, False, False)
        if exposure.board_lost:
            return Blame(culprits, False, True)
        if first.means != "runs":
            was_perhaps_refused = {"abandoned", "waited"} <= doubts
            return Blame(culprits, not doubts - {"long", "waited"}, not was_perhaps_refused)
        if not doubts:
            return Blame(culprits, True, True)
        came_early = version is not None and version.changed_at - first.since <= BRIEF_SECONDS
        is_likely = is_sweeping or (came_early and "waited" not in doubts) or doubts == {"waited"}
        return Blame(culprits, False, is_likely and not {"abandoned", "waited"} <= doubts)

    def _culprit(self, call: ExposingCall) -> Culprit:
        key = call.token, call.means, call.suspect.doubt
        if key not in self._known:
            self._known[key] = Culprit(self._store, call)
        return self._known[key]

    def _rank(self, culprit: Culprit) -> int:
        """Return how unlikely a call is to have wiped a file, from 0 to the number of `MEANS`."""
        call = culprit.call
        if call.means == "runs" and (call.suspect.doubt == "background" or culprit.runs_tests):
            return len(MEANS)
        return MEANS.index(call.means)


def _may_have_run(call: ExposingCall) -> bool:
    return call.suspect.outcome != "refused"
