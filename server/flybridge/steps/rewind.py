"""Planning to take back one step of an agent, or that step and all after it. It is carried out as any drop is."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import Loom, loom_for
from flybridge.changes.diffs import agent_diffs, version_sync
from flybridge.changes.undo import undo_plan
from flybridge.changes.undo.line_removal import Choices, Outcome, Removal
from flybridge.changes.work import Doubt, UncertainError, Work
from flybridge.model.agent import Agent
from flybridge.model.contents import lines_of
from flybridge.model.diff import FileDiff
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.evidence import Changes, TaskDiff
from flybridge.model.task import UNDONE
from flybridge.model.wording import counted, listing, task_numbers
from flybridge.repo.branches.worktrees import names
from flybridge.sessions.transcripts import agent_history, step_numbers
from flybridge.steps import changing_calls
from flybridge.steps.changing_calls import ChangingCall
from flybridge.store.live import activity_records
from flybridge.store.store import Store


class Rewind(NamedTuple):
    """Which of an agent's steps are to be taken back."""

    agent: Agent
    step: int
    and_later: bool = False


class _Chosen(NamedTuple):
    """The calls that a rewind takes back."""

    work: Work
    calls: list[ChangingCall]
    later: list[ChangingCall]  # the agent's later calls, which stay
    began_at: float  # when the first of the steps was made, or 0 if that is not known

    @property
    def tokens(self) -> frozenset[str]:
        return frozenset(call.token for call in self.calls)


def plan_rewind(store: Store, rewind: Rewind, choices: Choices = None) -> undo_plan.Plan:
    """Work out a rewind, and change none of the project's files. `undo_plan.carry_out` makes it.

    Raises UncertainError if some lines are not sure, and `choices` does not say what to do with their files.
    """
    chosen, rewind_id = _choose(store, rewind), os.urandom(8).hex()
    work = chosen.work
    with loom_for(store, work.checkout, work.journal, chosen.tokens) as loom:
        _refuse_unstored(loom, work)
        removal = Removal(loom, work, rewind_id)
        try:
            outcomes = removal.outcomes(choices)
        except ConflictError as error:
            if isinstance(error, UncertainError) or not (advice := _advice_on_later_steps(loom, chosen, rewind)):
                raise
            raise ConflictError(f"{error} {advice}") from error
        if not outcomes:
            lines = "other changes" if removal.left else "changes"
            raise NotFoundError(
                f"No {lines} of {work.label} are in the working tree, so there is nothing to take back. "
                f"{removal.what_stays()}".strip()
            )
        plan = undo_plan.drop_of(store, loom, work, outcomes, rewind_id)
        sentences = [removal.what_stays(), plan.consequences, *_consequences(store, loom, rewind, chosen, outcomes)]
    notice = _notice(store, rewind, chosen, outcomes)
    return plan._replace(consequences=" ".join(filter(None, sentences)), notice=notice)


def lines_in_doubt(store: Store, rewind: Rewind, doubts: Sequence[Doubt]) -> dict[str, list[FileDiff]]:
    """Return, for each of these files, the changes that the person is asked about."""
    chosen = _choose(store, rewind)
    with loom_for(store, chosen.work.checkout, chosen.work.journal, chosen.tokens) as loom:
        removal = Removal(loom, chosen.work, "")
        return {doubt.path: removal.lines_in_doubt(doubt.path) for doubt in doubts}


def _choose(store: Store, rewind: Rewind) -> _Chosen:
    """Find the calls to take back. Raises unless they have changed files, all in one checkout that is still there."""
    agent, board = rewind.agent, store.read()
    if not agent.hooks:
        raise NotFoundError(f"{agent.name} has no hooks, so what each of its steps changed is not known.")
    if agent.machine != store.log.machine:
        raise ConflictError(f"The files of {agent.name} are on {agent.machine}. Do this there.")
    if (present := store.folder.locate(agent.checkout)).is_dir():
        version_sync.present(store.folder, present)  # a call that is still open may have written already
    numbering, followed = step_numbers.numbering_of(store, agent), changing_calls.followed_checkouts(store)
    last, began_at = _last_step_and_start(store, rewind, numbering)
    label = f"step {rewind.step} of {agent.name}"
    if rewind.and_later and last > rewind.step:
        label = f"steps {rewind.step} to {last} of {agent.name}"
    every_call = changing_calls.calls_of(board, agent, numbering, followed)
    later = [call for call in every_call if _comes_after(call, rewind.step, began_at)]
    calls = [call for call in every_call if call.step == rewind.step]
    if rewind.and_later:
        calls, later = calls + later, []
    if not any(call.step and call.step <= rewind.step for call in every_call):
        _refuse_pruned(store, rewind, began_at, [one.journal for one in followed], label)
    if not calls:
        raise NotFoundError(f"No hook saw {label} change a file, so there is nothing to take back.")
    checkout = _checkout_of(calls, label)
    tasks = [task for task in agent_diffs.tasks_of(store, agent) if (task.finished_at or began_at) >= began_at]
    whose = Whose(calls=frozenset(call.token for call in calls))
    journal = version_sync.present(store.folder, checkout)
    work = Work(agent, tasks, checkout, journal, whose, TaskDiff(Changes(), []), part=label)
    return _Chosen(work, calls, later, began_at)


def _last_step_and_start(store: Store, rewind: Rewind, numbering: step_numbers.Numbering) -> tuple[int, float]:
    """Return the number of the agent's last step, and when the chosen one was made. Raises if there is no such step."""
    noted = activity_records.numbered_calls(store.folder.path, rewind.agent.name)
    times = {numbering.of_noted(call.id, call.number) or 0: call.time for call in noted}
    last = max([numbering.count, *times])
    if not 1 <= rewind.step <= last:
        raise NotFoundError(f"{rewind.agent.name} has taken {counted(last, 'step')}, and has no step {rewind.step}.")
    if rewind.step not in times and (call := numbering.call(rewind.step)):
        return last, call.time or 0.0
    return last, times.get(rewind.step, 0.0)


def _comes_after(call: ChangingCall, step: int, began_at: float) -> bool:
    """True if a call came after a step. One that the transcript does not have yet is told by its time."""
    if call.step is None:
        return 0 < began_at <= call.time
    return call.step > step


def _refuse_pruned(store: Store, rewind: Rewind, began_at: float, journals: Sequence[Journal], label: str) -> None:
    """Raise NotFoundError if a task that these steps belong to has changed files, and has lost its versions."""
    lost = []
    for task in agent_diffs.tasks_of(store, rewind.agent):
        is_reached = rewind.and_later or (task.started_at or 0) <= began_at
        has_lines = task.changes and task.changes.files and task.reason != UNDONE
        is_stored = any(task.id in journal.starts for journal in journals)
        if is_reached and has_lines and not is_stored and (task.finished_at or began_at) >= began_at:
            lost.append(task.id)
    if lost:
        raise NotFoundError(
            f"The changes of {label} are no longer all stored: the versions of {task_numbers(lost)} are gone. "
            f"`flybridge undo {lost[-1]}` takes out that task's patch."
        )


def _checkout_of(calls: Sequence[ChangingCall], label: str) -> Path:
    places = {checkout for call in calls for checkout in call.paths}
    if len(places) > 1:
        raise ConflictError(f"The changes of {label} are in several checkouts. Take them back one by one.")
    if (checkout := places.pop()) is None:
        raise ConflictError(f"The changes of {label} were made in a worktree that is gone. Undo their task instead.")
    return checkout


def _refuse_unstored(loom: Loom, work: Work) -> None:
    """Raise ConflictError if a file that the steps surely changed has no versions, since a rewind is all or nothing."""
    assert work.whose
    if unstored := [path for path in loom.journal.paths(work.whose, "sure") if not loom.fullest(path, work.whose)]:
        raise ConflictError(
            f"The changes of {work.label} cannot be taken back: what {names(unstored)} held before is not stored. "
            "Nothing was changed."
        )


def _advice_on_later_steps(loom: Loom, chosen: _Chosen, rewind: Rewind) -> str:
    """Return a sentence that names the agent's own later steps which build on the chosen one, or "" if none does."""
    whose, steps = chosen.work.whose, {call.token: call.step for call in chosen.later}
    assert whose
    building = set()
    for path in loom.journal.paths(whose):
        if woven := loom.fullest(path, whose):
            edits = woven.weave.overwriting(woven.edits_of(whose, "uncertain"))
            building |= {step for edit in edits for _, call in edit.authorship.calls if (step := steps.get(call.token))}
    if not building:
        return ""
    return f"That includes its own {_steps_named(sorted(building))}, so try step {rewind.step} with all after it."


def _consequences(
    store: Store, loom: Loom, rewind: Rewind, chosen: _Chosen, outcomes: Mapping[str, Outcome]
) -> Iterator[str]:
    """Yield a sentence for each thing that the person may not expect of a rewind."""
    agent, whose = store.read().agent(rewind.agent.name), chosen.work.whose
    assert whose
    if unstored := [path for path in loom.journal.paths(whose) if not loom.fullest(path, whose)]:
        yield f"It may have changed {names(unstored)} too, whose versions are not stored. That stays."
    if committed := [path for path in sorted(outcomes) if _is_committed(loom, whose, path, outcomes[path])]:
        yield f"Changes to {names(committed)} are committed. The commit stays, and only the working tree changes."
    helpers = [one.name for one in store.read().children(agent.name) if one.created_at >= chosen.began_at]
    if helpers and rewind.and_later:
        yield f"What its sub-agents did stays: {listing(helpers)}."
    if agent.presence == "active" and not agent.control:
        yield f"{agent.name} is still at work. It is told with its next step, and what it does until then stays."


def _is_committed(loom: Loom, whose: Whose, path: str, outcome: Outcome) -> bool:
    """True if the last commit has some of the edits that are taken out of a file."""
    woven, committed = loom.fullest(path, whose), loom.contents.committed(path)
    if woven is None or committed == outcome.after:
        return False
    edits = woven.weave.edits_in(lines_of(committed)) or set()
    return not edits.isdisjoint(woven.switched(outcome.switch)[0])


def _notice(store: Store, rewind: Rewind, chosen: _Chosen, outcomes: Mapping[str, Outcome]) -> str:
    """Return what the agent is told. It knows no step's number, so each step also has its tool and its files."""
    tools = {deed.number: deed.tool for deed in agent_history.account_around(store, rewind.agent, rewind.step).deeds}
    told = []
    for call in sorted(chosen.calls, key=lambda call: call.time):
        if paths := sorted(outcomes.keys() & call.paths[chosen.work.checkout]):
            which = f"step {call.step}" if call.step else "latest step"
            told.append(f"{which} ({tools.get(call.step, 'a call')}: {names(paths)})")
    text = f"The person took back the changes of your {listing(told, 12)}. Steps are your tool calls, counted from 1."
    if gone := sorted(path for path, outcome in outcomes.items() if outcome.after is None):
        text += f" Now gone: {names(gone)}."
    if changed := sorted(outcomes.keys() - gone):
        text += f" Now without those changes: {names(changed)}. Read a file again before you edit it."
    stays = "earlier" if rewind.and_later else "other"
    return f"{text} Your {stays} steps and everyone else's work stay. Do not make these changes again unasked."


def _steps_named(steps: Sequence[int]) -> str:
    if len(steps) == 1:
        return f"step {steps[0]}"
    return f"steps {listing(map(str, steps))}"
