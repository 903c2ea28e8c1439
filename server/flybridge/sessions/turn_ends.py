"""Ending an agent's turn, holding it back for the person's mail, and waking an idle session for such mail."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from flybridge.board import delivery, messages, own_messages
from flybridge.board.agents import presence, turns
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.hosts.step import Room
from flybridge.model.agent import Agent
from flybridge.model.jobs import Job
from flybridge.model.message import Message, render
from flybridge.sessions import host_events, titles
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction

_POINTER = "[Flybridge] The host would alter that mail here. Call read_inbox, or any other tool, to get it."
_MOST_POINTERS = 3  # an agent that goes on calling no tool gets its mail with its next prompt


class Finish(NamedTuple):
    """What a host tells of the end of a turn, and what it lets a hook do about that."""

    words: str
    is_root: bool
    stays: bool = False  # a sub-agent goes idle, and does not end
    follows_hold: bool = False  # some hook has just kept this turn from ending
    most_holds: int = 1  # in a row; 0 if nothing that the hook prints would reach the agent
    room: Room | None = None  # for the mail with which the turn is held
    jobs: Sequence[Job] = ()  # that still run beside a session
    has_left: Callable[[str], bool] = lambda _: False  # true of the id of a teammate that has been shut down


def finish(store: Store, agent: Agent, told: Finish) -> str:
    """End the agent's turn: a session or a teammate goes idle, and any other sub-agent ends.

    If the person has written to the agent, its turn goes on instead, and what to tell it is returned. Otherwise "".
    """
    from flybridge.sessions import observed_tasks  # with git and the weave, which waking does not need

    host_events.measure(store, agent.name)
    holds = 0
    if told.follows_hold:
        holds = agent.held_back + 1
    can_be_held = holds < told.most_holds and agent.control != "stopped"
    can_be_held = can_be_held and not messages.mail_is_withheld(store.folder.path)

    is_altered = told.room is not None and delivery.would_be_altered(store, agent.name, told.room)
    if is_altered and holds >= _MOST_POINTERS:
        can_be_held = False

    def leave_unless_written_to(tx: Transaction) -> bool:
        tx.update(agent, held_back=holds)
        if can_be_held and _has_urgent_mail(tx, agent, tx.now):
            return False
        _leave(tx, agent, told)
        return True

    # Its task is closed first, or the upkeep could find an ended agent's task with no closing words.
    if not (can_be_held and _has_urgent_mail(store.read(), agent, store.now())):
        observed_tasks.end_turn(store, agent, told.words, waits_for_helpers=told.is_root)
    while not Caller.upkeep(store).commit(leave_unless_written_to):
        if is_altered:
            return _POINTER
        if mail := delivery.deliver(Caller(store, agent.name), "hook", room=told.room, at_turn_end=True):
            return render(mail)
    return ""


def _leave(tx: Transaction, agent: Agent, told: Finish) -> None:
    if told.is_root:
        for child in tx.children(agent.name):
            if child.teammate and child.presence == "idle" and told.has_left(child.host_id):
                host_events.end_with_descendants(tx, child)
        turns.answered(tx, titles.note_closing_words(tx, agent, told.words), told.words, told.jobs)
        titles.take_next_name(tx, tx.agent(agent.name))
    elif told.stays:
        tx.update(turns.make_idle(tx, agent), teammate=True)  # its words go to its lead, and not to the person
    else:
        presence.end(tx, agent.name)


def wake(store: Store, host_id: str, room: Room) -> list[Message]:
    """Begin a turn for an idle agent to which the person has written, and return its mail. Else return nothing.

    Nothing wakes it while a message is being typed into it, since the turn could open a dialog under those keys.
    """
    board, now = store.read(), store.now()
    agent = board.agent(host_id)
    if own_messages.is_being_entered(board, agent.name, now) or not _has_urgent_mail(board, agent, now):
        return []
    caller = Caller(store, agent.name)

    def rouse(tx: Transaction) -> None:
        back = turns.go_on(tx, presence.welcome_back(tx, tx.agent(host_id), ""), Progress("prompt"))
        tx.update(back, presence="active", wakeable=False)

    caller.commit(rouse)
    mail = delivery.deliver(caller, "hook", room=room, at_turn_end=True)
    if asked := next((message.text for message in mail if message.urgent_for(agent.name)), ""):
        caller.commit(lambda tx: titles.note_message(tx, tx.agent(host_id), asked))
    return mail


def _has_urgent_mail(board: Board, agent: Agent, now: float) -> bool:
    return any(message.urgent_for(agent.name) for message in delivery.waiting(board, agent.name, now))
