"""Choosing a step on an agent's page, and getting there from a line of a diff."""

import pytest

from flybridge_tui.dashboard.intents import why_keys
from tests.steps.conftest import Writer
from tests.support.clients import Client
from tests.support.crews import replace
from tests.support.dashboards import WIDE, dashboard
from tests.support.projects import commit_all, write


@pytest.fixture
def client(project):
    write(project, "shop.py", "apple = 1\npear = 2\nplum = 3\n")
    commit_all(project)
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


@pytest.fixture
def ann(client):
    ann = Writer(client, "ann", "ann")
    ann.ask("Raise the price of apples")
    ann.read("shop.py")
    ann.edit("shop.py", "apple = 1", "apple = 100")
    ann.ask("Now the pears")
    ann.run("sed -i 's/pear = 2/pear = 200/' shop.py")
    ann.run("echo 'kiwi = 4' > new.py")
    return ann


async def ask_why(shown, number, text, **options):
    controller = shown.app.project.controller
    await controller.order.start(lambda: why_keys.show_why(controller, "shop.py", number, text=text, **options))


@pytest.mark.anyio
async def test_the_arrows_choose_a_step_and_enter_shows_what_it_changed(client, ann):
    async with dashboard(client) as shown:
        await shown.press("2", "enter")
        await shown.see("2 ✔ Edit", "4 ✔ Bash", "1 file")
        await shown.press("up", "k")
        await shown.see("asked Now the pears", "led to step 3")
        await shown.press("enter")
        await shown.see("Step 3 of ann", "+ pear = 200")
        assert "apple = 100" not in shown.text.replace("  apple = 100", "")
        await shown.press("escape", "up", "up", "enter")
        await shown.see("asked Raise the price of apples", "Step 1: No change to a file is stored")
        await shown.press("tab")
        await shown.type("Undo jk")
        await shown.press("up")
        assert (shown.app.screen.composer.text, shown.app.screen.steps.chosen) == ("Undo jk", None)
        await shown.click("sed -i")
        await shown.see("led to step 3")


@pytest.mark.anyio
@pytest.mark.parametrize("size", [WIDE, (100, 30)])
async def test_a_line_leads_to_its_step_however_early_that_is(client, project, ann, size):
    for number in range(4):
        ann.transcript.run(f"cat big{number}", "x" * 900_000)
    replace(project / "shop.py", "apple", "# mine\napple")
    async with dashboard(client, size) as shown:
        await shown.press("5")
        await ask_why(shown, 1, "apple = 100")
        await shown.see("asked Raise the price of apples", "2 ✔ Edit", "Written by ann in step 2", "Later steps")
        await shown.press("enter")
        await shown.see("Step 2 of ann", "+ apple = 100")
        await shown.press("escape", "ctrl+end")
        await shown.see("8 ✔ Bash  cat big3")
        await shown.press("escape")
        assert shown.app.screen is shown.board
        assert shown.board.current is shown.board.diff
        await ask_why(shown, 1, "# mine")
        await shown.see("Written by you.")
        await ask_why(shown, 4, "plum = 3")
        await shown.see("Not known. No hook saw it written.")


@pytest.mark.anyio
async def test_the_undo_key_takes_back_a_step_or_all_from_it_and_redoes(client, project, ann):
    def files():
        return (project / "shop.py").read_text(encoding="utf-8").split()[2::3], (project / "new.py").exists()

    write(project, "fix.sh", "sed -i 's/plum = 3/plum = 300/' shop.py")
    ann.run("sh fix.sh")
    async with dashboard(client, (100, 30)) as shown:
        await shown.press("2", "enter")
        await shown.see("5 ✔ Bash")
        await shown.burst("up", "k", "k", "U", "enter")
        await shown.see("Take back changes of step 3 of ann in shop.py?", "ann is still at work")
        await shown.press("y")
        await shown.see("Taken back: 1 file", "taken back")
        assert files() == (["100", "2", "300"], True)
        await shown.press("U", "down", "down", "enter")
        await shown.see("Put back changes of step 3")
        await shown.press("y")
        await shown.lose("taken back")

        await shown.press("enter")
        await shown.see("Step 3 of ann")
        await shown.press("U", "down", "enter")
        await shown.see("Undo these lines too?", "+ plum = 300")
        await shown.press("n")
        await shown.see("steps 3 to 5 of ann")
        await shown.press("y")
        await shown.see("Taken back: 2 files")
        assert files() == (["100", "2", "300"], False)
