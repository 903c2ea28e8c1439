"""Turning a file's change into lines of the journal: one for each call that spelled a part out, and the rest."""

from __future__ import annotations

import os
import time

from flybridge.authorship import predictions, suspects
from flybridge.authorship.suspects import EARLIER, LAG_SECONDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from flybridge.authorship.calls import Call, Json
    from flybridge.authorship.checkout_folder import HeldFolder
    from flybridge.authorship.suspects import Circumstances
    from flybridge.edits.rewrite import Rewrite


class Sighting:
    """A file that is no longer as it was."""

    def __init__(self, path: str, old: str, new: str, seen: os.stat_result | None, permissions: list[int | None]):
        self.path = path
        self.old = old  # the names of its versions
        self.new = new
        self.seen = seen  # None if it is gone
        self.permissions = permissions  # before and after, where they are known
        self.was_watched = True  # every look has checked it, even one at which git failed

    @property
    def changed_at(self) -> float:
        return self.seen.st_ctime if self.seen else time.time()


def note_change(held: HeldFolder, sighting: Sighting, calls: Sequence[Call], around: Circumstances) -> None:
    file = held.file_of(sighting.path)
    able = [call for call in calls if _can_have_changed(call, file)]
    for call in able:
        held.state.suspected.setdefault(call.token, [])
    sources = _sources(held, file, able)
    old, permissions = sighting.old, sighting.permissions
    for call, version in _spelled_steps(held, sighting, able):
        by = suspects.of_call(call, held.checkout, "spells", sighting.changed_at)
        held.note(path=sighting.path, old=old, new=version, by=[by], permissions=permissions, **sources)
        old, permissions = version, [permissions[1], permissions[1]]
    if old == sighting.new:
        return
    facts = {"by": _suspects(held, sighting, able, around)}
    if _may_have_existed(held, sighting, around, has_sources=bool(sources)):
        is_only_uncovered = sighting.changed_at < held.state.looked - LAG_SECONDS and _has_new_rules(held, sighting)
        facts = {"by": [EARLIER] if is_only_uncovered else _as_uncertain(facts["by"])}
        sources |= {"existed": True}
    held.note(path=sighting.path, old=old, new=sighting.new, permissions=permissions, **facts, **sources)


def _can_have_changed(call: Call, file: str) -> bool:
    return call.reach is not None and not call.is_held and (call.reach.is_command or bool(call.reach.writes_to(file)))


def _as_uncertain(by: list[Json]) -> list[Json]:
    """Return the suspects of a file that may be older than they are. The person's own file stays the person's."""
    return [*by, EARLIER] if any(suspect["kind"] == "agent" for suspect in by) else by


def _spelled_steps(held: HeldFolder, sighting: Sighting, calls: Sequence[Call]) -> list[tuple[Call, str]]:
    """Return each call whose own text has a part of the change, with the version after that part."""
    spelled: dict[str, list[Rewrite]] = {}
    said = []
    for call in reversed(calls):  # Codex tells of a patch in a shell command twice, and only the later call returns
        rewrites = _rewrites(held, call, sighting.path)
        if (words := [call.agent, *map(vars, rewrites)]) in said and rewrites:
            held.state.suspected[call.token].append(sighting.path)
        elif rewrites:
            said.append(words)
            spelled = {call.token: rewrites} | spelled
    is_stored = all(name == "" or name.startswith("100") for name in (sighting.old, sighting.new))
    if not (spelled and is_stored):
        return []
    try:
        old, new = (held.contents.read(name.split()[1]) if name else None for name in (sighting.old, sighting.new))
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


def _rewrites(held: HeldFolder, call: Call, path: str) -> list[Rewrite]:
    """Return what the call spells out for this file. Nothing, if it also writes the file in some other way."""
    assert call.reach
    writes = call.reach.writes_to(held.file_of(path))
    if path in held.state.suspected[call.token] or any(write.rewrites is None for write in writes):
        return []
    return [rewrite for write in writes for rewrite in write.rewrites or ()]


def _suspects(held: HeldFolder, sighting: Sighting, calls: Sequence[Call], around: Circumstances) -> list[Json]:
    by = []
    for call in calls:
        evidence = "names" if _names(held, call, sighting) else ""
        by.append(suspects.of_call(call, held.checkout, evidence, sighting.changed_at))
    if around.is_gits_doing(sighting.path):
        return suspects.with_git(sighting.path, calls, by, around)
    if around.hook_failed or (held.state.is_behind and not sighting.was_watched):
        return suspects.with_unseen(held.board, by, [call.agent for call in calls])
    return by


def _names(held: HeldFolder, call: Call, sighting: Sighting) -> bool:
    """Return whether a command names the file as something it writes, and has not been seen to do so already."""
    assert call.reach
    if not call.reach.is_command or sighting.path in held.state.suspected[call.token]:
        return False
    writes = call.reach.writes_to(held.file_of(sighting.path))
    if sighting.new:
        writes = [write for write in writes if not write.only_deletes]
    has_same_content = sighting.old.split()[1:] == sighting.new.split()[1:]
    return any(has_same_content or not write.keeps_content for write in writes)


def _sources(held: HeldFolder, file: str, calls: Sequence[Call]) -> Json:
    """Return the files that calls have copied or moved into this one, by their paths from the checkout."""
    sources = set()
    for write in (write for call in calls if call.reach for write in call.reach.writes_to(file)):
        below = file.removeprefix(write.path)  # where a whole folder was copied
        sources |= {source + below for source in write.sources} - {file}
    top = os.path.join(held.checkout, "")
    paths = sorted(source.removeprefix(top).replace(os.sep, "/") for source in sources)
    return {"sources": paths} if paths else {}


def _may_have_existed(held: HeldFolder, sighting: Sighting, around: Circumstances, *, has_sources: bool) -> bool:
    """Return whether a file that looks new may hold what was there before, ignored by git or outside the checkout."""
    from flybridge.repo.status import is_among

    if not sighting.was_watched and is_among(sighting.path, set(held.state.ignored)):
        return True
    if sighting.old or has_sources:  # an undo checks that those are still there
        return False
    is_older = sighting.seen is not None and sighting.seen.st_mtime < held.state.looked - LAG_SECONDS
    return around.lost_ignored_file or (is_older and not _was_moved(held, sighting.path, around))


def _was_moved(held: HeldFolder, path: str, around: Circumstances) -> bool:
    """Return whether a followed file of the same name has gone, as when its folder is moved."""
    listed = around.listing.differing if around.listing else ()
    namesakes = (other for other in {*listed, *held.state.files} if os.path.basename(other) == os.path.basename(path))
    return any(not os.path.lexists(held.file_of(other)) for other in namesakes)


def _has_new_rules(held: HeldFolder, sighting: Sighting) -> bool:
    parts = sighting.path.split("/")
    files = (held.file_of("/".join([*parts[:depth], ".gitignore"])) for depth in range(len(parts)))
    return any(os.path.exists(file) and os.stat(file).st_ctime >= held.state.looked - LAG_SECONDS for file in files)
