"""The key that shows the digest of what happened while the person was away, and the pages that open from it."""

import asyncio
import math
from collections.abc import Hashable
from dataclasses import replace

from textual.message import Message

from flybridge.board.queue.queue_items import Need
from flybridge.digest import last_viewed
from flybridge.digest import summary as digests
from flybridge.digest.costs import Share
from flybridge.digest.summary import Digest, Item
from flybridge.model.errors import NotFoundError
from flybridge.model.event import DECISION
from flybridge.model.task import Task
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.drawing.details import event_page, task_page
from flybridge_tui.dashboard.drawing.glyphs import person
from flybridge_tui.dashboard.intents import queue_keys
from flybridge_tui.dashboard.intents.control_keys import open_agent
from flybridge_tui.dashboard.screens.digest import DigestDialog, Exit
from flybridge_tui.dashboard.screens.reader import Reader
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS
from flybridge_tui.dashboard.state.view import Selection, TaskFilter

_DEFAULT_PERIOD_SECONDS = 86_400  # how far back the digest goes if the person has never been away
_MOST_EVENTS = 200


async def catch_up(controller: Controller) -> None:
    """Leave replay, and open the digest."""
    controller.look(commit=None)
    await asyncio.to_thread(controller.visits.note, controller.picture.head, controller.store.now())
    await show(controller, await asyncio.to_thread(read, controller), unasked=False)


def read(controller: Controller) -> Digest:
    """Return the digest since the person's last break, or of the last day if they have had none."""
    store = controller.store
    return digests.since(
        store, controller.visits.unread or last_viewed.at_time(store.read(), store.now() - _DEFAULT_PERIOD_SECONDS)
    )


async def show(controller: Controller, digest: Digest, *, unasked: bool) -> None:
    """Open the digest, and open it again whenever a page that was opened from it closes.

    `unasked` says that it opens by itself, after a break, and not because of a key.
    """
    guard, seen_at = controller.guard, -math.inf
    if unasked:
        seen_at = Message().time + GLANCE_SECONDS  # by the clock that stamps keys; earlier keys were for the board
    controller.screen.timeline.mark_unread(controller.visits.unread)
    place: Hashable = None
    while True:
        dialog = DigestDialog(
            digest, controller.picture, controller.keymap, quits=unasked, is_early=lambda: guard.pressed_at < seen_at
        )
        dialog.list.move_to(dialog.list.index_of(place) or 0)
        chosen = await controller.open(dialog)
        # A person who quit before they could see the digest gets it again next time.
        if controller.visits.is_due and chosen != Exit("quit", is_early=True):
            await asyncio.to_thread(controller.visits.note, digest.until.commit, digest.until.time, told=True)
        if chosen is None:
            return None
        if chosen.entry is None:
            if chosen.is_early:
                controller.say(f"{controller.keymap.label('catch_up')} shows what happened while you were away.")
            return await _press_on_board(controller, chosen.key)
        if isinstance(chosen.entry, Need):
            guard.hold(GLANCE_SECONDS)  # or a second `enter` would act on an item that has not been read
            return await queue_keys.next_need(controller, chosen.entry)
        if chosen.key == "diff" and isinstance(chosen.entry, Item) and chosen.entry.task:
            return _go_to_diff(controller, chosen.entry.task)
        place, panel = dialog.list.row_key(dialog.list.cursor), controller.screen.current
        await _open_entry(controller, chosen.entry)
        if controller.screen.current is not panel:  # the person went on from that page to a diff
            return None


async def _press_on_board(controller: Controller, key: str) -> None:
    await controller.app.run_action(f"press('{key}')")


def _go_to_diff(controller: Controller, task: Task) -> None:
    screen = controller.screen
    if not controller.picture.card(task.id):
        raise NotFoundError(f"Task #{task.id} was removed. `flybridge restore {task.removed_in}` brings it back.")
    if task.id in controller.picture.task_tree.rows:
        screen.select(Selection(task.id, task.owner))
        controller.look(whole_tree=False)
    else:
        screen.select_when_shown(Selection(task.id, task.owner))
        controller.look(tasks=TaskFilter(), folded=frozenset(), whole_tree=False)
    screen.go_to(screen.diff)


async def _open_entry(controller: Controller, entry: Item | Share) -> None:
    """Open the page for a digest entry: its agent's, its task's, or the event's own."""
    if isinstance(entry, Share) or entry.event.type == "agent.failed":
        await open_agent(controller, entry.agent)
    elif entry.task and entry.event.type != DECISION:
        await _open_task(controller, entry.task)
    else:
        title = " · ".join(filter(None, (person(entry.agent), entry.event.type)))
        await controller.open(Reader(title, lambda _, width: event_page(entry.event, width), controller.picture))


async def _open_task(controller: Controller, task: Task) -> None:
    """Open the task's page. The task is not selected, since a filter or a fold may hide its row."""
    history = (await asyncio.to_thread(controller.store.read)).history
    events = history.events(task_id=task.id, last=_MOST_EVENTS)
    later = {event.seq: seq for event in events if event.type == DECISION and (seq := history.successor(event.seq))}
    page = Reader(
        f"Task #{task.id}",
        lambda picture, width: task_page(replace(picture, task=task, task_events=events, superseded=later), width),
        controller.picture,
    )
    await controller.open(page)
