"""What follows on the board when a host says that an agent starts, calls a tool or ends.

`observed_tasks` and `usage_sync` are imported late: they bring git and the transcript readers, which a hook that only
delivers mail does not need.
"""

import os
from typing import NamedTuple

from flybridge.board import budgets
from flybridge.board.agents import agent_controls, agent_names, presence, registration, turns, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller, transactional
from flybridge.board.task_state import ownership
from flybridge.model.agent import Agent, name_from
from flybridge.model.waits import TURN_ENDS, Process
from flybridge.sessions import titles
from flybridge.sessions.wind_up import wind_up_if_any
from flybridge.store.board import Board
from flybridge.store.json_files import Files
from flybridge.store.live import processes, signals
from flybridge.store.store import Store
from flybridge.store.transaction import Transaction


class Sighting(NamedTuple):
    """What one event of its host tells of an agent."""

    identity: HostIdentity
    origin_is_final: bool = False  # the identity's parent and description are no longer guesses
    checkout: str | None = None  # None leaves it as it is
    awaits_prompt: bool = False  # a session has opened
    at_work: bool = False
    prompted_by_person: bool = False
    prompt_id: str = ""  # of a prompt that may prove to be the person's
    earlier_id: str = ""  # that it had before its context was cleared, or before its host had started
    has_moved: bool = False  # the session with the earlier id goes on in another process, with its context
    alone: bool = False  # none of its sub-agents still runs
    ended_child: str = ""  # the host's id
    prompt: str = ""
    is_message: bool = False  # the prompt is one that the person sent through Flybridge
    transcript: str = ""
    window: int | None = None
    process: Process | None = None
    wakeable: bool = False  # a hook starts to wait beside it
    progress: Progress | None = None
    lost_context: bool = False


def note(upkeep: Caller, seen: Sighting) -> Agent:
    """Update the agent's record from one event of its host, and create the record if the agent is new."""
    if (seen.prompt or seen.awaits_prompt) and (known := upkeep.store.read().find_agent(seen.identity.id)):
        _close_last_turn(upkeep, known, is_prompted=bool(seen.prompt))
    return _note(upkeep, seen)


def _close_last_turn(upkeep: Caller, agent: Agent, *, is_prompted: bool) -> None:
    """End a turn whose end no hook told of, or the next turn's closing words would complete its task."""

    def lose_host(tx: Transaction) -> None:
        for child in tx.children(agent.name):
            end_with_descendants(tx, child)
        turns.lost_host(tx, tx.agent(agent.name))

    if agent.live and not agent.started and waits.has_exited(agent):  # it is resumed before anyone noticed
        upkeep.commit(lose_host)
    elif is_prompted and agent.presence == "active" and not agent.taskless:
        measure(upkeep.store, agent.name, helpers_too=True)  # Esc and some failures are only in transcripts
    wind_up_if_any(upkeep.store, prompted=agent.name)


@transactional
def _note(tx: Transaction, seen: Sighting) -> Agent:
    if not tx.find_agent(seen.identity.id):
        _continue_earlier_agent(tx, seen)
    known = tx.find_agent(seen.identity.id)
    has_just_opened = seen.awaits_prompt and (known is None or not (known.live or seen.lost_context))
    agent = registration.arrive_from_host(tx, seen.identity, hooks=True)
    if seen.origin_is_final:
        agent = _correct_origin(tx, agent, seen.identity)
    agent = _note_work(tx, agent, seen)
    if seen.process:
        tx.update(agent, process=seen.process)
    if seen.lost_context:
        tx.update(agent, lost_context=True)
    if seen.wakeable:
        tx.update(agent, wakeable=True)
    if seen.progress:
        turns.go_on(tx, agent, seen.progress)
    if (run := agent.started) and seen.progress and seen.progress.moment in ("prompt", "call"):
        prompts = run.prompts
        if seen.prompt and not seen.is_message:
            prompts += 1
        tx.update(agent, run=run.model_copy(update={"prompts": prompts, "words": None}))
    if seen.checkout is not None:
        tx.update(agent, checkout=seen.checkout)
    if seen.at_work:
        tx.update(agent, presence="active")
    elif has_just_opened:
        tx.update(agent, presence="idle")
    if seen.prompted_by_person and agent.control == "stopped":
        agent_controls.resume(tx, agent.name)
    elif seen.prompt_id and agent.control == "stopped":
        tx.update(agent, prompt_since_stop=seen.prompt_id)
    if seen.alone:
        for child in tx.children(agent.name):
            end_with_descendants(tx, child)
    if seen.ended_child and tx.find_agent(seen.ended_child):
        presence.end(tx, tx.agent(seen.ended_child).name)
    ownership.show_workload(tx, agent.name)
    agent = tx.agent(agent.name)
    if not tx.after:  # nothing will write its signal, which may be lost or behind
        tx.afterwards.append(lambda: Files(tx.folder, tx).write_signal(agent))
    return agent


def _continue_earlier_agent(tx: Transaction, seen: Sighting) -> None:
    """Give a session's new id to the agent that it continues: after `/clear`, or a resume of what was cleared."""
    if seen.earlier_id and (earlier := _continued(tx, seen.earlier_id)):
        is_first_start = earlier.started is not None and earlier.started.token == seen.earlier_id
        if earlier.live and not (is_first_start or seen.has_moved):
            titles.note_clear(tx, tx.update(earlier, presence="idle"))
    elif (earlier := _holder_of_transcript(tx, seen)) and (not earlier.live or waits.has_exited(earlier)):
        others = (path for path in earlier.transcripts if path != seen.transcript)
        titles.note_clear(tx, tx.update(earlier, transcripts=(*others, seen.transcript)))
    else:
        return
    tx.update(earlier, host_id=seen.identity.id)
    waits.end(tx, earlier, lambda wait: not (seen.has_moved and wait.kind in TURN_ENDS))
    tx.update(earlier, wakeable=False, turn=None)
    tx.afterwards.append(lambda: signals.forget(str(tx.folder.path), earlier.host_id))


def _holder_of_transcript(board: Board, seen: Sighting) -> Agent | None:
    """Return the agent that a session's transcript already counts for, if the session is a resumed one."""
    if seen.identity.parent_id or not os.path.isfile(seen.transcript):
        return None
    return board.agent_with_transcript(seen.transcript)


def _continued(tx: Transaction, earlier_id: str) -> Agent | None:
    """Return the agent whose work a new session goes on with.

    A host may give a resumed session a new id. Once a started agent has had its prompt, though, a new session with its
    token is another host that it has run from its shell.
    """
    if agent := tx.find_agent(earlier_id):
        return agent
    agent = registration.started_with(tx, earlier_id)
    if agent and agent.run and not agent.run.prompts:
        return agent
    return None


def _note_work(tx: Transaction, agent: Agent, seen: Sighting) -> Agent:
    """Record what the agent was asked, and where its host writes its transcript."""
    is_guess = agent.parent is not None and (not agent.asked or seen.origin_is_final)
    prompt = seen.prompt
    if is_guess and not prompt:
        prompt = seen.identity.description
    agent = titles.note_prompt(tx, agent, prompt)
    if is_guess or (agent.parent and seen.prompt):
        from flybridge.sessions import observed_tasks

        observed_tasks.follow_origin(tx, agent)
    is_new = seen.transcript and seen.transcript not in agent.transcripts and tx.settings.observe == "work"
    if is_new and not _holder_of_transcript(tx, seen):  # no request may count for two agents
        tx.update(agent, transcripts=(*agent.transcripts, seen.transcript))
    return tx.update(agent, window=seen.window or agent.window)


def admit_spawn(parent: Caller, session: str, child: Sighting | None) -> Agent | None:
    """Let an agent start a sub-agent, or raise if a budget forbids it.

    `child` is given where the host has no event for a sub-agent's start. It is then put on the board, and returned.
    """
    board = str(parent.store.folder.path)
    presence.refresh(parent.store)

    def admit(tx: Transaction) -> Agent | None:
        host_id = tx.agent(parent.name).host_id
        # Read and noted under the lock, so that the spawns of one batch count each other.
        expected = signals.spawns(board, session).count(host_id)
        budgets.check_spawn(tx, parent.name, on_their_way=expected)
        if child:
            return _note(tx, child)
        tx.afterwards.append(lambda: signals.note_spawn(board, session, host_id))
        return None

    return parent.commit(admit)


def end_session(store: Store, host_id: str) -> None:
    """End a session with its sub-agents and its observed tasks, and commit what it has spent.

    An agent that Flybridge started lasts as long as its supervisor, which may resume the session.
    """
    from flybridge.sessions import observed_tasks

    if not ((run := store.read().agent(host_id).started) and processes.is_alive(run.supervisor) is not False):
        Caller.upkeep(store).commit(lambda tx: end_with_descendants(tx, tx.agent(host_id)))
    signals.sweep(str(store.folder.path))
    observed_tasks.wind_up(store)
    measure(store, host_id, helpers_too=True)


def measure(store: Store, name: str, *, helpers_too: bool = False) -> None:
    """Read what is new in the agent's transcript, and commit what it has spent."""
    from flybridge.sessions.transcripts import usage_sync

    usage_sync.settle(store, name, helpers_too=helpers_too)


def _correct_origin(tx: Transaction, agent: Agent, identity: HostIdentity) -> Agent:
    """Replace a sub-agent's guessed parent and name by those that its host has now written down."""
    parent = tx.find_agent(identity.parent_id or "")
    if parent and not registration.is_under(tx, parent.name, agent.name):
        agent = agent_names.move(tx, agent, parent)
    stem = name_from(identity.description)
    if agent.named or not (identity.description and agent.parent) or agent.name.startswith(stem):
        return agent
    return agent_names.rename(tx, agent, registration.free_name(tx, stem), named=False)


def end_with_descendants(tx: Transaction, agent: Agent) -> None:
    """End an agent and all below it, except those that joined from a process of their own."""
    for child in tx.children(agent.name):
        end_with_descendants(tx, child)
    if agent.host_id:
        presence.end(tx, agent.name)
