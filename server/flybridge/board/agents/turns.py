"""Recording how an agent's turn goes on and how it ends: with an answer, a failure or an interruption."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from flybridge.authorship import calls
from flybridge.board.agents import waits
from flybridge.board.caller import transactional
from flybridge.masking import masked
from flybridge.model.agent import Agent
from flybridge.model.closing_words import question_in, tell_of_waiting
from flybridge.model.jobs import Job, is_any_awaited
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.summary import without_markdown
from flybridge.model.waits import PROMPTS, Wait
from flybridge.store.transaction import Transaction

_API_MESSAGE = re.compile(r'"message":\s*"((?:[^"\\]|\\.)+)"')  # hosts pass an API's JSON on as it is


class Progress(NamedTuple):
    """A step of an agent's turn that a hook has reported."""

    moment: Literal["prompt", "queued", "call", "result", "compacting", "compacted"]  # "queued" is a prompt in mid-turn
    call: str = ""  # of a result; empty for a whole batch
    batches: bool = False  # the host tells when all of a step's calls are over, refused ones too


def go_on(tx: Transaction, agent: Agent, progress: Progress) -> Agent:
    """Record a step of the agent's turn, and end the waits that this step shows to be over."""

    def is_over(wait: Wait) -> bool:
        if progress.moment == "prompt":
            return True
        if wait.kind not in PROMPTS:
            return progress.moment in ("call", "queued")
        if wait.outlasts_call or wait.is_unnamed:
            return wait.is_unnamed and progress.moment == "result" and not tx.children(agent.name)
        if progress.moment == "result":
            return not (progress.call and wait.call) or progress.call == wait.call
        is_earlier = wait.shown_at is not None and tx.now - wait.shown_at > calls.BATCH_SECONDS
        return progress.moment == "call" and is_earlier and not progress.batches

    agent = waits.end(tx, agent, is_over)
    if progress.moment in ("prompt", "call") and (task := waits.task_of(tx, agent.name)) and task.observed:
        tx.update(task, reason="", summary="")  # both describe how an earlier turn ended
    if progress.moment == "queued":
        return agent
    if progress.moment == "compacting":
        return tx.update(agent, turn="compacting")
    return tx.update(agent, turn=None)


def answered(tx: Transaction, agent: Agent, words: str, jobs: Sequence[Job] = ()) -> None:
    """Record that a session has ended its turn with these closing words, while these jobs of its own still run.

    A question needs the person. Other words are ready to review, unless the session waits for a sub-agent or a job.
    """
    agent = make_idle(tx, agent)
    if run := agent.started:  # its supervisor knows whether the person is needed
        kept = ""
        if tx.settings.observe == "work":
            kept = words.strip()[:MESSAGE_CHARACTERS]
        tx.update(agent, run=run.model_copy(update={"words": kept}))
        return
    awaits_a_job = is_any_awaited(jobs, agent.jobs) or (bool(jobs) and tell_of_waiting(words))
    agent = tx.update(agent, jobs=tuple(job.id for job in jobs))
    if agent.control or agent.waits or (agent.process and agent.process.headless):
        return
    if question_in(words):
        queue_question(tx, agent, words)
    elif awaits_a_job:
        tx.update(agent, turn="background")
    elif not any(one.presence == "active" for one in waits.session_of(tx, agent)):
        _queue_reply(tx, agent, words)


def queue_question(tx: Transaction, agent: Agent, words: str) -> None:
    """Put closing words that ask something in the queue: first the question, and then how they began."""
    text = "It has ended its turn with a question."
    if tx.settings.observe == "work":
        words = masked(words)  # before they are cut
        text, opening = _plain(question_in(words)), _plain(words)
        if not opening.startswith(text):
            text += f" It said: {opening.removesuffix(text)}"
    waits.begin(tx, agent, "closing_question", text)


def _queue_reply(tx: Transaction, agent: Agent, words: str) -> None:
    if not (text := _plain(words)):
        return
    if tx.settings.observe != "work":
        text = "It has finished its turn."
    waits.begin(tx, agent, "reply", text)


def _plain(words: str) -> str:
    return " ".join(without_markdown(words[:2000]).split())


@transactional
def failed(tx: Transaction, name: str, cause: str) -> None:
    """Record that the agent's turn ended with an error.

    `cause` is empty if the host does not tell it to the hook. A later call may add the cause from the transcript.
    """
    agent = tx.agent(name)
    if stated := _API_MESSAGE.search(cause):
        cause = stated[1]
    known = [wait for wait in agent.waits if wait.kind == "failure"]
    if agent.live and (not known or (cause and known[0].is_unnamed)):
        text = cause or "The model gave no answer, and its host has not said why."
        waits.begin(tx, make_idle(tx, agent), "failure", text, is_unnamed=not cause)
        _set_end_reason(tx, agent, f"{agent.name} failed: {text}")


@transactional
def interrupted(tx: Transaction, name: str) -> None:
    """Record that the person interrupted the agent in its host. This adds nothing to the person's queue."""
    agent = tx.agent(name)
    if agent.presence == "active":
        tx.emit("agent.interrupted", "was interrupted in its host", waits.task_of(tx, agent.name), agent=agent.name)
        _set_end_reason(
            tx, tx.update(make_idle(tx, agent), turn="interrupted"), f"{agent.name} was interrupted in its host."
        )


def lost_host(tx: Transaction, agent: Agent) -> None:
    """End the turn that a session was in when its host died."""
    if agent.presence == "active":
        _set_end_reason(tx, agent, unknown_outcome(agent, "ended"))
    waits.end(tx, make_idle(tx, agent))


def unknown_outcome(agent: Agent, how: str) -> str:
    return f"{agent.name} {how} with no closing words, so the outcome is unknown."


def make_idle(tx: Transaction, agent: Agent) -> Agent:
    """Make the agent idle, and end its open calls and the waits that belong to them."""
    agent = waits.end(tx, agent, lambda wait: not wait.outlasts_call)
    tx.afterwards.append(lambda: calls.abandon_all(str(tx.folder.path), agent.host_id))
    return tx.update(agent, presence="idle", turn=None, seen_at=tx.now)


def _set_end_reason(tx: Transaction, agent: Agent, reason: str) -> None:
    """Record on the agent's observed task why it ends. The task ends once no sub-agent works for it."""
    if (task := waits.task_of(tx, agent.name)) and task.observed:
        tx.update(task, reason=reason[:600])
