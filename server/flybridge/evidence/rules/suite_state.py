"""The state of a work's tests, from its runs and from everyone's changes in that checkout."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from flybridge.model.file_roles import is_code
from flybridge.model.work_evidence import State, SuiteState

_MOST_FILES = 20
_PICKS_BY_NAME = re.compile(
    r"\s(?:-k|-t|-g|-e|-run|--run|--grep|--filter|--tests|--testNamePattern|--test-name-pattern|-Dtest)[ =]"
    r"(.+?)(?= -| \./|$)"
)
_SCRIPT_RUNNERS = re.compile(r"^(?:\S*python\S* -m )?\S+(?: (?:run|exec|tests?(?:[:-][\w:-]+)?|nextest)(?= |$))*")


class Run(NamedTuple):
    result: Literal["passed", "failed", "unknown"]
    command: str
    started: float
    returned: float  # when its agent could go on: at its end, or for a run in the background soon after its start
    by: str = ""
    narrowed: bool = False
    runner: str = ""  # if its output showed which
    is_own: bool = True  # False for a run of other work in the same checkout
    check_command: str = ""  # what a check ran. Its `command` only names it
    is_placed: bool = True  # False if its folder cannot be told, so that it may have tested other code


class Change(NamedTuple):
    path: str
    time: float
    old: str  # the names of the file's versions
    new: str
    by: str
    is_own: bool = True


def state_of(runs: Sequence[Run], changes: Sequence[Change], paths: Sequence[str] | None) -> SuiteState:
    """Return the state of a work's tests. Runs and changes come oldest first.

    `paths` are the files that the work has changed, or None if they are not known.
    """
    own = [run for run in runs if run.is_own]
    needed = paths is None or any(map(is_code, paths))
    if not own and not needed:
        why = "it changed no code" if paths else "it changed no files"
        return SuiteState(state="none", needed=False, why=why)
    if not own:
        return SuiteState(state="none")
    if failures := standing_failures(own):
        why = ""
        if any(run.result == "passed" for run in own[own.index(failures[-1]) :]):
            why = "only other or fewer tests passed afterwards"
        return _decided_by(failures[-1], "failed", needed=needed, why=why)
    last_failure = max((run.started for run in own if run.result == "failed"), default=0)
    passes = [run for run in own if run.result == "passed" and run.started >= last_failure]
    if passes:  # another's run can renew a pass of this work, and says nothing of it otherwise
        others = (run for run in runs if not run.is_own and run.result == "passed")
        passes += [run for run in others if run.started > passes[-1].started and covers(run, passes[-1])]
    if current := [run for run in passes if not changed_after(run, changes)]:
        return _decided_by(min(reversed(current), key=lambda run: run.narrowed), "passed", needed=needed)
    if own[-1].result == "unknown":
        why = f"`{own[-1].command}` showed no result"
        if not own[-1].is_placed:
            why = f"`{own[-1].command}` ran in a folder that cannot be told"
        return _decided_by(own[-1], "unknown", needed=needed, why=why)
    return _stale(passes[-1], changed_after(passes[-1], changes), needed=needed)


def without_detours(runs: Sequence[Run], changes: Sequence[Change]) -> list[Run]:
    """Return the runs without those of a detour: the code left what had failed, and came back to exactly that.

    So it is with a run between a stash and its return, which says nothing of the failure.
    """
    code = [change for change in changes if is_code(change.path)]
    kept: list[Run] = []
    failure = None
    for run in runs:
        if run.result == "failed" and run.is_own:
            failure = run
        elif failure and is_on_detour(run, failure, code):
            continue
        kept.append(run)
    return kept


def is_on_detour(run: Run, failure: Run, changes: Sequence[Change]) -> bool:
    """True if a run saw other code than a failure did, and the failure's code came back afterwards."""
    failed: dict[str, str] = {}  # each file's version at the failure
    differing: set[str] = set()
    has_run = False
    for change in sorted(changes, key=lambda change: change.time):
        if change.time <= failure.returned:
            continue
        if change.time > run.returned and not has_run:
            if not differing:
                return False
            has_run = True
        differing.add(change.path)
        if failed.setdefault(change.path, change.old) == change.new:
            differing.remove(change.path)
        if has_run and not differing:
            return True
    return False


def standing_failures(runs: Sequence[Run]) -> list[Run]:
    """Return the failed runs whose tests no later run is known to have run again without a failure."""
    failures: list[Run] = []
    for run in runs:
        if run.result == "failed":
            failures.append(run)
        else:
            failures = [failure for failure in failures if not covers(run, failure)]
    return failures


def covers(later: Run, earlier: Run) -> bool:
    """True if a run takes in the tests of an earlier one, as far as their commands tell."""
    if earlier.is_placed and not later.is_placed:
        return False
    if later.runner and earlier.runner and later.runner != earlier.runner and later.command != earlier.command:
        return False
    if not later.narrowed:
        return True
    if not earlier.narrowed:
        return False
    names, places = _selection(later.check_command or later.command)
    earlier_names, earlier_places = _selection(earlier.check_command or earlier.command)
    if names and not any(one in other or other in one for one in names for other in earlier_names):
        return False
    if places and earlier_places:
        return all(any(_holds(place, inner) for place in places) for inner in earlier_places)
    return True


def changed_after(run: Run, changes: Sequence[Change]) -> list[Change]:
    """Return the changes to code that a run has not seen, without the files that have since become what they were.

    What the work itself wrote before the run's call returned is a part of that call, as in `fmt && test`.
    """
    later = []
    for change in changes:
        unseen_from = run.started
        if change.by == run.by or (change.is_own and run.is_own):
            unseen_from = run.returned
        if change.time > unseen_from and is_code(change.path):
            later.append(change)
    tested = {change.path: change.old for change in reversed(later)}
    present = {change.path: change.new for change in later}
    return [change for change in later if tested[change.path] != present[change.path]]


def worst_of(states: Sequence[SuiteState]) -> SuiteState:
    """Return the state for work that is spread over several checkouts."""
    telling = [one for one in states if one.needed or one.state != "none"] or states
    return min(telling, key=lambda one: (get_args(State).index(one.state), not one.only_some))


def _selection(command: str) -> tuple[set[str], list[str]]:
    """Return the names by which a command picks tests, and the files, folders or packages."""
    names = {name for found in _PICKS_BY_NAME.findall(command) for name in re.findall(r"\w{3,}", found)}
    words = _SCRIPT_RUNNERS.sub("", _PICKS_BY_NAME.sub("", command)).split()
    places = [word for word in words if re.search(r"[a-zA-Z]{2}", word) and not word.startswith("-")]
    with_folders = [place for place in places if re.search(r"/|\.\w|::", place)]  # the rest may be options' values
    return names, [place.removeprefix("./").removesuffix("...").rstrip("/") for place in with_folders or places]


def _holds(place: str, inner: str) -> bool:
    """True if a place is or holds another. The working folder is not known, so a path may be the end of another."""
    return re.search(rf"(?:^|/){re.escape(place)}(?:$|[/.\[]|::)", inner) is not None or place.endswith(f"/{inner}")


def _decided_by(run: Run, state: State, *, needed: bool, why: str = "") -> SuiteState:
    return SuiteState(
        state=state, needed=needed, why=why, command=run.command, by=run.by, time=run.started, only_some=run.narrowed
    )


def _stale(run: Run, changes: list[Change], *, needed: bool) -> SuiteState:
    files = list(dict.fromkeys(change.path for change in changes))
    facts = {
        "changed_by": tuple(dict.fromkeys(change.by for change in changes)),
        "files": tuple(files[:_MOST_FILES]),
        "more_files": len(files) > _MOST_FILES,
        "own_change": any(change.is_own for change in changes),
    }
    return _decided_by(run, "stale", needed=needed).model_copy(update=facts)
