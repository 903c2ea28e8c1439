"""Running the checks that the person named and approved."""

from collections.abc import Sequence

from flybridge.board import alerts
from flybridge.board.agents import presence
from flybridge.board.caller import Caller, Progress, no_progress, transactional
from flybridge.changes import checkouts
from flybridge.changes.diffs import version_sync
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.errors import CheckFailedError, ConflictError, ForbiddenError, NotFoundError
from flybridge.model.event_types import EventType
from flybridge.model.evidence import CheckResult
from flybridge.model.settings import Check
from flybridge.model.task import Task
from flybridge.model.wording import listing, nearest
from flybridge.repo import editable_installs, node_workspaces
from flybridge.repo.commands import run_command
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.user.trust import read_approval

_NOT_RUN = ("is not", "could not start")  # how the detail of such a check begins


def run(caller: Caller, task: Task, progress: Progress = no_progress) -> tuple[CheckResult, ...]:
    """Run the required checks and the task's own checks, log the results and return them.

    A check that is unknown or not approved counts as failed. A failure raises an alert for the person.
    """
    task = checkouts.follow(caller, task)
    root = caller.store.folder.root
    known, approved = read_settings(root).checks, read_approval(root).commands
    names = dict.fromkeys([*(name for name, check in known.items() if check.required), *task.checks])
    results, unapproved = [], False
    for name in names:
        if name not in known:
            results.append(_failure(name, f"is not in {FILE_NAME}"))
        elif approved.get(f"checks.{name}") != known[name].run:
            results.append(_failure(name, "is not approved: the person must run `flybridge trust`"))
            unapproved = True
        else:
            results.append(_run_one(caller, task, name, known[name], progress))
    if results:
        _log(caller, task, results, unapproved=unapproved)
    return tuple(results)


def run_on_request(
    caller: Caller, task: Task, names: Sequence[str] = (), progress: Progress = no_progress
) -> tuple[CheckResult, ...]:
    """Run the named checks, or else the task's usual checks, at the person's request. The task may have any status.

    An observed task cannot name checks, so by default all checks run for it.
    """
    store = caller.store
    known, approved = read_settings(store.folder.root).checks, read_approval(store.folder.root).commands
    usual = usual_for(store, task)
    if not (names := list(dict.fromkeys(names or usual))):
        if known:
            raise NotFoundError(f"Task #{task.id} has no checks. `--only` takes {listing(known)}.")
        raise NotFoundError(
            f"Task #{task.id} has no checks. Name one in {FILE_NAME}, as [checks.tests] "
            'with run = "your test command", and approve it with `flybridge trust`.'
        )
    for name in names:
        if name not in known:
            raise NotFoundError(f"There is no check '{name}' in {FILE_NAME}.{nearest(name, known)}")
        if approved.get(f"checks.{name}") != known[name].run:
            raise ForbiddenError(f"Check {name} is not approved. `flybridge trust` shows it and asks.")
    if task.started_at and task.machine != store.log.machine:
        raise ConflictError(f"The files of task #{task.id} are on {task.machine}. Run its checks there.")
    if task.status == "in_progress":
        task = checkouts.follow(caller, task)
    if not (checkout := store.folder.checkout_of(task)).is_dir():
        raise ConflictError(f"The worktree of task #{task.id} is gone: {checkout}")
    results = [_run_one(caller, task, name, known[name], progress) for name in names]
    # If only some of the checks ran, an earlier failure of another check still stands.
    _log(caller, task, results, unapproved=False, whole=set(usual) <= set(names))
    return tuple(results)


def usual_for(store: Store, task: Task) -> list[str]:
    """Return the names of the checks that `run_on_request` runs by default."""
    known = read_settings(store.folder.root).checks
    names = [name for name, check in known.items() if check.required or task.observed]
    return list(dict.fromkeys([*names, *task.checks]))


def approved_for(store: Store, task: Task | None) -> dict[str, Check]:
    """Return the required checks and the task's own checks, by name.

    Raises if a check is unknown or not approved, since no agent can mend that.
    """
    known, approved = read_settings(store.folder.root).checks, read_approval(store.folder.root).commands
    names = [name for name, check in known.items() if check.required]
    if task:
        names.extend(task.checks)
    for name in names:
        if task and name not in known:
            raise NotFoundError(f"Task #{task.id} has the check '{name}', which is not in {FILE_NAME}. Put it back.")
        if approved.get(f"checks.{name}") != known[name].run:
            raise ForbiddenError(f"Check {name} is not approved. `flybridge trust` shows it and asks.")
    return {name: known[name] for name in names}


def run_approved(caller: Caller, task: Task, approved: dict[str, Check], progress: Progress) -> list[CheckResult]:
    """Run the checks that `approved_for` returned, in the task's checkout as it is, and log the results."""
    results = [_run_one(caller, task, name, check, progress) for name, check in approved.items()]
    if results:
        _log(caller, task, results, unapproved=False)
    return results


def insist(task: Task, results: tuple[CheckResult, ...]) -> None:
    """Raise CheckFailedError if any of the checks failed."""
    if failed := [result for result in results if not result.passed]:
        printed = next((result for result in failed if result.output), None)
        output = ""
        if printed:
            output = f"The output of {printed.name} ends:\n{printed.output}"
        cause = _describe(failed)
        raise CheckFailedError(f"Task #{task.id} stays open: {cause}. Mend that, then call again.", output, cause)


def _describe(failed: list[CheckResult]) -> str:
    return listing(f"check {result.name} {result.detail}" for result in failed)


def _run_one(caller: Caller, task: Task, name: str, check: Check, progress: Progress) -> CheckResult:
    def tick(elapsed: float) -> None:
        if caller.name not in (HUMAN, FLYBRIDGE):
            presence.renew(caller.store, caller.name)
        progress(f"check {name}: {elapsed:.0f} s")

    checkout = caller.store.folder.checkout_of(task)
    if not checkout.is_dir():
        return _failure(name, f"could not start: the folder {checkout} is gone")
    tick(0)
    try:
        with (
            version_sync.as_work_of(caller.store.folder, checkout, task, check.timeout_seconds),
            node_workspaces.linked(caller.store.folder.root, checkout),
        ):
            variables = editable_installs.variables_for(caller.store.folder.root, checkout)
            done = run_command(check.run, checkout, check.timeout_seconds, variables=variables, tick=tick)
    except OSError as error:
        return _failure(name, f"could not start: {error}")
    details = {0: "passed", None: f"timed out after {check.timeout_seconds:g} s"}
    return CheckResult(
        name=name,
        passed=done.exit_code == 0,
        detail=details.get(done.exit_code, f"failed with exit {done.exit_code}"),
        seconds=round(done.seconds, 2),
        output=done.tail,
    )


def _failure(name: str, detail: str) -> CheckResult:
    return CheckResult(name=name, passed=False, detail=detail)


@transactional
def _log(tx: Transaction, task: Task, results: list[CheckResult], *, unapproved: bool, whole: bool = True) -> None:
    """Log the results, and alert the person if a check failed.

    If all passed and they are the `whole` set of the task's checks, close the alert of an earlier failure.
    """
    known, started = read_settings(tx.folder.root).checks, tx.now - sum(result.seconds for result in results)
    for result in results:
        event: EventType = "check.passed" if result.passed else "check.failed"
        data = result.model_dump()
        if result.name in known and not result.detail.startswith(_NOT_RUN):
            data |= {"command": known[result.name].run, "started": started}
        tx.emit(event, f"{result.name} {result.detail}", task, **data)
        started += result.seconds
    if failed := [result for result in results if not result.passed]:
        text = f"#{task.id}: {_describe(failed)}."
        alerts.raise_alert(
            tx, "check", f"task {task.id}", text, task_id=task.id, agent=task.owner, unapproved=unapproved
        )
    elif whole:
        alerts.close_for_task(tx, task, "check")
