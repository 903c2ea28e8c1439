"""No run of keys, clicks and resizes ends the dashboard. `MONKEY_SEEDS="7 8 9"` tries other runs."""

import asyncio
import os
import random
import string

import pytest
from textual import events
from textual.geometry import Size
from textual.keys import _character_to_key

from flybridge_tui.dashboard.keys import KEYS
from tests.dashboard.review_scene import set_review_scene
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.projects import write

pytestmark = pytest.mark.anyio

SEEDS = [int(seed) for seed in os.environ.get("MONKEY_SEEDS", "1").split()]
BOUND = [key for each in KEYS.values() for key in each.default.split(",")]
IN_DIALOGS = ["enter", "escape", "tab", "up", "down", "pageup", "pagedown", "backspace", "y", "@", "#"]
EDITING = ["delete", "ctrl+a", "ctrl+e", "ctrl+k", "ctrl+w", "ctrl+z", "ctrl+y", "ctrl+j", "shift+left", "shift+up"]
ANY_KEY = [
    *BOUND * 2,
    *IN_DIALOGS * 4,
    *["enter", "escape"] * 8,
    *"0" * 3,
    *EDITING,
    *string.punctuation,
    "é",
    "界",
    "f5",
]
IN_A_REVIEW = [*"jjkkhlgGJKLHVVccdmuSv./nNyz5", *["space", "enter"] * 5, *["escape"] * 3, "pagedown"]
PASTED = ["", "two\nlines\r\n", "[/bold] [@click=app.quit]x", "\x1b[2J\x00\u202e", "@api #1 ", "界" * 200]
SIZES = [(1, 1), (2, 2), (1, 40), (120, 1), (5, 3), (12, 6), (30, 8), (60, 15), NARROW, NARROW, WIDE]


class Monkey:
    """Its events go through the app, as a terminal's do."""

    def __init__(self, app, seed, keys=ANY_KEY):
        self.app, self.random, self.keys = app, random.Random(seed), keys
        self.size = NARROW

    def act(self):
        self.random.choices([self.key, self.burst, self.mouse, self.paste, self.resize], [5, 5, 4, 1, 2])[0]()

    def key(self):
        key = self.random.choice(self.keys)
        character = " " if key == "space" else key if len(key) == 1 else None
        self.app.post_message(events.Key(_character_to_key(key) if len(key) == 1 else key, character))

    def burst(self):
        for _ in range(self.random.randint(2, 10)):
            self.random.choices([self.key, self.mouse, self.resize], [20, 2, 1])[0]()

    def mouse(self):
        down, up = events.MouseDown, events.MouseUp
        wheels = [[events.MouseScrollDown] * 3, [events.MouseScrollUp] * 3]
        spot, button = self.spot(), self.random.choice([1, 1, 1, 3])
        for kind in self.random.choice([[down, up], [down, up] * 2, [down, events.MouseMove, up], *wheels]):
            spot = self.spot() if kind is events.MouseMove else spot
            self.app.post_message(kind(None, *spot, 0, 0, button, False, False, False))

    def spot(self):
        return [self.random.randrange(length) for length in self.size]

    def paste(self):
        self.app.post_message(events.Paste(self.random.choice(PASTED)))

    def resize(self):
        self.size = self.random.choice(SIZES)
        resize(self.app, self.size)


def resize(app, size):
    app._driver._size = size
    app.post_message(events.Resize(Size(*size), Size(*size)))


async def taken_in(app):
    """Pilot's own pause waits until the process is idle, which takes several times as long."""
    done = asyncio.Event()
    app.call_later(done.set)
    async with asyncio.timeout(60):
        while not (done.is_set() or app._exit):
            await asyncio.sleep(0.02)
    assert not app._exit, app._exception


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("board", "steps"), [("team", 150), ("client", 70)], ids=["at work", "empty"])
async def test_the_dashboard_outlasts_a_monkey(request, monkeypatch, board, steps, seed):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    async with dashboard(request.getfixturevalue(board), NARROW) as shown:
        monkeypatch.setattr(shown.app, "exit", lambda: None)
        monkey = Monkey(shown.app, seed)
        for _ in range(steps):
            monkey.act()
            await taken_in(shown.app)

        resize(shown.app, WIDE)
        for _ in range(20):
            await shown.burst("escape")
            if shown.app.screen is shown.board:
                break
        await shown.burst("question_mark")
        await shown.see("─ Keys ─")


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_review_outlasts_a_monkey_while_its_files_change(client, project, seed):
    client.person.commit(lambda _: None)
    set_review_scene(client, project)
    async with dashboard(client, NARROW) as shown:
        await shown.press("B", "z")
        monkey = Monkey(shown.app, seed, IN_A_REVIEW)
        for step in range(150):
            if step % 25 == 0:
                write(project, monkey.random.choice(["shop/cart.py", "new.py"]), "x = 1\n" * monkey.random.randrange(9))
            monkey.act()
            await taken_in(shown.app)
