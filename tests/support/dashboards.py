"""Driving the dashboard with Textual's Pilot, and reading what is on its screen."""

import asyncio
import time
from contextlib import asynccontextmanager

from textual._context import visible_screen_stack
from textual.events import Key, MouseDown, MouseMove, MouseScrollDown, MouseScrollUp, MouseUp

from flybridge.store.store import Store
from flybridge_tui.dashboard.app import DashboardApp
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS

WIDE, NARROW = (160, 45), (80, 24)


class Dashboard:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def board(self):
        return self.app.project.screen

    @property
    def text(self):
        """The top screen, as the terminal shows it."""
        # Without this, a dialog that is read before its first frame keeps a blank background.
        visible_screen_stack.set(self.app._background_screens)
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def warnings(self):
        return [notification.message for notification in self.app._notifications]

    def panel(self, name):
        lines = getattr(self.board, name).lines
        return "\n".join("".join(text for text, _ in line).rstrip() for line in lines)

    async def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, f"the condition never held:\n{self.text}\n{self.warnings}"
            await asyncio.sleep(0.01)

    async def see(self, *texts):
        await self.until(lambda: all(text in self.text for text in texts))

    async def lose(self, text):
        await self.until(lambda: text not in self.text)

    async def read(self):
        """For as long as a person takes before a key in the queue counts."""
        await self.pilot.pause()
        if self.app.project:
            await self.until(lambda: Key("x", "x").time > self.board.diff.changed_at + GLANCE_SECONDS)
        while self.app.order.guard.is_up:  # a frame that is drawn meanwhile raises it again
            await self.until(lambda: not self.app.order.guard.is_up)
            await self.pilot.pause()

    async def press(self, *keys):
        for key in keys:
            await self.read()
            await self.pilot.press(key)
            await self.settle()

    async def type(self, text):
        """As fast as a terminal can, without Pilot's pause after each key."""
        for character in text:
            self.app.post_message(Key("space" if character == " " else character, character))
        await self.pilot.pause()
        await self.settle()

    async def list_every_event(self):
        """Go to the timeline, and have it show more than the milestones."""
        await self.press("4", "f", "down", "enter")
        await self.see("Timeline · everything")

    async def burst(self, *keys):
        """Named keys, all sent before the first is dealt with."""
        for key in keys:
            self.app.post_message(Key(key, " " if key == "space" else key if len(key) == 1 else None))
        await self.pilot.pause()

    def spot(self, text):
        """Where that text last appears on the screen."""
        return [(line.index(text), y) for y, line in enumerate(self.text.splitlines()) if text in line][-1]

    async def click(self, text):
        await self.see(text)
        await self.read()
        await self.mouse(MouseDown, *self.spot(text))
        await self.mouse(MouseUp, *self.spot(text))

    async def drag(self, start, end):
        await self.mouse(MouseDown, *start)
        await self.mouse(MouseMove, *end)
        await self.mouse(MouseUp, *end)

    async def wheel(self, text, notches):
        spot = self.spot(text)
        for _ in range(abs(notches)):
            await self.mouse(MouseScrollDown if notches > 0 else MouseScrollUp, *spot, button=0)

    async def mouse(self, event, x, y, button=1):
        """Through the app, as from a terminal, so that it decides what is a click."""
        self.app.post_message(event(None, x, y, 0, 0, button, False, False, False))
        await self.pilot.pause()

    async def settle(self):
        """Until the screen shows the view that the keys asked for, with the selected task's diff."""

        def settled():
            if self.app.front is self.app.overview:
                return True
            picture = self.board.picture
            has_diff = picture.subject is None or self.board.diff.diff_rows
            if picture.view.whole_tree and picture.live:
                has_diff = self.board.diff.diff_rows
            return (
                picture.view == self.app.project.feed.view
                and picture.view.selection == self.board.selection
                and has_diff
                and self.board.diff.is_coloured
            )

        await self.until(settled)
        await self.pilot.pause()

    async def select(self, task_id):
        """Move the cursor to a task, and first unfold the piece of work that hides it."""
        await self.press("1", "g")
        tree = self.board.picture.task_tree
        above = tree.ids[: tree.rows[task_id]]
        await self.type("j" * len(set(above)))
        if task_id not in tree.ids:
            await self.press("l")
            await self.until(lambda: task_id in self.board.picture.task_tree.ids)
            await self.select(task_id)
        assert self.board.selection.task == task_id

    async def select_agent(self, name):
        await self.press("2", "g")
        await self.type("j" * self.board.agents.index_of(name))


@asynccontextmanager
async def dashboard(client, size=WIDE, **options):
    """A dashboard on that client's board, with a store of its own, as another process would have."""
    with Store(client.store.folder, client.store.now) as store:
        async with DashboardApp(store, **options).run_test(size=size, notifications=True) as pilot:
            shown = Dashboard(pilot)
            await shown.settle()
            yield shown
