"""Standing rules, which the person makes. Each agent is told each rule once, and again after it loses its context."""

from contextlib import suppress

from flybridge.board import messages
from flybridge.board.agents import waits
from flybridge.board.caller import Caller, transactional
from flybridge.model.agent import HUMAN, Agent
from flybridge.model.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError, StorageError
from flybridge.model.message import quoted
from flybridge.model.rule import ALL_RULES_CHARACTERS, MOST_RULES, RULE_CHARACTERS, Rule, render
from flybridge.model.wording import inert, listing, one_line
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction


@transactional
def add(tx: Transaction, text: str) -> Rule:
    _require_the_person(tx)
    text, standing = inert(text).strip(), tx.rules()
    if not text:
        raise InvalidError("The rule is empty. Write what every agent should keep to.")
    if len(text) > RULE_CHARACTERS:
        raise InvalidError(
            f"A rule holds at most {RULE_CHARACTERS} characters, and this one has {len(text):,}. "
            "Put the text in a file, and name that in the rule."
        )
    if same := next((rule for rule in standing if rule.text.casefold().split() == text.casefold().split()), None):
        raise ConflictError(f"That is rule {same.id} already.")
    if len(standing) >= MOST_RULES or sum(len(rule.text) for rule in standing) + len(text) > ALL_RULES_CHARACTERS:
        raise ConflictError(
            f"There is room for {MOST_RULES} rules of {ALL_RULES_CHARACTERS:,} characters in all, since every agent "
            "reads them. Remove one first."
        )
    rule = tx.put(Rule(id=tx.next_id(Rule), text=text, time=tx.now))
    tx.emit("rule.added", f"rule {rule.id}: {text}", rule_id=rule.id, text=text)
    return rule


@transactional
def remove(tx: Transaction, number: int) -> Rule:
    _require_the_person(tx)
    if not (rule := next((rule for rule in tx.rules() if rule.id == number), None)):
        if known := listing(str(rule.id) for rule in tx.rules()):
            raise NotFoundError(f"There is no rule {number}. The rules are {known}.")
        raise NotFoundError(f"There is no rule {number}. None stands.")
    tx.emit("rule.removed", f"removed rule {rule.id}: {rule.text}", rule_id=rule.id)
    return tx.update(rule, removed=True)


def yet_to_hear(board: Board, rule: Rule) -> list[str]:
    """Return the names of the live agents that have not been told this rule."""
    return [agent.name for agent in board.agents() if agent.live and rule.id not in agent.rules_told]


def news(caller: Caller) -> str:
    """Return the text of the new and removed rules that the caller has not been told, and record it as told.

    An agent that has lost its context gets all rules again, with a reminder of its task.
    """
    board = caller.store.read()
    agent = board.get(Agent, caller.name)
    if not (agent and board.has_news_for(agent)) or messages.mail_is_withheld(caller.store.folder.path):
        return ""
    return _take_news(caller)


def for_briefing(caller: Caller) -> list[str]:
    """Return the text of every standing rule, and record that the caller has been told them."""
    board = caller.store.read()
    if not (standing := board.rules()) or messages.mail_is_withheld(caller.store.folder.path):
        return []
    if (agent := board.get(Agent, caller.name)) and {rule.id for rule in standing} - {*agent.rules_told}:
        with suppress(StorageError):  # a board that takes no writes can still be read
            _count_as_told(caller, [rule.id for rule in standing])
    return [rule.text for rule in standing]


@transactional
def _count_as_told(tx: Transaction, ids: list[int]) -> None:
    agent = tx.agent(tx.actor)
    tx.update(agent, rules_told=tuple(sorted({*agent.rules_told, *ids})))


@transactional
def _take_news(tx: Transaction) -> str:
    agent, standing = tx.agent(tx.actor), tx.rules()

    lifted = [rule for number in agent.rules_told if (rule := tx.get(Rule, number)) and rule.removed]
    tx.update(agent, rules_told=tuple(rule.id for rule in standing), lost_context=False)
    if agent.lost_context:
        return "\n".join(filter(None, [_task_reminder(tx, agent), render(standing, lifted)]))
    return render([rule for rule in standing if rule.id not in agent.rules_told], lifted)


def _task_reminder(board: Board, agent: Agent) -> str:
    if not (task := waits.task_of(board, agent.name)):
        return ""
    if task.observed:
        return f"[Flybridge] This agent was asked: {quoted(one_line(task.subject))}"
    text = quoted(one_line(": ".join(filter(None, [task.subject, task.description])), 600))
    place = f" Its worktree is {task.worktree}." if task.worktree else ""
    return f"[Flybridge] This agent's task is #{task.id}, {text}.{place} execute_task with that id gives its briefing."


def _require_the_person(tx: Transaction) -> None:
    if tx.actor != HUMAN:
        raise ForbiddenError("Only the person makes and removes rules. Propose one with ask_human.")
