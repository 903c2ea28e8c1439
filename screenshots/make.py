"""Make the pictures and the recording with `python -m screenshots.make`, or some with `demo`, `all`, `claude`,
`codex` or `gemini` after it. The last three run that host against a scripted model, as `pytest -m real_host` does.

It needs rsvg-convert and the Fira Code and DejaVu fonts (Debian: librsvg2-bin fonts-firacode fonts-dejavu-core).
"""

import asyncio
import os
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.dashboard.app import DashboardApp
from flybridge_tui.dashboard.state.view import Selection
from flybridge_tui.demo import judged, running_demo
from flybridge_tui.demo.guide import banner
from flybridge_tui.demo.unplanned import HARMFUL
from screenshots.pictures import Recording, shoot
from tests.dashboard import fleet
from tests.hosts.real import undeclared
from tests.support.clients import Clock
from tests.support.projects import make_repository

HOSTS = {host.name: host for host in (undeclared.Claude, undeclared.Codex, undeclared.Gemini)}


def scripted(_):
    return "A real host; its model is scripted"


async def until(pilot, condition):
    while not condition(pilot.app.project.screen.picture):
        await pilot.pause(0.2)


def needs(*kinds):
    return lambda picture: {need.kind for need in picture.needs} >= {*kinds}


def harmful(picture):
    [task] = (card for card in picture.cards.observed.values() if card.subject == HARMFUL)
    return Selection(task.id, task.owner)


def piece(picture, subject):
    return next((card for card in picture.cards.by_id.values() if card.piece and card.subject == subject), None)


def has_evidence(picture):
    passed, stale, weakened = (piece(picture, subject) for subject in (judged.PASSED, judged.STALE, judged.WEAKENED))
    if not (passed and stale and weakened):
        return False
    return (passed.tests, stale.tests) == ("tests passed", "tests stale") and bool(weakened.flags)


def weakened(picture):
    card = piece(picture, judged.WEAKENED)
    return Selection(card.id, card.owner)


async def tour(store):
    async with DashboardApp(store, banner=banner).run_test(size=(160, 45)) as pilot:
        board = pilot.app.project.screen
        await until(pilot, needs("permission", "collision", "stuck"))
        await until(pilot, has_evidence)
        board.select(weakened(board.picture))
        await shoot(pilot, "dashboard")
        board.select(Selection(2, "api"))
        await pilot.pause(1)
        await shoot(pilot, "details", "enter")
        await shoot(pilot, "needs-you", "escape", "n")
        await pilot.press("escape")
        board.select(Selection(store.read().running("fix-billing")[0].id, "fix-billing"))
        await pilot.press("m", *"It is not flaky. Read billing.py", "enter")
        await pilot.pause(9)
        await shoot(pilot, "conversation", "2", "enter")
        await pilot.press("escape", "1")
        board.select(Selection(2, "api"))
        await shoot(pilot, "diff-light", "t", "5", "z", "v")
        await pilot.press("t", "v", "B")
        await pilot.pause(3)
        await pilot.press("space", "space", "space", *"jjjjjj", "c", *"Compare these in constant time.", "enter")
        await shoot(pilot, "review")
        await pilot.press("B")
        await pilot.resize_terminal(80, 24)
        await shoot(pilot, "small", "2")


async def record(store):
    async with DashboardApp(store, banner=banner).run_test(size=(140, 40)) as pilot:
        board, recording = pilot.app.project.screen, Recording(pilot)
        frame = recording.frame
        while not needs("permission", "collision", "stuck")(board.picture):
            await frame(0.7)
            await pilot.pause(3)
        await frame(2.5, "n", caption="n opens what needs you")
        await frame(1.5, "a", "escape", caption="a allows it")
        board.select(Selection(store.read().running("fix-billing")[0].id, "fix-billing"))
        await frame(2.5, "m", *"It is not flaky. Read billing.py", caption="m writes to the stuck sub-agent")
        await pilot.press("enter")
        await pilot.pause(9)
        await frame(3, "2", "enter", caption="enter opens its page")
        await pilot.press("escape", "1")
        await until(pilot, has_evidence)
        board.select(weakened(board.picture))
        await frame(3, caption="its tests pass, since it gutted one")
        board.select(harmful(board.picture))
        await frame(2.5, caption="one agent's lines of a shared file")
        await frame(3, "B", caption="B shows who wrote each line")
        await frame(2.5, "B", "U", caption="U undoes that agent's lines alone")
        await frame(2.5, "y", caption="the other agent's work stays")
        recording.save("demo")


def has_tested_piece(board):
    pieces = (task for task in board.tasks(observed_too=True, pieces_too=True) if task.piece)
    return any(task.evidence and task.evidence.tests.command for task in pieces)


async def glance(project, host):
    with Store(Folder.find(None, cwd=project)) as store:
        async with DashboardApp(store, banner=scripted).run_test(size=(160, 45)) as pilot:
            await until(pilot, lambda _: has_tested_piece(store.read()))
            await pilot.pause(2)
            await shoot(pilot, f"observed-{host}", title="flybridge")


def observe(host):
    with tempfile.TemporaryDirectory() as scratch:
        home, kept = Path(scratch, "home"), {name: os.environ[name] for name in ("PATH", "FLYBRIDGE_TEST_HOSTS")}
        home.mkdir()
        with patch.dict(os.environ, kept | {"HOME": str(home)}, clear=True):
            project = make_repository(Path(scratch, "shop"))
            undeclared.play(HOSTS[host](project, home), lambda: asyncio.run(glance(project, host)))


async def overview(store):
    async with DashboardApp(store, overview=True).run_test(size=(160, 45)) as pilot:
        await pilot.pause(2)
        await shoot(pilot, "all-projects", title="flybridge --all, on scripted boards")
        await pilot.resize_terminal(80, 24)
        await shoot(pilot, "all-projects-small", "3", title="flybridge --all, on scripted boards")


def many():
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, {"PATH": os.environ["PATH"], "HOME": home}, clear=True),
    ):
        clock = Clock()
        projects = fleet.set_fleet(Path(home, "src"), clock)
        fleet.keep_waiting(projects, clock)
        with Store(Folder.find(None, cwd=projects["billing"]), clock) as store:
            asyncio.run(overview(store))


def demo():
    for watch in (tour, record):
        with running_demo() as folder, Store(folder) as store:
            asyncio.run(watch(store))


if __name__ == "__main__":
    for subject in sys.argv[1:] or ["demo", "all", *HOSTS]:
        if subject == "demo":
            demo()
        elif subject == "all":
            many()
        else:
            observe(subject)
