"""The arguments `[ID]... [--agent NAME] [-- PATH...]`, with which `diff`, `commit` and `undo` choose lines."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from flybridge.model.agent import Agent
from flybridge.model.errors import InvalidError
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.store import Store
from flybridge_tui.cli.completion import agent_names, task_ids

ids_argument = click.argument("ids", metavar="[ID]...", nargs=-1, shell_complete=task_ids)
agent_option = click.option(
    "--agent", "name", metavar="NAME", shell_complete=agent_names, help="That agent's lines, over all of its tasks."
)


class CommandWithPaths(click.Command):
    """A command that gets what follows `--` as its parameter `paths`. Click itself does not tell that apart."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        paths: list[str] = []
        if "--" in args:
            place = args.index("--")
            args, paths = args[:place], args[place + 1 :]
        rest = super().parse_args(ctx, args)
        ctx.params["paths"] = paths
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PATH...]"]


def subject_of(store: Store, ids: Sequence[str], name: str | None) -> Task | Agent | list[Task]:
    """Return the task, the tasks or the agent that the arguments name."""
    if name is not None and not ids:
        return store.read().agent(name)
    if name is not None or not ids:
        raise click.UsageError("Give either a task's ID or --agent NAME.", click.get_current_context())
    tasks = list({task.id: task for task in map(store.read().task, ids)}.values())
    if len(tasks) == 1:
        return tasks[0]
    return tasks


def paths_in_checkout(store: Store, paths: Sequence[str]) -> list[str]:
    """Turn paths from the current folder into paths from the top of the checkout, which itself is "."."""
    top, found = store.folder.checkout.resolve(), []
    for path in paths:
        if not path:
            raise InvalidError("A path is empty. Give . for the current folder.")
        full = Path(os.path.abspath(path))
        full = full.parent.resolve() / full.name  # the file itself may be a link
        if not full.is_relative_to(top) and full.resolve() == top:
            full = top
        if not full.is_relative_to(top):
            raise InvalidError(f"{one_line(path)} is outside of {top}.")
        found.append(full.relative_to(top).as_posix())
    return found
