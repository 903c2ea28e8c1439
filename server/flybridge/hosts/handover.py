"""Handing a started agent its prompt, in a host that takes a prompt in a window only on its command line.

Anyone on the machine can read a command line. So the command has only `OPENER`, and the hook that this prompt fires
hands the host the real one, from a file in the user's private folder.
"""

from __future__ import annotations

import os

from flybridge.store.location import TOKEN_VARIABLE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Step

OPENER = "Work on my task as Flybridge describes it in the text that comes with this message."


def leave(board: str, token: str, prompt: str) -> None:
    """Store the prompt for the hook of the agent that is started with this token."""
    from flybridge.store.live import runtime_dir  # here and below, since most hooks have no need of it

    runtime_dir.leave_request(board, _name(token), prompt)


def waiting(token: str) -> str:
    """Return the prompt that no hook has taken yet, if there is one."""
    from flybridge.store.live import runtime_dir

    prompt = runtime_dir.read_request(_name(token))
    return prompt if isinstance(prompt, str) else ""


def drop(token: str) -> None:
    """Delete the stored prompt, if there is one."""
    from flybridge.store.live import runtime_dir

    runtime_dir.drop_request(_name(token))


def use_real_prompt(step: Step) -> None:
    """Put the real prompt in the step, so that the board shows what the agent was asked."""
    if token := _token_for(step):
        step.prompt = waiting(token) or step.prompt


def take(step: Step) -> str:
    """Return the prompt that this step is to hand over, if any. No second hook gets it."""
    if not (token := _token_for(step)):
        return ""
    prompt = waiting(token)
    drop(token)
    return prompt


def prepend(prompt: str, context: str) -> str:
    """Return a hook's context with the prompt in front."""
    return "\n\n".join(filter(None, [prompt, context]))


def _token_for(step: Step) -> str:
    """Return the token with which the agent was started if this step is a root agent's prompt, and otherwise ""."""
    if step.moment == "prompt" and step.is_root:
        return os.environ.get(TOKEN_VARIABLE, "")
    return ""


def _name(token: str) -> str:
    return f"{token}-prompt"
