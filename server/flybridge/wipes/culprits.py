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

    @cached_property
    def is_bystander(self) -> bool:
        """True for a test run or a background job that does not name the file. The person often works beside those."""
        if self.call.means != "runs":
            return False
        if self.call.suspect.doubt == "background":
            return True
        return bool(self.noted and self.noted.target.split() and tester_of(self.noted.target.split()))

    @property
    def rank(self) -> int:
        """Return how unlikely the call is to have wiped the file, from 0 up."""
        if self.is_bystander:
            return len(MEANS)
        return MEANS.index(self.call.means)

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


class Verdict(NamedTuple):
    is_sure: bool  # the person cannot well have made the change by hand
    is_worth_alerting: bool


class Culprits:
    """Weighs the calls that were open during a change."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[tuple[str, str, str], Culprit] = {}

    def likeliest(self, exposure: Exposure) -> list[Culprit]:
        """Return the calls that are most likely to have made a change.

        A call that names the file goes before one that does not, and that before a test run or a background job.
        """
        ran = [self._culprit(call) for call in exposure.calls if call.suspect.outcome != "refused"]
        best = min((one.rank for one in ran), default=0)
        return [one for one in ran if one.rank == best]

    def _culprit(self, call: ExposingCall) -> Culprit:
        key = call.token, call.means, call.suspect.doubt
        if key not in self._known:
            self._known[key] = Culprit(self._store, call)
        return self._known[key]


def verdict_on(culprit: Culprit, version: Version, *, is_as_committed: bool, is_sweeping: bool) -> Verdict:
    """Return how sure it is that a call, and not the person, has made a version.

    `is_as_committed` says that the file is now as git's discards leave one, and `is_sweeping` that several files are.
    """
    assert version.exposure
    call = culprit.call
    has_waited, has_ended = call.suspect.doubt == "waited", call.suspect.outcome == "ended"
    if culprit.is_bystander:
        return Verdict(False, False)
    if version.exposure.board_lost:
        return Verdict(False, True)
    if has_waited and not has_ended:  # it may have been refused, and done by hand
        return Verdict(False, False)
    if call.means != "runs":
        return Verdict(has_ended and call.suspect.doubt in ("", "long", "waited"), True)
    if has_ended and not call.suspect.doubt:
        return Verdict(True, True)
    if has_waited:  # when it began is not known, so its end must do
        return Verdict(False, is_sweeping or version.time - version.changed_at <= BRIEF_SECONDS)
    return Verdict(False, is_sweeping or (is_as_committed and version.changed_at - call.since <= BRIEF_SECONDS))
