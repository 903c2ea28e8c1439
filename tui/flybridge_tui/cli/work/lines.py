"""The commands that act on some tasks' or one agent's lines: `commit`, `undo` and `redo`."""

import sys
import textwrap
from collections.abc import Callable, Sequence
from functools import partial

import click

from flybridge.board.caller import Caller
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import agent_diffs, joint_diffs, task_diffs, whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.changes.undo.line_removal import Choices
from flybridge.changes.work import Doubt, Subject, Uncertain, UncertainError, tasks_named
from flybridge.line_review import progress
from flybridge.model.agent import Agent
from flybridge.model.diff import FileDiff
from flybridge.model.errors import GitError, NotFoundError
from flybridge.model.picked_lines import Pick, PickedFile
from flybridge.repo.branches.worktrees import names
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import task_ids
from flybridge_tui.cli.selection import CommandWithPaths, agent_option, ids_argument, paths_in_checkout, subject_of

_uncertain = click.option(
    "--uncertain", type=click.Choice(["take", "leave"]), help="What becomes of lines that may be someone else's."
)
_yes = click.option("--yes", is_flag=True, help="Do not show the preview, and do not ask.")


@click.command("commit", cls=CommandWithPaths)
@ids_argument
@agent_option
@click.option("-m", "--message", help="The commit's message. Without it, a terminal shows the default first.")
@_uncertain
@click.option("--seen", is_flag=True, help="Only the hunks that you have marked as seen in the dashboard.")
@click.option("--allow-secrets", is_flag=True, help="Commit lines that hold what looks like a secret.")
@with_store
def commit_command(
    store: Store,
    ids: Sequence[str],
    name: str | None,
    message: str | None,
    uncertain: Uncertain | None,
    seen: bool,
    allow_secrets: bool,
    paths: Sequence[str],
) -> None:
    """Commit some tasks' lines, and nobody else's.

    With only paths or --seen, commit those changes, whoever made them.
    """
    subject: Subject | Pick
    limit = paths_in_checkout(store, paths)
    if seen:
        subject, limit = _seen_changes(store, ids, name, limit or ["."]), []
    elif paths and not ids and name is None:
        subject, limit = _all_changes_under(store, limit), []
    else:
        subject = subject_of(store, ids, name)
    person, can_ask = Caller.person(store), sys.stdin.isatty() and sys.stdout.isatty()

    def commit(*, allow_secrets: bool) -> str:
        agreed = message
        if agreed is None and can_ask:
            suggested = commit_plan.suggestion(store, subject, uncertain, allow_secrets=allow_secrets, paths=limit)
            agreed = _agreed_message(*suggested)
        return commit_plan.commit(person, subject, agreed, uncertain, allow_secrets=allow_secrets, paths=limit)

    try:
        say(commit(allow_secrets=allow_secrets))
    except SecretError as error:
        if not can_ask:
            raise
        say(error.cause)
        if not click.confirm("Commit them all the same?"):
            raise click.ClickException("Nothing was committed.") from None
        say(commit(allow_secrets=True))


def _all_changes_under(store: Store, paths: Sequence[str]) -> Pick:
    """Pick all uncommitted changes at or below these paths. Raises NotFoundError if a path has none."""
    diff = whole_tree.diff_of(store, store.folder.checkout)
    if diff.changes.unavailable:
        raise GitError(diff.changes.unavailable)
    if unmatched := [path for path in paths if not joint_diffs.under(diff, [path]).files]:
        raise NotFoundError(f"Nothing in {names(unmatched)} differs from the last commit.")
    return Pick(None, [PickedFile(file, None) for file in joint_diffs.under(diff, paths).files])


def _seen_changes(store: Store, ids: Sequence[str], name: str | None, paths: Sequence[str]) -> Pick:
    """Pick the hunks that are seen whole: of one task, of an agent, or with neither of the whole tree."""
    subject = subject_of(store, ids, name) if ids or name is not None else None
    if isinstance(subject, list):
        raise click.UsageError("--seen takes one ID, or none for the whole tree.", click.get_current_context())
    if subject is None:
        diff = whole_tree.diff_of(store, store.folder.checkout)
    elif isinstance(subject, Agent):
        diff = agent_diffs.diff_of(store, subject)
    else:
        diff = task_diffs.for_the_person(store, subject)
    if diff.changes.unavailable:
        raise GitError(diff.changes.unavailable)
    if not (files := progress.seen_part(joint_diffs.under(diff, paths), progress.marks_on(store))):
        raise NotFoundError("No hunk there is marked as seen. `space` in the dashboard's Diff panel marks one.")
    return Pick(subject, files)


def _agreed_message(message: str, extent: str) -> str:
    """Show the message that the commit would get, and return it once the person has accepted or edited it."""
    say(f"This commits {extent[0].lower()}{extent[1:]}")
    while True:
        say(f"\n{textwrap.indent(message, '    ')}\n")
        answers = click.Choice(["y", "e", "n"], case_sensitive=False)
        answer = click.prompt("Commit with this message? Yes, edit or no", type=answers, default="y")
        if answer == "y":
            return message
        if answer == "n":
            raise click.ClickException("Nothing was committed.")
        message = (click.edit(message + "\n") or message).strip()


@click.command("undo", cls=CommandWithPaths)
@ids_argument
@agent_option
@click.option("--step", metavar="N", type=click.IntRange(1), help="With --agent: only what that step changed.")
@click.option("--from", "first", metavar="N", type=click.IntRange(1), help="With --agent: that step and all after it.")
@_yes
@_uncertain
@with_store
def undo_command(
    store: Store,
    ids: Sequence[str],
    name: str | None,
    step: int | None,
    first: int | None,
    yes: bool,
    uncertain: Uncertain | None,
    paths: Sequence[str],
) -> None:
    """Take some tasks' lines out of the working tree, after a preview.

    With paths, take out only their lines there, and leave their status as it is.
    """
    subject = subject_of(store, ids, name)
    if number := step or first:
        if (step and first) or paths or not isinstance(subject, Agent):
            usage = "Give either --step or --from, with --agent NAME and without paths."
            raise click.UsageError(usage, click.get_current_context())
        plan = _plan_rewind(store, subject, number, uncertain, and_later=bool(first), yes=yes)
    else:
        planner = partial(undo_plan.plan_undo, store, subject, paths=paths_in_checkout(store, paths))
        plan = _plan_undo(planner, partial(undo_plan.lines_in_doubt, store, subject), uncertain, yes=yes)
    report = _carry_out(store, plan, f"Undo {plan.label}", yes=yes)
    say(f"{report} `{_command_to_redo(plan)}` takes that back.")


def _command_to_redo(plan: undo_plan.Plan) -> str:
    if plan.dropped is not None:
        return "flybridge redo"
    if isinstance(plan.subject, Agent):
        return f"flybridge redo --agent {plan.subject.name}"
    return f"flybridge redo {tasks_named(plan.subject)[0].id}"


@click.command("redo")
@click.argument("task_id", metavar="[ID]", required=False, shell_complete=task_ids)
@agent_option
@_yes
@with_store
def redo_command(store: Store, task_id: str | None, name: str | None, yes: bool) -> None:
    """Take an undo back. With no ID, put back the lines that were last dropped."""
    if task_id is None and name is None:
        plan = undo_plan.plan_redo_of_drop(store)
    else:
        subject = subject_of(store, [task_id] if task_id is not None else [], name)
        assert not isinstance(subject, list)
        plan = undo_plan.plan_redo(store, subject)
    question = f"Put back the lines of {plan.label}"
    if plan.dropped is not None:
        question = f"Put back the {plan.label}"
    say(_carry_out(store, plan, question, yes=yes))


def _plan_rewind(
    store: Store, agent: Agent, step: int, uncertain: Uncertain | None, *, and_later: bool, yes: bool
) -> undo_plan.Plan:
    from flybridge.steps import rewind  # it reads transcripts, which the other commands here do not

    steps = rewind.Rewind(agent, step, and_later)
    planner, lines_in_doubt = partial(rewind.plan_rewind, store, steps), partial(rewind.lines_in_doubt, store, steps)
    return _plan_undo(planner, lines_in_doubt, uncertain, yes=yes)


def _plan_undo(
    planner: Callable[[Choices], undo_plan.Plan],
    lines_in_doubt: Callable[[Sequence[Doubt]], dict[str, list[FileDiff]]],
    uncertain: Uncertain | None,
    *,
    yes: bool,
) -> undo_plan.Plan:
    """Return the plan that `planner` makes for the person's choices.

    Unless `uncertain` or `yes` is given, ask the person about each file with lines that may be someone else's. With no
    terminal to ask on, print those lines and raise.
    """
    if uncertain or yes:
        return planner(uncertain)
    choices: dict[str, Uncertain] = {}
    while True:
        try:
            return planner(choices)
        except UncertainError as error:
            lines = lines_in_doubt(error.doubts)
            for doubt in error.doubts:
                say("".join(file.patch for file in lines[doubt.path]))
                say(doubt.told)
                if sys.stdin.isatty():
                    choices[doubt.path] = "take" if click.confirm("Undo them too?") else "leave"
            if not sys.stdin.isatty():
                raise


def _carry_out(store: Store, plan: undo_plan.Plan, question: str, *, yes: bool) -> str:
    """Show the preview and ask, unless `yes` is set. Then carry out the undo or redo, and return its report."""
    if not yes:
        say("".join(file.patch for file in plan.preview))
        if plan.consequences:
            say(plan.consequences)
        if not sys.stdin.isatty():
            raise click.ClickException("This was the preview, and nothing was changed. Give --yes to go on.")
        if not click.confirm(f"{question} ({plan.extent})?"):
            raise click.ClickException("Nothing was changed.")
    return undo_plan.carry_out(Caller.person(store), plan)
