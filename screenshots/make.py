"""Make the pictures in this folder with `python -m screenshots.make`, or some of them with `demo`, `all`, `claude`,
`codex` or `gemini` after it. The last three run that host against a scripted model, as `pytest -m real_host` does.

It needs rsvg-convert and the Fira Code and DejaVu fonts (Debian: librsvg2-bin fonts-firacode fonts-dejavu-core).
"""

import asyncio
import html
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

from rich.cells import cell_len

from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge_tui.app import DashboardApp
from flybridge_tui.demo import running_demo
from flybridge_tui.state.view import Selection
from tests.dashboard import fleet
from tests.hosts.real import undeclared
from tests.support.clients import Clock
from tests.support.projects import make_repository

HOSTS = {host.name: host for host in (undeclared.Claude, undeclared.Codex, undeclared.Gemini)}
CELL = 12.2  # the width of a terminal cell in Textual's SVG
TEXT = re.compile(r'<text class="([^"]+)" x="([\d.]+)" y="([\d.]+)" textLength[^>]*>([^<]*)</text>')


def on_the_grid(run):
    """rsvg-convert ignores textLength, so each character is placed by itself."""
    style, x, y, text = run.groups()
    text = html.unescape(text)
    return "".join(
        f'<text class="{style}" x="{float(x) + CELL * cell_len(text[:place]):.1f}" y="{y}">{html.escape(sign)}</text>'
        for place, sign in enumerate(text)
        if sign.strip()
    )


async def shoot(pilot, name, *keys, title="flybridge demo"):
    await pilot.press(*keys)
    await pilot.pause(1)
    svg = TEXT.sub(on_the_grid, pilot.app.export_screenshot(title=title))
    subprocess.run(["rsvg-convert", "-o", Path(__file__).with_name(f"{name}.png")], input=svg.encode(), check=True)


async def tour(store):
    async with DashboardApp(store, banner="Demo: these agents are scripted").run_test(size=(160, 45)) as pilot:
        board = pilot.app.project.screen
        while not any(need.kind == "stale" for need in board.picture.needs):
            await pilot.pause(0.2)
        board.select(Selection(4, "api"))
        await pilot.press("m", *"Keep the TTL at one hour", "enter")
        await pilot.pause(2)
        await pilot.press("2", "enter")
        await shoot(pilot, "conversation")
        await pilot.press("escape", "1")
        board.select(Selection(3, "auth"))
        board.say("")
        await shoot(pilot, "dashboard")
        await shoot(pilot, "needs-you", "n")
        await pilot.press("escape")
        board.select(Selection(4, "api"))
        await shoot(pilot, "details", "enter")
        await pilot.press("escape")
        board.select(Selection(9, "ops"))
        await shoot(pilot, "diff-light", "t", "5", "z", "v")
        await pilot.resize_terminal(80, 24)
        await shoot(pilot, "small", "t", "2")


async def glance(project, host):
    with Store(Folder.find(None, cwd=project)) as store:
        async with DashboardApp(store, banner="A real host; its model is scripted").run_test(size=(160, 45)) as pilot:
            while not any(event.type == "agent.tested" for event in pilot.app.project.screen.picture.events):
                await pilot.pause(0.2)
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
    with running_demo() as folder, Store(folder) as store:
        asyncio.run(tour(store))


if __name__ == "__main__":
    for subject in sys.argv[1:] or ["demo", "all", *HOSTS]:
        if subject == "demo":
            demo()
        elif subject == "all":
            many()
        else:
            observe(subject)
