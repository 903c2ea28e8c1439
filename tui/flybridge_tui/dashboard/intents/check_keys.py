"""Running the project's checks on the selected work."""

from flybridge.board.caller import Caller
from flybridge.board.task_state import pieces
from flybridge.evidence import refresh
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.evidence import CheckResult
from flybridge.model.evidence_words import words_for
from flybridge.model.task import Task
from flybridge.model.wording import duration, one_line
from flybridge.model.work_evidence import Evidence
from flybridge.review import checks
from flybridge_tui.dashboard.controller import BaseController

_LAST_LINES = 4  # of a failed check's output


def observed_work(controller: BaseController) -> Task | None:
    """Return the selected observed work as a whole, also for a turn or an agent. None if no such work is selected."""
    selection, board = controller.selection, controller.store.read()
    task = board.get(Task, selection.task or 0)
    if task is None and selection.agent:
        session = [selection.agent, *(above.name for above in board.ancestors(selection.agent))][-1]
        task = board.latest_piece(session)
    if task is None or not task.observed:
        return None
    return pieces.piece_above(board, task) or task


async def run_checks(controller: BaseController, task: Task) -> None:
    """Run the task's checks, bring its evidence up to date, and say how they went."""
    if task.todo:
        raise NotFoundError(f"#{task.id} is an item on a to-do list. Select the work that it belongs to.")
    if task.id in controller.being_checked:
        raise ConflictError(f"The checks of #{task.id} are running already.")
    progress = controller.progress_of(f"Checking #{task.id}", f"the checks of #{task.id} were stopped")

    def check(person: Caller) -> tuple[tuple[CheckResult, ...], Evidence]:
        results = checks.run_on_request(person, task, progress=progress)
        return results, refresh.of_task(person.store, task)

    controller.being_checked.add(task.id)
    try:
        results, evidence = await controller.perform(check)
    finally:
        controller.being_checked.discard(task.id)
        if controller.app.is_running:
            controller.say("")
    for result in results:
        if not result.passed:
            output = [one_line(line, 200) for line in result.output.strip().splitlines()[-_LAST_LINES:]]
            controller.warn("\n".join([f"Check {result.name} {result.detail}.", *output]))
    controller.say(_report(task, results, evidence))


def _report(task: Task, results: tuple[CheckResult, ...], evidence: Evidence) -> str:
    seconds = duration(sum(result.seconds for result in results))
    passed = sum(result.passed for result in results)
    state = words_for(evidence).state
    if evidence.tests.frozen_at:
        state = f"still {state}, which is frozen"
    return f"{passed} of {len(results)} checks passed in {seconds}. #{task.id}: {state}."
