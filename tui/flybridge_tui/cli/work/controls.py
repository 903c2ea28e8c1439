"""The commands that steer: `send`, `pause`, `resume` and `stop`."""

from collections.abc import Sequence

import click

from flybridge.board import messages, own_messages
from flybridge.board.agents import agent_controls, reach
from flybridge.board.caller import Caller
from flybridge.board.own_messages import Sent
from flybridge.model.agent import EVERYONE, Agent, fold
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.run import WHILE_PAUSED
from flybridge.model.wording import listing
from flybridge.store.store import Store
from flybridge_tui.cli.base import say, with_store
from flybridge_tui.cli.completion import agent_names


def _person(store: Store) -> Caller:
    """Return the person as a caller. Raises if there is no board, so that steering does not create one."""
    if not store.exists() and not store.was_deleted():
        raise NotFoundError(f"There is no board at {store.folder.path}, and so no agent. `flybridge init` makes one.")
    return Caller.person(store)


@click.command("send")
@click.argument("agent", shell_complete=agent_names)
@click.argument("text")
@click.option("--redirect", is_flag=True, help="Refuse its next tool call, with TEXT as the reason.")
@click.option("--reply-to", type=int, metavar="ID", help="The message or question that this answers.")
@click.option("--supersedes", type=int, metavar="ID", help="The decision or earlier answer that this overturns.")
@with_store
def send_command(
    store: Store, agent: str, text: str, redirect: bool, reply_to: int | None, supersedes: int | None
) -> None:
    """Send a message to an agent, a #group or all.

    A plain message answers that agent's open question. From your own terminal, an idle session gets it as your own
    message. Put -- before a TEXT that starts with a dash.
    """
    person = _person(store)
    message = messages.send(
        person, agent, text, reply_to=reply_to, redirect=redirect, supersedes=supersedes, is_typed=True
    )
    recipients = [store.read().agent(name) for name in message.receipts]
    if recipients[0].presence == "ended":
        raise ConflictError(f"Message {message.id} is undeliverable: {recipients[0].name} has ended.")
    if messages.mail_is_withheld(store.folder.path):
        raise ConflictError(
            f"Message {message.id} is queued, but git tracks the board's log, so no mail is delivered. "
            "Run `flybridge doctor`."
        )
    what = f"{message.kind.capitalize()} {message.id}"
    if message.kind == "answer":
        what = f"Answer to question {message.reply_to}"
    if message.to not in message.receipts:
        when = ""
        if len(recipients) == 1:
            when = f", who gets it {reach.when_reached(recipients[0])}"
        say(f"{what} is queued for {listing(message.receipts)}{when}.")
    else:
        _hand_over(person, what, Sent(message, recipients[0]))
    if message.text != text:
        say(messages.WAS_MASKED)


def _hand_over(person: Caller, what: str, sent: Sent) -> None:
    """Give a message to an idle agent's host if it is reserved for that, and print how it reaches the agent."""
    if own_messages.goes_as_prompt(sent.message):
        from flybridge.own_words.hand_over import hand_over  # imported late: most messages go to an agent at work

        sent = hand_over(person, sent.message)
    if sent.agent.presence == "ended":
        raise ConflictError(f"{what} is undeliverable: {sent.agent.name} has ended.")
    verb = "went to" if own_messages.goes_as_prompt(sent.message) else "is queued for"
    say(f"{what} {verb} {sent.agent.name}{reach.how_it_goes(sent)}")


def _report(verb: str, agents: Sequence[Agent], nobody: str) -> None:
    """Print which agents were paused, resumed or stopped, or print `nobody` if none was."""
    if not agents:
        say(nobody)
        return
    report = f"{verb} {listing(agent.name for agent in agents)}."
    if verb != "Resumed":
        for agent in agents:
            if len(agents) == 1 or not reach.controls_hold(agent):
                report += f" {reach.effect_of_control(agent)}"
    say(report)


@click.command("pause")
@click.argument("agent", shell_complete=agent_names)
@with_store
def pause_command(store: Store, agent: str) -> None:
    """Hold an agent, or all, before its next tool call.

    After `pause all`, `flybridge run` starts and merges nothing until `resume all`.
    """
    _report("Paused", agent_controls.pause(_person(store), agent), "No agent is there to pause.")
    if fold(agent) == EVERYONE:
        say(WHILE_PAUSED)


@click.command("resume")
@click.argument("agent", shell_complete=agent_names)
@with_store
def resume_command(store: Store, agent: str) -> None:
    """Lift a pause or a stop, for an agent or all."""
    person = _person(store)
    was_paused = store.read().all_paused()
    resumed = agent_controls.resume(person, agent)
    if resumed or not was_paused:
        _report("Resumed", resumed, "Nothing was paused or stopped.")
    if was_paused and store.read().all_paused():
        say(WHILE_PAUSED)
    elif was_paused:
        say("Tasks can be started and merged again.")


@click.command("stop")
@click.argument("agent", shell_complete=agent_names)
@with_store
def stop_command(store: Store, agent: str) -> None:
    """Refuse the tools of an agent, or all, and release its task.

    One that `flybridge run` started is ended, with its processes.
    """
    from flybridge.runner.records import stops  # imported late: it loads the runner, which `send` does not need

    agents, ended, shift_too = stops.stop(_person(store), agent)
    if ended:
        whose = "Its" if len(ended) == 1 else "Their"
        say(f"Stopped {listing(one.name for one in ended)}. {whose} processes ended.")
    others = [one for one in agents if one not in ended]
    if others or not (ended or shift_too):
        _report("Stopped", others, "No agent is there to stop.")
    if shift_too:
        say("No more tasks are started.")
