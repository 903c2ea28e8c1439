"""The facts that a look records about who may have made a change. `grades.py` draws the conclusions.

A suspect is a line of JSON: the author's `kind`, and for an agent its `id`, `name`, `tasks` and `call`, the `evidence`
that the call `spells` the change out or `names` the file, and the `doubt`, if there is one. `step` has what it takes to
find the call among its agent's steps.
"""

from __future__ import annotations

import time

from flybridge.store.live import signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from flybridge.authorship.calls import Call, Json
    from flybridge.repo.status import Listing

BRIEF_SECONDS = 10  # in a longer call, the person may well have saved a file too
_AT_ONCE_SECONDS = 2  # within which `sed -i … && pytest` has done its writing
LAG_SECONDS = 0.02  # how far a file's time stamp may lag behind the clock
GIT, PERSON, EARLIER = {"kind": "git"}, {"kind": "person"}, {"kind": "earlier"}


class Circumstances:
    """What else has happened in a checkout since it was last looked at."""

    def __init__(self, listing: Listing | None = None) -> None:
        self.listing = listing  # None if git was not asked, or did not answer
        self.moved: set[str] = set()  # the files that differ between the last commit then and now
        self.cause_of_move = "commits"  # as `Status.cause_of_move` gives it
        self.had_git_operation = False  # such as a merge or a stash, which may leave files that are in no commit
        self.sizes: dict[str, str] = {}  # as `Status.sizes_in_index` gives them, for files that were not stored
        self.new_stash = ""  # the id of a stash that was made meanwhile
        self.lost_ignored_file = False
        self.hook_failed = False

    def is_gits_doing(self, path: str) -> bool:
        """True if a git operation, such as a merge, a stash or a switch, may have changed this file."""
        return self.had_git_operation or (path in self.moved and self.cause_of_move != "commits")


def of_call(call: Call, checkout: str, evidence: str, changed_at: float) -> Json:
    """Return the suspect that stands for a call. A call with no author is a merge, so git is the suspect."""
    assert call.reach
    if not call.reach.author:
        return GIT
    author = {"kind": "agent", "id": call.agent, "name": call.reach.author, "tasks": call.reach.tasks[checkout]}
    step = [call.step_id, call.key, round(call.opened_at, 3), call.number]
    return author | {
        "call": call.token,
        "step": step,
        "evidence": evidence,
        "doubt": _doubt(call, evidence, changed_at),
    }


def _doubt(call: Call, evidence: str, changed_at: float) -> str:
    """Return why the call may not have made a change at that time, as a key of `grades._REASONS`, or else ""."""
    assert call.reach
    if call.has_waited:
        return "waited"
    if call.is_closed and changed_at > call.closed_at + LAG_SECONDS and evidence != "spells":
        return "closed"
    if evidence:
        allowed = BRIEF_SECONDS
        if call.reach.goes_on:
            allowed = min(_AT_ONCE_SECONDS, BRIEF_SECONDS)
        if call.reach.writes_at_once and changed_at - call.since > allowed:
            return "late"
        return ""
    if call.in_background:
        return "background"
    if (call.closed_at or time.time()) - call.since > BRIEF_SECONDS:
        return "long"
    return ""


def with_git(path: str, calls: Sequence[Call], suspects: Sequence[Json], around: Circumstances) -> list[Json]:
    """Return the suspects of a change that came with a git operation. `suspects` has one for each of `calls`."""
    listing = around.listing
    is_as_git_left_it = listing is not None and (path not in listing.differing or path in listing.staged)
    has_own_commits = path in around.moved and around.cause_of_move == "both"
    if has_own_commits or any(suspect.get("evidence") for suspect in suspects):
        return [*(suspects or [PERSON]), GIT]
    if is_as_git_left_it:
        return [GIT]
    pairs = zip(calls, suspects, strict=True)
    others = [suspect for call, suspect in pairs if call.reach and call.reach.may_write_more]
    return [*others, PERSON, GIT]


def with_unseen(board: str, suspects: Sequence[Json], known: Collection[str]) -> list[Json]:
    """Return the suspects after a hook or a look has failed: all in doubt, and with every active agent added.

    Any agent with hooks may have made a call that was not seen. `known` are the agents that are suspects already.
    """
    unseen = [suspect | {"doubt": "unseen"} for suspect in suspects]
    for agent, signal in signals.every_signal(board).items():
        if signal["hooks"] and signal["presence"] == "active" and agent not in known:
            author = {
                "kind": "agent",
                "id": agent,
                "name": signal["name"],
                "tasks": [int(task) for task in signal["holds"]],
            }
            unseen.append(author | {"evidence": "", "doubt": "unseen"})
    return unseen
