"""Choosing the way by which an idle session gets the person's message, and taking it.

Only the process into which the person typed may call this, with the message that it has just made. A text that was read
from the log may be an agent's.
"""

import os
import time

from flybridge.board import own_messages
from flybridge.board.agents import presence, waits
from flybridge.board.caller import Caller
from flybridge.board.own_messages import Sent
from flybridge.hosts import left_words, registry
from flybridge.hosts.host_input import NoWayInError
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError
from flybridge.model.message import Message
from flybridge.own_words import pane_text, sender
from flybridge.own_words.pane import Pane
from flybridge.store.live import processes

_PLUGIN_SECONDS = 3  # the hook that waits for a plugin looks ten times a second
_IN_QUEUE_SECONDS = 86_400  # a host's queue keeps a message for as long as the session is busy


def hand_over(person: Caller, message: Message) -> Sent:
    """Give a message for one agent to its host's input, if it is reserved for that.

    If that cannot be done, its receipt says why, and hooks deliver it like any other.
    """
    agent = person.store.read().agent(message.to)
    if not own_messages.goes_as_prompt(message):
        return Sent(message, agent)
    try:
        sender.check_is_the_person()
        _take_first_way(person, message, _idle_session(person, agent.name))
    except (NoWayInError, ConflictError, OSError) as obstacle:
        presence.refresh(person.store)  # its host may have quit
        return own_messages.release(person, message.id, str(obstacle))
    return Sent(message, agent)


def obstacle_now(person: Caller, name: str) -> str:
    """Return why a message to this idle agent would not go as the person's own now, or "". This types nothing."""
    if not own_messages.takes_a_prompt(person.store.read().agent(name)):
        return ""
    if own_messages.is_being_entered(person.store.read(), name, person.store.now()):
        return ""  # what its input holds is no draft
    try:
        sender.check_is_the_person()
        agent = _idle_session(person, name)
        if (box := registry.input_box_of(agent.host)) and not _has_plugin(agent):
            Pane(box, lambda: _session_at_rest(person, name)).wait_for_empty_input()
    except (NoWayInError, ConflictError, OSError) as obstacle:
        return str(obstacle)
    return ""


def _take_first_way(person: Caller, message: Message, agent: Agent) -> None:
    text = pane_text.without_control_characters(message.text)
    if not text:
        raise NoWayInError("it holds nothing but control characters")
    if queue := registry.input_queue_of(agent.host):
        queue.add(agent, text)
        own_messages.reserve(person, message.id, _IN_QUEUE_SECONDS)
        return
    if _has_plugin(agent) and _was_taken_by_plugin(person, agent, text):
        return
    if box := registry.input_box_of(agent.host):
        pane = Pane(box, lambda: _session_at_rest(person, agent.name))
        pane.enter(text, keep_alive=lambda: own_messages.renew(person, message.id))
        return
    raise NoWayInError("Flybridge's plugin there did not take it. Run `flybridge init`, and restart the host")


def _has_plugin(agent: Agent) -> bool:
    hooks = registry.hooks_of(agent.host)
    return hooks is not None and hooks.plugin_takes_own_words and agent.wakeable


def _was_taken_by_plugin(person: Caller, agent: Agent, text: str) -> bool:
    left_words.leave(os.fspath(person.store.folder.path), agent.host_id, text, time.time())
    deadline = time.monotonic() + _PLUGIN_SECONDS
    while left_words.is_waiting(agent.host_id) and time.monotonic() < deadline:
        time.sleep(0.02)
    return not left_words.withdraw(agent.host_id)


def _idle_session(person: Caller, name: str) -> Agent:
    """Return the agent as it is now. Raises unless it is idle, in a host that runs on this machine."""
    agent = person.store.read().agent(name)
    if not own_messages.takes_a_prompt(agent):
        raise NoWayInError("it is no longer idle")
    runs = processes.is_alive(agent.process)
    if runs is None:
        raise NoWayInError("its host's process cannot be seen from here")
    if not runs or (agent.process and processes.is_alive(agent.process.front) is False):
        raise NoWayInError("its host has quit")
    return agent


def _session_at_rest(person: Caller, name: str) -> Agent:
    """Return the idle agent. Raises if a sub-agent works too, since that one's dialog could open at any moment."""
    agent = _idle_session(person, name)
    for helper in waits.session_of(person.store.read(), agent)[1:]:
        if helper.presence == "active" or helper.waits:
            raise NoWayInError(f"its sub-agent {helper.name} is at work, and may open a dialog")
    return agent
