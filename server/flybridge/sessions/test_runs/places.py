"""Whether a run has tested the code of a checkout, or some other."""

import os
import re
from pathlib import Path
from typing import Literal

from flybridge.sessions.test_runs.copies import lies_in_a_copy
from flybridge.sessions.test_runs.sites import UNTOLD, Site
from flybridge.sessions.test_runs.steps import START
from flybridge.sessions.test_runs.tracker import TestRun
from flybridge.store import location

Place = Literal["here", "unknown", "stash", "elsewhere"]

_ORDER: tuple[Place, ...] = ("here", "unknown", "stash", "elsewhere")


def placed(run: TestRun, checkout: Path) -> tuple[TestRun, Place]:
    """Return a run with its place. Of several test commands, only those nearest to the checkout tell its breadth."""
    if not run.sites:
        return run, "here"
    checkout = Path(os.path.realpath(checkout))
    places = [_place_of(site, checkout, run.copies) for site in run.sites]
    nearest = min(places, key=_ORDER.index)
    narrowed = all(site.narrowed for site, place in zip(run.sites, places, strict=True) if place == nearest)
    return run._replace(narrowed=narrowed), nearest


def own_checkout(run: TestRun) -> Path | None:
    """Return the checkout whose code a run has tested, if there is one."""
    for site in run.sites:
        if site.folder != UNTOLD and (top := location.checkout_of(site.folder)) and placed(run, Path(top))[1] == "here":
            return Path(top)
    return None


def _place_of(site: Site, checkout: Path, copies: tuple[str, ...]) -> Place:
    paths = [path for path in site.paths if path != UNTOLD]
    if not all(_is_in(path, checkout, copies) for path in paths):
        return "elsewhere"
    if site.is_stashed:
        return "stash"
    if site.folder == UNTOLD:
        return "unknown"
    if _is_in(site.folder, checkout, copies):
        return "here"
    if paths:  # the checkout's tests, which may load the other folder's code
        return "unknown"
    return "elsewhere"


def _is_in(named: str, checkout: Path, copies: tuple[str, ...]) -> bool:
    """True if a path is a part of the checkout, and not of a copy or another worktree that lies inside it."""
    path = _resolved(named, checkout)
    if not path.is_relative_to(checkout):
        return False
    for copy in (_resolved(copy, checkout) for copy in copies):
        if path.is_relative_to(copy) and not checkout.is_relative_to(copy):
            return False
    if lies_in_a_copy(path, checkout):
        return False
    top = location.checkout_of(str(path))
    if top is None or checkout.is_relative_to(top):
        return True
    return location.main_checkout(top) != location.main_checkout(str(checkout))  # as for a submodule


def _resolved(named: str, checkout: Path) -> Path:
    if named.startswith(START):
        named = str(checkout) + named.removeprefix(START)
    if os.name == "nt":
        named = re.sub(r"^(?:\w:)?\\(\w)\\", r"\1:\\", named)  # Git Bash writes `/c/` for a drive
    try:
        return Path(os.path.realpath(named))
    except (OSError, ValueError):
        return Path(named)
