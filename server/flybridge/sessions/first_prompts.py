"""What an agent was asked. Only the first line is kept; the rest stays in its host's transcript."""

from flybridge.board.agents import agent_names, registration
from flybridge.model.agent import Agent, session_name
from flybridge.model.summary import without_markdown
from flybridge.model.wording import one_line
from flybridge.store.transaction import Transaction

_SUBJECT_CHARACTERS = 160


def note(tx: Transaction, agent: Agent, prompt: str) -> Agent:
    """A session takes its name from its first prompt, unless it has a better one than its host's."""
    if not (subject := subject_of(tx, prompt)):
        return agent
    is_nameless = not (agent.named or agent.asked or agent.parent) and agent.name.partition("-")[0] == agent.host
    if is_nameless and (name := session_name(subject)):
        agent = agent_names.rename(tx, agent, registration.free_name(tx, name), named=False)
    if not agent.parent:
        tx.emit("agent.prompted", subject, agent=agent.name)
    return tx.update(agent, asked=subject, lead_in=None)


def subject_of(tx: Transaction, prompt: str) -> str:
    if tx.settings.observe != "work":
        return ""
    lines = (one_line(without_markdown(line), _SUBJECT_CHARACTERS) for line in prompt[:4000].splitlines())
    return next(filter(None, lines), "")
