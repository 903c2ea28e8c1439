"""Working out all that must be erased with a text or a task: quotations of it, and agents' names derived from it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import Any

from flybridge.masking import secrets_in
from flybridge.model.agent import Agent, fold, name_from, session_name
from flybridge.model.alert import Alert
from flybridge.model.erasure import MARK, NAME_PREFIX, SHORTEST, Erasure, texts_of_task
from flybridge.model.errors import InvalidError
from flybridge.model.event import Event
from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.message import Message
from flybridge.model.record import Document
from flybridge.model.rule import Rule
from flybridge.model.summary import without_markdown
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store.board import Board
from flybridge.store.log import lines
from flybridge.store.log.segments import Position
from flybridge.store.store import Store

_KEYS_OF_EVENTS = ("message_id", "supersedes", "question", "reasoning", "options_considered", "trade_offs", "unblocked")


def of_text(store: Store, given: str) -> Erasure:
    """Return the erasure of a string from a terminal, a pipe or a file.

    Raises InvalidError if the string is too short, or is a part of the board's own keys and fixed values.
    """
    text = given.removeprefix("\ufeff").replace("\r\n", "\n").strip()
    if len(text) < SHORTEST:
        raise InvalidError(f"The text has {len(text)} characters. Give at least {SHORTEST}: less is found everywhere.")
    if _is_structure(text):
        raise InvalidError("That text is one of the board's own keys or values, so erasing it would break the board.")
    return Erasure(texts=(text,), names=_new_names(store.read(), lambda name, agent: _gives_away(name, agent, [text])))


def task_named(store: Store, reference: str) -> Task:
    """Return the task, even one that was deleted or cleared, since the log still has its text."""
    board, number = store.read(), reference.removeprefix("#")
    if number.isdecimal() and len(number) < 16 and (task := board.get(Task, int(number))):
        return task
    return board.task(reference)


def of_task(store: Store, task: Task) -> Erasure:
    """Return the erasure of a task, with its sub-agents' work and its to-do items.

    Any secret in their texts or patches is erased everywhere else too.
    """
    board = store.read()
    tasks = [task, *(one for one in board.descendants(task.id, observed_too=True) if one.observed)]
    texts = set(_texts_ever_held(store, {one.id for one in tasks}))
    patches = (store.folder.patch_file(one.id) for one in tasks)
    secrets = _secrets_in([*texts, *(file.read_bytes().decode(errors="replace") for file in patches if file.exists())])
    plain = {without_markdown(text[:8000]).strip() for text in texts}
    quotes = {form for text in texts | plain for form in (text, " ".join(text.split())) if len(form) >= SHORTEST}
    made_up = {made(text) for text in texts for made in (session_name, name_from)}
    workers = {name for one in tasks for name in (one.owner, *one.past_owners)}

    def gives_away(name: str, agent: Agent) -> bool:
        is_made_of_it = agent.name in workers and not made_up.isdisjoint([name, name.rpartition("-")[0]])
        return is_made_of_it or _gives_away(name, agent, secrets)

    if (parent := board.get(Task, task.parent_task_id or 0)) and parent.piece:
        tasks.append(parent)  # its title may be made of the turn's prompt or closing words
    return Erasure(
        texts=secrets,
        tasks={one.id: one.created_at for one in tasks},
        quotes=tuple(sorted(quotes - {MARK}, key=lambda quote: (-len(quote), quote))),
        names=_new_names(board, gives_away),
    )


def of_old_secrets(store: Store) -> Erasure | None:
    """Return the erasure of the secrets that versions before 0.3.0 stored in the log, if there are any."""
    header = store.folder.header()
    old_commits = header.upgraded_after if header and header.format >= 3 else store.read().index.head().number
    commits = store.commits_in(store.read(), 0, old_commits)
    documents = ([*commit.events, *commit.changes] for commit in commits)
    if not (secrets := _secrets_in(text for document in documents for text in _strings_in(document))):
        return None
    names = _new_names(store.read(), lambda name, agent: _gives_away(name, agent, secrets))
    return Erasure(texts=secrets, names=names, spares_code=True)


def _texts_ever_held(store: Store, task_ids: set[int]) -> Iterator[str]:
    """Yield every text that these tasks have had at any point in the log."""
    clues = Erasure(tasks=dict.fromkeys(task_ids, 0)).clues
    for _, line in store.log.read(Position()):
        if not clues.search(line):
            continue
        for change in lines.decode(line).changes:
            if change.table == Task.table and change.key in task_ids:
                yield from texts_of_task(change.now or {})


def _secrets_in(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the secrets in these texts, each split into its lines.

    A patch puts a sign before each line of a private key, so the key would not be found there as a whole.
    """
    found = {line.lstrip("+") for text in texts for secret in secrets_in(text) for line in secret.split()}
    return tuple(sorted(secret for secret in found if len(secret) >= SHORTEST and not secret.startswith("---")))


def _gives_away(name: str, agent: Agent, texts: Sequence[str]) -> bool:
    """True if an agent's name contains one of the texts, or was generated from some of a text's words."""
    if any(fold(text) in fold(name) for text in texts):
        return True
    is_made_up = not agent.named or name != agent.name
    slugs = " ".join("-".join(re.findall(r"\w+", text.lower())) for text in texts)
    return is_made_up and any(name[start : start + SHORTEST] in slugs for start in range(len(name) - SHORTEST + 1))


def _new_names(board: Board, gives_away: Callable[[str, Agent], bool]) -> dict[str, str]:
    """Return a neutral name for each agent name that reveals erased text.

    No new name is longer than the old one, since the log's lines must keep their length.
    """
    known = {name: agent for agent in board.every(Agent) for name in (*agent.aliases, agent.name)}
    free = (name for number in count(1) if (name := f"{NAME_PREFIX}{number}") not in known)
    revealing = sorted(
        (name for name, agent in known.items() if len(name) >= SHORTEST and gives_away(name, agent)), key=len
    )
    return {old: new for old, new in zip(revealing, free, strict=False) if len(new) <= len(old)}


def _is_structure(text: str) -> bool:
    return any(text in word for word in _structure())


@cache
def _structure() -> set[str]:
    """Return the keys and the fixed values that the stored JSON is made of."""
    words = {MARK, "flybridge", *EVENT_TYPES, *Event._fields, *_KEYS_OF_EVENTS}
    for kind in (Task, Workflow, Agent, Message, Alert, Rule):
        words |= {kind.table, *_fixed_words(kind.model_json_schema())}
    return words


def _fixed_words(schema: Any) -> Iterator[str]:
    """Yield the property names and the enum values in a JSON schema."""
    if isinstance(schema, dict):
        yield from (word for key in ("properties", "enum") for word in schema.get(key, ()) if isinstance(word, str))
        schema = list(schema.values())
    if isinstance(schema, list):
        for part in schema:
            yield from _fixed_words(part)


def _strings_in(value: Document | Sequence[Any] | object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _strings_in(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _strings_in(item)
