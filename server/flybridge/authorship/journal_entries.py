"""Turning a file's change into journal lines: one for each call that spelled a part out, and one for the rest."""

from __future__ import annotations

import os
import time

from flybridge.authorship import exposure, predictions, suspects
from flybridge.authorship.suspects import EARLIER, LAG_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flybridge.authorship.calls import Call, Json
    from flybridge.authorship.checkout_folder import HeldFolder
    from flybridge.authorship.suspects import Circumstances
    from flybridge.edits.rewrite import Rewrite


class Sighting:
    """A file that a look has found changed."""

    def __init__(self, path: str, old: str, new: str, seen: os.stat_result | None, permissions: list[int | None]):
        self.path = path
        self.old = old  # the names of its versions
        self.new = new
        self.seen = seen  # None if the file is gone
        self.permissions = permissions  # before and after, where they are known
        self.was_watched = True  # every look has checked it, even one at which git failed

    @property
    def changed_at(self) -> float:
        return self.seen.st_ctime if self.seen else time.time()


def note_change(held: HeldFolder, sighting: Sighting, calls: Sequence[Call], around: Circumstances) -> None:
    """Add a file's change to the journal, with its suspects.

    Each part that a call spelled out becomes a version of its own. Whatever is left is one more version, and every call
    that could have made it is a suspect.
    """
    file = held.file_of(sighting.path)
    possible_calls = [call for call in calls if _can_have_changed(call, file)]
    for call in possible_calls:
        held.state.suspected.setdefault(call.token, [])
    sources = _sources(held, file, possible_calls)
    facts = sources | {"changed_at": _time_of_change(sighting, file)}
    old, permissions = sighting.old, sighting.permissions
    for call, version in _spelled_steps(held, sighting, possible_calls):
        by = suspects.of_call(call, held.checkout, "spells", sighting.changed_at)
        exposed = _exposure(held, sighting, old, [call], is_spelled=True)
        held.note(path=sighting.path, old=old, new=version, by=[by], permissions=permissions, **facts, **exposed)
        old, permissions = version, [permissions[1], permissions[1]]
    if old == sighting.new:
        return
    rest_by = _suspects(held, sighting, possible_calls, around)
    if _may_have_existed(held, sighting, around, has_sources=bool(sources)):
        if sighting.changed_at < held.state.looked - LAG_SECONDS and _has_new_ignore_rules(held, sighting):
            rest_by = [EARLIER]  # the file did not change: git only stopped ignoring it
        else:
            rest_by = _with_earlier_work(rest_by)
        facts |= {"existed": True}
    if around.new_stash and not old.startswith("git"):
        facts |= {"stash": [around.new_stash, held.state.head or ""]}
    facts |= _exposure(held, sighting, old, possible_calls, is_spelled=False)
    held.note(path=sighting.path, old=old, new=sighting.new, permissions=permissions, by=rest_by, **facts)


def _exposure(held: HeldFolder, sighting: Sighting, old: str, calls: Sequence[Call], *, is_spelled: bool) -> Json:
    """Return the journal field `exposure`, or `{}` if the file had nothing to lose that git lacks."""
    if old.startswith("git") or not (old or sighting.was_watched):
        return {}
    changed_at = sighting.changed_at if sighting.seen else None
    return exposure.of_change(held, sighting.path, calls, changed_at, is_spelled=is_spelled)


def _time_of_change(sighting: Sighting, file: str) -> float:
    """Return when a file changed. For one that is gone, that is at the latest when its folder last changed."""
    if sighting.seen:
        return sighting.changed_at
    try:
        return os.stat(os.path.dirname(file)).st_mtime
    except OSError:
        return sighting.changed_at


def _can_have_changed(call: Call, file: str) -> bool:
    return call.reach is not None and not call.is_held and (call.reach.is_command or bool(call.reach.writes_to(file)))


def _with_earlier_work(by: list[Json]) -> list[Json]:
    """Add "earlier work" to the suspects of a file that may have existed before their calls.

    If no agent is among the suspects they stay as they are, so the person's own file stays the person's.
    """
    if any(suspect["kind"] == "agent" for suspect in by):
        return [*by, EARLIER]
    return by


def _spelled_steps(held: HeldFolder, sighting: Sighting, calls: Sequence[Call]) -> list[tuple[Call, str]]:
    """Return each call whose own text is a part of the change, with the name of the version after that part."""
    spelled: dict[str, list[Rewrite]] = {}
    signatures = []
    for call in reversed(calls):  # a host may tell of a shell command's patch twice; only the later call returns
        rewrites = _rewrites(held, call, sighting.path)
        if not rewrites:
            continue
        signature = [call.agent, *map(vars, rewrites)]
        if signature in signatures:
            held.state.suspected[call.token].append(sighting.path)
        else:
            signatures.append(signature)
            spelled = {call.token: rewrites} | spelled
    is_stored = all(name == "" or name.startswith("100") for name in (sighting.old, sighting.new))
    if not (spelled and is_stored):
        return []
    try:
        old, new = _content_of(held, sighting.old), _content_of(held, sighting.new)
    except OSError:
        return []  # the old content was pruned
    steps, by_token = [], {call.token: call for call in calls}
    for step in predictions.steps_between(old, new, spelled):
        if step.content == new:
            version = sighting.new
        else:
            version = f"{sighting.new.split()[0]} {held.contents.store(step.content or b'')}"
        held.state.suspected[step.token].append(sighting.path)
        steps.append((by_token[step.token], version))
    return steps


def _content_of(held: HeldFolder, version: str) -> bytes | None:
    if not version:
        return None
    return held.contents.read(version.split()[1])


def _rewrites(held: HeldFolder, call: Call, path: str) -> list[Rewrite]:
    """Return the rewrites that a call spells out for this file.

    Returns none if they were already found in the file, or if the call also writes the file in some other way.
    """
    assert call.reach
    writes = call.reach.writes_to(held.file_of(path))
    if path in held.state.suspected[call.token] or any(write.rewrites is None for write in writes):
        return []
    return [rewrite for write in writes for rewrite in write.rewrites or ()]


def _suspects(held: HeldFolder, sighting: Sighting, calls: Sequence[Call], around: Circumstances) -> list[Json]:
    by = []
    for call in calls:
        evidence = "names" if _command_names_file(held, call, sighting) else ""
        by.append(suspects.of_call(call, held.checkout, evidence, sighting.changed_at))
    if around.is_gits_doing(sighting.path):
        return suspects.with_git(sighting.path, calls, by, around)
    if around.hook_failed or (held.state.is_behind and not sighting.was_watched):
        return suspects.with_unseen(held.board, by, [call.agent for call in calls])
    return by


def _command_names_file(held: HeldFolder, call: Call, sighting: Sighting) -> bool:
    """True if a command names the file as one that it writes, and its text was not already found there."""
    assert call.reach
    if not call.reach.is_command or sighting.path in held.state.suspected[call.token]:
        return False
    writes = call.reach.writes_to(held.file_of(sighting.path))
    if sighting.new:
        writes = [write for write in writes if not write.only_deletes]
    has_same_content = sighting.old.split()[1:] == sighting.new.split()[1:]
    return any(has_same_content or not write.keeps_content for write in writes)


def _sources(held: HeldFolder, file: str, calls: Sequence[Call]) -> Json:
    """Return the journal field `sources`, or `{}` if there are none.

    It lists the files that the calls copy or move into this file, by their paths relative to the checkout.
    """
    sources = set()
    for write in (write for call in calls if call.reach for write in call.reach.writes_to(file)):
        below = file.removeprefix(write.path)  # where a whole folder was copied
        sources |= {source + below for source in write.sources} - {file}
    top = os.path.join(held.checkout, "")
    paths = sorted(source.removeprefix(top).replace(os.sep, "/") for source in sources)
    if not paths:
        return {}
    return {"sources": paths}


def _may_have_existed(held: HeldFolder, sighting: Sighting, around: Circumstances, *, has_sources: bool) -> bool:
    """True if a file that looks new may hold older content, which git ignored or which lay outside the checkout."""
    from flybridge.repo.status import is_among

    if not sighting.was_watched and is_among(sighting.path, set(held.state.ignored)):
        return True
    if sighting.old or has_sources:  # an undo checks that the sources are still there
        return False
    is_older = sighting.seen is not None and sighting.seen.st_mtime < held.state.looked - LAG_SECONDS
    return around.lost_ignored_file or (is_older and not _was_moved(held, sighting.path, around))


def _was_moved(held: HeldFolder, path: str, around: Circumstances) -> bool:
    """True if a known file of the same name has disappeared, as when its folder is moved."""
    listed = around.listing.differing if around.listing else ()
    namesakes = (other for other in {*listed, *held.state.files} if os.path.basename(other) == os.path.basename(path))
    return any(not os.path.lexists(held.file_of(other)) for other in namesakes)


def _has_new_ignore_rules(held: HeldFolder, sighting: Sighting) -> bool:
    """True if a `.gitignore` above the file has changed since the last look at all files."""
    parts = sighting.path.split("/")
    files = (held.file_of("/".join([*parts[:depth], ".gitignore"])) for depth in range(len(parts)))
    return any(os.path.exists(file) and os.stat(file).st_ctime >= held.state.looked - LAG_SECONDS for file in files)
