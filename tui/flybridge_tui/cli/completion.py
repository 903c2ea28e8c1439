"""Shell completion: the `completion` command, and what is offered for a task's id and an agent's name."""

import os
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from flybridge.model.errors import FlybridgeError
from flybridge.model.wording import one_line
from flybridge.store.folder import Folder

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from flybridge.store.board import Board

_VARIABLE = "_FLYBRIDGE_COMPLETE"
_MOST = 200
_PATIENCE_SECONDS = 0.5


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion_command(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, ids and names.

    \b
    In ~/.bashrc:  eval "$(flybridge completion bash)"
    In ~/.zshrc:   eval "$(flybridge completion zsh)"  # after compinit
    For fish:      flybridge completion fish > ~/.config/fish/completions/flybridge.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "flybridge", _VARIABLE, f"{shell}_source")


def task_ids(context: click.Context, _: click.Parameter, typed: str) -> "list[CompletionItem]":
    """Return the task ids that complete what was typed. If there are too many, return the newest."""

    def offers(board: "Board") -> Iterable[tuple[str, str]]:
        cards = [card for card in board.cards() if str(card.id).startswith(typed) and not card.todo]
        return ((str(card.id), f"{card.subject} ({card.status.replace('_', ' ')})") for card in cards[-_MOST:])

    return _from_the_board(context, offers)


def agent_names(context: click.Context, parameter: click.Parameter, typed: str) -> "list[CompletionItem]":
    """Return the agent names that complete what was typed.

    A parameter named `agent` is an agent to steer, so ended agents are left out. Others get them too, since an ended
    agent still has a diff and a page.
    """

    def offers(board: "Board") -> Iterable[tuple[str, str]]:
        from flybridge.model.agent import Agent

        agents = board.agents() if parameter.name == "agent" else board.every(Agent)
        quote = shlex.quote if os.environ.get(_VARIABLE, "").startswith("bash") else str  # zsh and fish add quotes
        found = [agent for agent in agents if agent.name.startswith(typed)]
        return ((quote(agent.name), agent.state) for agent in found[-_MOST:])

    return _from_the_board(context, offers)


def _from_the_board(
    context: click.Context, offers: "Callable[[Board], Iterable[tuple[str, str]]]"
) -> "list[CompletionItem]":
    """Return the completions that `offers` finds on the board.

    Return none if the board cannot be read, since an error would land in the middle of the person's command line.
    """
    from click.shell_completion import CompletionItem

    from flybridge.store.store import Store

    named = context.params.get("board") or context.find_root().params.get("board")
    with suppress(FlybridgeError, OSError):
        if (folder := Folder.find(named)).exists():
            with Store(folder, patience=_PATIENCE_SECONDS) as store:
                return [CompletionItem(value, help=one_line(words, 70)) for value, words in offers(store.read())]
    return []
