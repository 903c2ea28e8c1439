"""Running the checks that the person named and approved."""

from collections.abc import Callable

from flybridge.actions import alerts, diffs, presence
from flybridge.actions.caller import Caller, transactional
from flybridge.model.errors import CheckFailedError
from flybridge.model.evidence import CheckResult
from flybridge.model.settings import Check
from flybridge.model.task import Task
from flybridge.model.wording import listing
from flybridge.repo.commands import run_command
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction
from flybridge.store.trust import Approval, read_approval, write_approval

Progress = Callable[[str], None]


def no_progress(_: str) -> None:
    """For callers that have nobody to tell."""


def trust(store: Store, commands: dict[str, str]) -> None:
    """Approve exactly the commands that the person was shown."""
    with store.named_failures():
        write_approval(store.folder.root, Approval(commands=commands, seq=store.read().history.last_seq))


def run(caller: Caller, task: Task, progress: Progress = no_progress) -> tuple[CheckResult, ...]:
    """The required checks and the task's own. The results are logged, and a failure goes to the person."""
    root = caller.store.folder.root
    known, approved = read_settings(root).checks, read_approval(root).commands
    names = dict.fromkeys([*(name for name, check in known.items() if check.required), *task.checks])
    results = []
    for name in names:
        if name not in known:
            results.append(CheckResult(name=name, passed=False, detail=f"is not in {FILE_NAME}"))
        elif approved.get(f"checks.{name}") != known[name].run:
            results.append(
                CheckResult(name=name, passed=False, detail="is not approved: the person must run `flybridge trust`")
            )
        else:
            results.append(_run_one(caller, task, name, known[name], progress))
    if results:
        _log(caller, task, results)
    return tuple(results)


def insist(task: Task, results: tuple[CheckResult, ...]) -> None:
    if failed := [result for result in results if not result.passed]:
        output = f"\nThe end of its output:\n{failed[0].output}" if failed[0].output else ""
        raise CheckFailedError(f"Task #{task.id} stays open: {_describe(failed)}. Mend that, then call again.{output}")


def _describe(failed: list[CheckResult]) -> str:
    return listing(f"check {result.name} {result.detail}" for result in failed)


def _run_one(caller: Caller, task: Task, name: str, check: Check, progress: Progress) -> CheckResult:
    def tick(elapsed: float) -> None:
        presence.renew(caller.store, caller.name)
        progress(f"check {name}: {elapsed:.0f} s")

    tick(0)
    try:
        done = run_command(check.run, diffs.checkout_of(caller.store.folder, task), check.timeout_seconds, tick=tick)
    except OSError as error:
        return CheckResult(name=name, passed=False, detail=f"could not start: {error}")
    failure = (
        f"timed out after {check.timeout_seconds:g} s"
        if done.exit_code is None
        else f"failed with exit {done.exit_code}"
    )
    passed = done.exit_code == 0
    return CheckResult(
        name=name,
        passed=passed,
        detail="passed" if passed else failure,
        seconds=round(done.seconds, 2),
        output=done.tail,
    )


@transactional
def _log(tx: Transaction, task: Task, results: list[CheckResult]) -> None:
    for result in results:
        tx.emit(
            "check.passed" if result.passed else "check.failed",
            f"{result.name} {result.detail}",
            task,
            **result.model_dump(),
        )
    if failed := [result for result in results if not result.passed]:
        alerts.raise_alert(
            tx, "check", f"task {task.id}", f"#{task.id}: {_describe(failed)}.", task_id=task.id, agent=task.owner
        )
    else:
        alerts.close_for_task(tx, task, "check")
