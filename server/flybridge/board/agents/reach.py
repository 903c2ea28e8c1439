"""Saying when, and as what, a message or a control reaches an agent."""

from flybridge.board import own_messages
from flybridge.board.own_messages import Sent
from flybridge.hosts import registry
from flybridge.model.agent import Agent

NOT_AS_CONSENT = "a hook's text does not count as your consent"
CANNOT_HOLD = "its host runs no hook around its tools while an editor drives it, so only Flybridge's own are refused"


def controls_hold(agent: Agent) -> bool:
    """True unless the agent's host is known to run its tools whatever its hooks would say."""
    return not (agent.process and agent.process.skips_tool_hooks)


def has_way_in(agent: Agent) -> bool:
    """True if the agent is idle, and its host has an input through which the person's message could reach it."""
    if not (own_messages.takes_a_prompt(agent) and agent.process):
        return False
    hooks = registry.hooks_of(agent.host)
    if agent.wakeable and hooks and hooks.plugin_takes_own_words:
        return True
    if agent.process.tmux_pane and registry.input_box_of(agent.host):
        return True
    return registry.input_queue_of(agent.host) is not None


def when_written_to(agent: Agent) -> str:
    """Return a phrase that says when and how a message that the person types now will reach the agent."""
    if has_way_in(agent):
        return "as your own message, if nothing runs in it and its input is free"
    return when_reached(agent, wakes=True)


def when_reached(agent: Agent, *, wakes: bool = False) -> str:
    """Return a phrase that says when hooks will bring a message or a control to an agent that has not ended.

    Pass `wakes` for a direct message from the person, which can wake an idle agent.
    """
    if wakes and (agent.wakeable or agent.started) and agent.presence != "active" and not agent.control:
        return f"at once: it is woken by a hook, and {NOT_AS_CONSENT}"
    if wakes and (agent.wakeable or agent.started) and agent.presence == "idle" and agent.control == "paused":
        return "when you resume it"
    if not agent.live:
        return "if it comes back: it is stale"
    if not agent.hooks:
        return "at its next Flybridge call"
    if agent.presence == "idle" and agent.teammate:
        return "when you or its lead next prompt it in its host"
    if agent.presence == "idle" and wakes:
        return "when it is next prompted in its host: it cannot be woken"
    if agent.presence == "idle":
        return "when it is next prompted in its host"
    if any(not wait.outlasts_call for wait in agent.waits):
        return "once its prompt is answered"
    if not controls_hold(agent):
        return "at the end of its turn"
    if agent.turn == "long_call":
        return "when its call returns"
    return "at its next step"


def how_it_goes(sent: Sent) -> str:
    """Return how a sent message reaches its agent, in words that follow the agent's name and end the sentence."""
    message, agent = sent
    if own_messages.goes_as_prompt(message):
        return " as your own message."
    if agent.presence == "ended" and message.receipts[message.to].state == "queued":
        return ", who has ended, and gets it when you resume its session."
    if agent.presence == "ended":
        return ", who has ended before it could arrive."
    if sent.obstacle == own_messages.FOLLOWS_ANOTHER:
        return ", who gets it by a hook, in the turn that your earlier message begins."
    words = f", who gets it {when_reached(agent, wakes=message.urgent_for(agent.name))}."
    if sent.obstacle:
        words += f" It could not go as your own message: {sent.obstacle}."
    return words


def effect_of_control(agent: Agent) -> str:
    """Return a sentence that says when a pause or a stop takes hold of the agent, or that it cannot."""
    if not controls_hold(agent):
        return f"That cannot hold {agent.name}: {CANNOT_HOLD}. Interrupt it in the editor."
    return f"It takes effect {when_reached(agent)}."
