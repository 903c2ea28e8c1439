"""What an agent was asked, and what its session is called. Only one line of each is kept on the board."""

from flybridge.board.agents import agent_names, registration
from flybridge.model.agent import NAMELESS, Agent, name_from, session_name
from flybridge.sessions.subjects.offers import offers_in
from flybridge.sessions.subjects.turn_subjects import subject_of
from flybridge.store.transaction import Transaction


def note_prompt(tx: Transaction, agent: Agent, prompt: str) -> Agent:
    """Record the subject of a new turn. A session is named after the first subject that tells its work."""
    if not prompt or tx.settings.observe != "work":
        return agent
    if agent.parent:
        subject = subject_of(prompt)
    else:
        subject = subject_of(prompt, agent.topic, agent.offers)
    if not subject.text:
        return agent
    if not agent.parent:
        if subject.topic and _awaits_name(agent):
            agent = _rename(tx, agent, session_name(subject.topic))
        tx.emit("agent.prompted", subject.text, agent=agent.name)
    is_still_cleared = agent.cleared and not subject.topic
    return tx.update(agent, asked=subject.text, topic=subject.topic, offers={}, lead_in=None, cleared=is_still_cleared)


def note_message(tx: Transaction, agent: Agent, text: str) -> None:
    """Record the subject of a turn that the person's message has begun."""
    if tx.settings.observe == "work":
        subject = subject_of(text, agent.topic, agent.offers)
        tx.update(agent, asked=subject.text, topic=subject.topic, offers={})


def note_closing_words(tx: Transaction, agent: Agent, words: str) -> Agent:
    """Record what the agent offers to do next, which titles the next turn if the person replies "yes"."""
    if tx.settings.observe != "work":
        return agent
    return tx.update(agent, offers=offers_in(words))


def note_clear(tx: Transaction, agent: Agent) -> Agent:
    """Forget what a session was about when the person clears it, so that its next prompt names it anew.

    Its piece of work ends too.
    """
    if (piece := tx.latest_piece(agent.name)) and piece.piece:
        tx.update(piece, piece=piece.piece.changed(cleared=True))
    return tx.update(agent, asked="", topic="", offers={}, title="", next_name="", cleared=True)


def note_title(tx: Transaction, agent: Agent, title: str, *, by_person: bool) -> Agent:
    """Record the host's title for a session, which is then named after it unless it has chosen a name."""
    if agent.parent or title == agent.title:
        return agent
    name = session_name(title)
    if by_person:
        name = name_from(title)
    if name == NAMELESS:
        name = ""
    elif agent.topic and not by_person and registration.free_name(tx, name) != name:
        name = ""  # a fork inherits its title, and only its own first prompt tells it from the original
    return take_next_name(tx, tx.update(agent, title=title, next_name=name, cleared=False))


def take_next_name(tx: Transaction, agent: Agent) -> Agent:
    """Give a session the name that its title has brought, unless it is in the middle of a turn."""
    if not agent.next_name or agent.presence == "active":
        return agent
    name, agent = agent.next_name, tx.update(agent, next_name="")
    if agent.named:
        return agent
    return _rename(tx, agent, name)


def _awaits_name(agent: Agent) -> bool:
    """True if the session was cleared, or still has the name that it got from its host."""
    if agent.named or agent.title:
        return False
    return agent.cleared or (not agent.topic and agent.name.partition("-")[0] == agent.host)


def _rename(tx: Transaction, agent: Agent, name: str) -> Agent:
    if not name or name == agent.name:
        return agent
    return agent_names.rename(tx, agent, registration.free_name(tx, name), named=False)
