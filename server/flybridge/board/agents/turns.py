"""How an agent's turn ends other than with an answer, and what each step in its host says about its waits."""

import re
from typing import Literal, NamedTuple

from flybridge.authorship import calls
from flybridge.board.agents import waits
from flybridge.board.caller import transactional
from flybridge.model.agent import Agent
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.model.summary import without_markdown
from flybridge.model.waits import PROMPTS, Wait
from flybridge.store.transaction import Transaction

_API_MESSAGE = re.compile(r'"message":\s*"((?:[^"\\]|\\.)+)"')  # hosts pass an API's JSON on as it is


class Progress(NamedTuple):
    moment: Literal["prompt", "call", "result", "compacting", "compacted"]
    call: str = ""  # of a result; empty for a whole batch
    batches: bool = False  # the host tells when all of a step's calls are over, refused ones too


def go_on(tx: Transaction, agent: Agent, progress: Progress) -> Agent:
    def is_over(wait: Wait) -> bool:
        if progress.moment == "prompt":
            return True
        if wait.kind not in PROMPTS:
            return progress.moment == "call"
        if wait.outlasts_call or wait.is_unnamed:
            return wait.is_unnamed and progress.moment == "result" and not tx.children(agent.name)
        if progress.moment == "result":
            return not (progress.call and wait.call) or progress.call == wait.call
        is_earlier = wait.shown_at is not None and tx.now - wait.shown_at > calls.BATCH_SECONDS
        return progress.moment == "call" and is_earlier and not progress.batches

    agent = waits.end(tx, agent, is_over)
    if progress.moment in ("prompt", "call") and (task := waits.task_of(tx, agent.name)) and task.observed:
        tx.update(task, reason="", summary="")  # neither tells how this turn ends
    return tx.update(agent, turn="compacting" if progress.moment == "compacting" else None)


def answered(tx: Transaction, agent: Agent, words: str) -> None:
    """A session's turn is over. While a sub-agent works, it is that one for which the session waits."""
    agent = _rest(tx, agent)
    if run := agent.started:  # its supervisor knows whether the person is needed
        kept = words.strip()[:MESSAGE_CHARACTERS] if tx.settings.observe == "work" else ""
        tx.update(agent, run=run.model_copy(update={"words": kept}))
        return
    words = without_markdown(words[:2000]).strip()
    is_alone = not any(one.presence == "active" for one in waits.session_of(tx, agent))
    if is_alone and words and not (agent.control or agent.waits or (agent.process and agent.process.headless)):
        waits.begin(tx, agent, "reply", words if tx.settings.observe == "work" else "It has finished its turn.")


@transactional
def failed(tx: Transaction, name: str, cause: str) -> None:
    """`cause` is empty where a hook is not told it. The transcript may give it later."""
    agent, stated = tx.agent(name), _API_MESSAGE.search(cause)
    cause = stated[1] if stated else cause
    known = [wait for wait in agent.waits if wait.kind == "failure"]
    if agent.live and (not known or (cause and known[0].is_unnamed)):
        text = cause or "The model gave no answer, and its host has not said why."
        waits.begin(tx, _rest(tx, agent), "failure", text, is_unnamed=not cause)
        _explain(tx, agent, f"{agent.name} failed: {text}")


@transactional
def interrupted(tx: Transaction, name: str) -> None:
    """By the person in the host, who needs no telling."""
    agent = tx.agent(name)
    if agent.presence == "active":
        tx.emit("agent.interrupted", "was interrupted in its host", waits.task_of(tx, agent.name), agent=agent.name)
        _explain(tx, tx.update(_rest(tx, agent), turn="interrupted"), f"{agent.name} was interrupted in its host.")


def lost_host(tx: Transaction, agent: Agent) -> None:
    """End the turn that a session was in when its host died."""
    if agent.presence == "active":
        _explain(tx, agent, unknown_outcome(agent, "ended"))
    waits.end(tx, _rest(tx, agent))


def unknown_outcome(agent: Agent, how: str) -> str:
    return f"{agent.name} {how} with no closing words, so the outcome is unknown."


def _rest(tx: Transaction, agent: Agent) -> Agent:
    agent = waits.end(tx, agent, lambda wait: not wait.outlasts_call)
    tx.afterwards.append(lambda: calls.abandon_all(str(tx.folder.path), agent.host_id))
    return tx.update(agent, presence="idle", turn=None, seen_at=tx.now)


def _explain(tx: Transaction, agent: Agent, reason: str) -> None:
    """Give its observed task the reason with which it ends, once no sub-agent works for it."""
    if (task := waits.task_of(tx, agent.name)) and task.observed:
        tx.update(task, reason=reason[:600])
