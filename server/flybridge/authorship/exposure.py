"""Noting which calls may have thrown a file's uncommitted content away. The `wipes` subject draws the conclusions.

A version's `exposure` has the last commit at the time, and a suspect for each such call, with its `means`:

| Means | The call |
|---|---|
| overwrites | spells out that it replaces or deletes the whole file |
| names | is a command that names the file, such as `git checkout -- .` |
| git | is a git operation that names no file, such as a stash |
| runs | runs a program that may write anything |

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import os

from flybridge import stored_paths, system
from flybridge.authorship import suspects
from flybridge.authorship.suspects import LAG_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from flybridge.authorship.calls import Call, Json
    from flybridge.authorship.checkout_folder import HeldFolder
    from flybridge.edits.rewrite import Write

MEANS = ("overwrites", "names", "git", "runs")
_MOST_LOST_PATHS = 50


def of_change(
    held: HeldFolder, path: str, calls: Sequence[Call], changed_at: float | None, *, is_spelled: bool
) -> Json:
    """Return the journal field `exposure` for a change to a file, or `{}` if none of the calls can have wiped it.

    `changed_at` is None for a deletion, whose time is not known. `is_spelled` says that the change is the one that its
    call's own text has.
    """
    found = []
    for call in calls:
        is_over = call.is_closed and (changed_at or 0) > call.closed_at + LAG_SECONDS and not is_spelled
        if not is_over and (means := _means_of(held, call, path, is_spelled=is_spelled)):
            found.append(_suspect(held, call, means, was_warned_of=path in call.warned_files))
    if not found:
        return {}
    return {"exposure": {"head": held.state.head or "", "calls": found, "board_lost": held.state.was_deleted}}


def note_lost_ignored(held: HeldFolder, paths: Collection[str], calls: Sequence[Call]) -> None:
    """Note the ignored files and folders that have disappeared while commands ran. Nothing of them is stored."""
    if paths:
        files_first = sorted(paths, key=lambda path: (path.endswith("/"), path))
        _note_with_commands(held, calls, vanished=files_first[:_MOST_LOST_PATHS])


def note_dropped_stashes(held: HeldFolder, stashes: Sequence[str], calls: Sequence[Call]) -> None:
    """Note the stashes that were dropped or popped while commands ran. Call this after the files were looked at."""
    if stashes:
        able = [call for call in calls if call.reach and (call.reach.brings_from_git or call.reach.may_write_more)]
        _note_with_commands(held, able, dropped=stashes)


def _note_with_commands(held: HeldFolder, calls: Sequence[Call], **facts: object) -> None:
    """Add a line to the journal whose suspects are the commands among these calls, if there are any."""
    found = []
    for call in calls:
        if call.reach and call.reach.is_command and may_wipe(call):
            held.state.suspected.setdefault(call.token, [])
            means = "git" if call.reach.brings_from_git else "runs"
            found.append(_suspect(held, call, means, was_warned_of=bool(call.warned_files)))
    if found:
        held.note(**facts, exposure={"head": "", "calls": found, "board_lost": held.state.was_deleted})


def may_wipe(call: Call) -> bool:
    """True unless all that an agent's call does is to edit text which it has named."""
    reach = call.reach
    if reach is None or not (reach.author and call.agent) or call.state == "refused":
        return False
    return reach.is_command or any(map(_replaces_all, reach.writes))


def leave_for_examination(held: HeldFolder, token: str) -> None:
    """Leave word that a call has ended whose changes are to be examined for a wipe."""
    folder = os.path.join(held.board, stored_paths.UNEXAMINED)
    system.make_folders(held.board, folder)
    draft = os.path.join(held.folder, "unexamined.tmp")
    with open(draft, "wb") as note:
        note.write(os.fsencode(os.path.relpath(held.checkout, held.board)))
    system.replace(draft, os.path.join(folder, f"{token}.{os.path.basename(held.folder)}"))


def _suspect(held: HeldFolder, call: Call, means: str, *, was_warned_of: bool) -> Json:
    suspect = suspects.of_call(call, held.checkout, "", call.since) | {"means": means, "since": call.since}
    if was_warned_of:
        suspect["warned_lines"] = call.warned_lines
    return suspect


def _means_of(held: HeldFolder, call: Call, path: str, *, is_spelled: bool) -> str:
    """Return by what means a call may have wiped a file, as one of `MEANS`, or "" if it cannot have."""
    if not may_wipe(call):
        return ""
    assert call.reach
    writes = call.reach.writes_to(held.file_of(path))
    was_found = path in held.state.suspected.get(call.token, ())
    if is_spelled or not was_found:
        if any(map(_replaces_all, writes)):
            return "overwrites"
        if call.reach.is_command and any(write.rewrites is None and not write.revises for write in writes):
            return "names"
        if writes:
            return ""
    if call.reach.brings_from_git:
        return "git"
    if call.reach.may_write_more and not any(write.revises for write in writes):
        return "runs"
    return ""


def _replaces_all(write: Write) -> bool:
    return any(rewrite.kind in ("whole", "delete") for rewrite in write.rewrites or ())
