"""Putting an agent's mail and changed rules into a hook's answer, by a way that leaves the text as it was written."""

from flybridge.board import delivery, standing_rules
from flybridge.board.agents import agent_controls
from flybridge.board.caller import Caller
from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.step import AMPLE_ROOM, Step
from flybridge.model.message import Message, render

_IN_PLACE_OF_A_CALL = "This call was not run, so that mail could reach you unaltered. Repeat it if it still fits:"


def as_context(hooks: HostHooks, step: Step, caller: Caller, beside: str = "") -> str:
    """Deliver mail and changed rules, and return their text after `beside`. A redirect stays, to refuse the next call.

    So does mail that the host would alter in a context.
    """
    room = AMPLE_ROOM if step.has_ample_room else hooks.context_room
    lead = "\n".join(filter(None, [beside, standing_rules.news(caller)]))
    if delivery.would_be_altered(caller.store, caller.name, hooks.context_room):
        return lead
    mail = delivery.deliver(caller, "hook", lambda message: not _is_redirect(message), beside=lead, room=room)
    return "\n".join(filter(None, [lead, render(mail)]))


def as_refusal(hooks: HostHooks, step: Step, caller: Caller) -> str:
    """Deliver the mail for which the step's call is refused, and return the reason. Return "" if there is none."""
    room = hooks.refusal_room
    if redirects := delivery.deliver(caller, "hook", _is_redirect, room=room):
        return f"{agent_controls.REDIRECTED}\n{render(redirects)}"
    has_reply_of_ours = step.call is not None and step.call.effect == "board"  # which carries the mail
    if has_reply_of_ours or not delivery.would_be_altered(caller.store, caller.name, hooks.context_room):
        return ""
    if mail := delivery.deliver(caller, "hook", room=room):
        return f"{_IN_PLACE_OF_A_CALL}\n{render(mail)}"
    return ""


def about_prompt(message: Message | None) -> str:
    """Return what the agent could not tell from a prompt that is the person's message: to what it replies."""
    if message and message.reply_to:
        return f"[Flybridge] The user wrote this prompt in Flybridge, in reply to message {message.reply_to}."
    return ""


def _is_redirect(message: Message) -> bool:
    return message.kind == "redirect"
