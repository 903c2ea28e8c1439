"""Every kind of queue item that can be raised has a row in the table, and can be drawn from it."""

from typing import get_args

import pytest

from flybridge.board import alerts, messages
from flybridge.board.caller import Caller
from flybridge.board.queue import queue_items
from flybridge.board.queue.kinds import KINDS, LABEL_CELLS, MessageKind, TaskKind
from flybridge.model.agent import HUMAN
from flybridge.model.alert import AlertKind
from flybridge.model.waits import PROMPTS, Wait, WaitKind
from flybridge_tui.cli.read.agents import need_line
from flybridge_tui.dashboard.drawing import queue
from flybridge_tui.dashboard.state.feed import Feed
from flybridge_tui.dashboard.state.queue import items_of
from flybridge_tui.terminal import notices
from tests.support.projects import write
from tests.support.work import finish, start, worktree_of

TYPES = {"message": MessageKind, "task": TaskKind, "wait": WaitKind, "alert": AlertKind}
SOURCES = {name: source for source, names in TYPES.items() for name in get_args(names)}
TEXT = "Mind the lid"
WIDTH = 100


def raise_item(client, name):
    """Put one item of that kind into the queue, on behalf of the agent `api`."""
    client.register_agent(name="api")
    if name == "question":
        messages.ask(Caller(client.store, "api"), TEXT)
    elif name == "message":
        messages.send(Caller(client.store, "api"), HUMAN, TEXT)
    elif name == "review":
        finish(client, start(client, "api"), outcome={"manual_review_needed": True, "manual_review_reason": TEXT})
    elif name == "merge":
        client.add(TEXT)
        client.execute_task(agent="api", isolate=True)
        write(worktree_of(client, 1), "jam.py", "jam\n")
        finish(client, 1)
    elif SOURCES[name] == "wait":
        client.person.commit(
            lambda tx: tx.update(tx.agent("api"), waits=(Wait(id=1, kind=name, text=TEXT, time=tx.now),))
        )
    else:
        client.person.commit(lambda tx: alerts.raise_alert(tx, name, "jam", TEXT, agent="api"))


def text_of(*lines):
    return "\n".join("".join(text for text, _ in line) for line in lines)


def test_the_table_has_one_row_for_each_kind_that_can_be_raised():
    assert len(SOURCES) == sum(len(get_args(names)) for names in TYPES.values())  # no name has two sources
    assert {name: kind.source for name, kind in KINDS.items()} == SOURCES


def test_only_a_hosts_prompt_has_keys_that_answer_one():
    assert {name for name, kind in KINDS.items() if kind.prompt_keys} == set(PROMPTS)


@pytest.mark.parametrize("name", KINDS)
def test_a_row_has_what_its_source_needs(name):
    kind = KINDS[name]
    assert 0 < len(kind.label) < LABEL_CELLS
    assert kind.phrase or kind.source != "wait"
    assert ("dismiss" in kind.keys.values()) == (kind.source != "task")
    assert not {*kind.keys, *kind.prompt_keys} & set("njkq")  # these move through the queue, or close it


@pytest.mark.parametrize("name", SOURCES)
def test_an_item_can_be_raised_drawn_and_dismissed(client, name):
    raise_item(client, name)
    feed = Feed(client.store, lambda: None)
    feed.paint()
    [item] = items_of(feed.picture)
    need, kind = item.need, KINDS[name]
    assert need.kind == name

    row = text_of(queue.row(item, queue.columns([item]), WIDTH))
    assert row.startswith(f"{kind.label} ") and TEXT in row
    if waiting := item.picture.host_wait(need):
        assert text_of(queue.heading(item)) == f"api {kind.phrase}"
        assert TEXT in text_of(*queue.wait_story(waiting, (), (), WIDTH))
    else:
        assert TEXT in text_of(queue.heading(item), *queue.story(need, item.picture, WIDTH))
    assert TEXT in need_line(client.board, need)
    assert notices.words_for("shop", [need]) in (f"shop: api {kind.phrase}", "shop: something needs you")

    queue_items.dismiss(client.person, need)
    assert bool(queue_items.queue(client.board)) == (kind.source == "task")
