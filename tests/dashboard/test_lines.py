"""The keys that commit, undo and show who wrote each line."""

import pytest

from tests.support.clients import Client
from tests.support.crews import Member, changed_lines, replace
from tests.support.dashboards import dashboard
from tests.support.projects import commit_all, git, write
from tests.support.secrets import KEY

pytestmark = pytest.mark.anyio


@pytest.fixture
def client(project):
    write(project, "shop.py", "one\ntwo\nthree\n")
    commit_all(project)
    with Client(project) as client:
        client.register_agent(name="lead")
        yield client


@pytest.fixture
def crew(client):
    ann, bob = Member(client, "ann"), Member(client, "bob")
    ann.edit("shop.py", "one", "ONE")
    bob.edit("shop.py", "two", "TWO")
    return ann, bob


def shop(project):
    return (project / "shop.py").read_text(encoding="utf-8")


async def test_a_key_commits_the_selected_tasks_lines(project, client, crew):
    async with dashboard(client) as shown:
        await shown.select(crew[1].task.id)
        await shown.press("S")
        await shown.see("Its lines in shop.py")
        await shown.press("enter")
        await shown.see("Committed #")
    assert git(project, "log", "-1", "--format=%s") == "Update shop.py"
    assert changed_lines(git(project, "show")) == ["-two", "+TWO"]


async def test_the_commit_key_stops_at_a_secret_and_enter_alone_does_not_pass_it(project, client, crew):
    crew[1].edit("shop.py", "three", f'KEY = "{KEY}"')
    async with dashboard(client) as shown:
        await shown.select(crew[1].task.id)
        for keys in (["enter"], ["down", "enter"]):
            await shown.press("S")
            await shown.see("Commit them all the same")
            await shown.press(*keys)
        await shown.see("Its lines in shop.py")
        assert KEY not in git(project, "show")
        await shown.press("enter")
        await shown.see("Committed #")
    assert KEY in git(project, "show")


async def test_a_key_undoes_after_a_preview_and_takes_that_back(project, client, crew):
    async with dashboard(client) as shown:
        await shown.select(crew[0].task.id)
        for answer, text in (("n", "ONE\nTWO\nthree\n"), ("y", "one\nTWO\nthree\n"), ("y", "ONE\nTWO\nthree\n")):
            await shown.press("U")
            await shown.see("y yes")
            await shown.press(answer)
            await shown.until(lambda text=text: shop(project) == text)


async def test_an_edit_made_during_the_preview_is_not_overwritten(project, client, crew):
    async with dashboard(client) as shown:
        await shown.select(crew[0].task.id)
        await shown.press("U")
        await shown.see("y yes")
        replace(project / "shop.py", "ONE", "ONE, mine")
        await shown.press("y")
        await shown.see("shop.py changed")
    assert shop(project) == "ONE, mine\nTWO\nthree\n"


async def test_the_person_decides_about_uncertain_lines(project, client, crew):
    ann, bob = crew
    with ann.calling("Bash", command="make"), bob.calling("Bash", command="make"):
        replace(project / "shop.py", "three", "THREE")
    async with dashboard(client) as shown:
        await shown.select(ann.task.id)
        await shown.press("U")
        await shown.see("Undo these lines too?", "several calls ran at once", "+ THREE")
        await shown.press("enter")
        await shown.see("y yes")
        await shown.press("y")
        await shown.until(lambda: shop(project) == "one\nTWO\nTHREE\n")


@pytest.mark.parametrize(("keys", "left"), [("yny", ["b"]), ("nY", ["a"]), ("N", ["a", "b", "c"])])
async def test_the_person_is_asked_about_each_file_that_a_command_did_not_name(project, client, crew, keys, left):
    ann, _ = crew
    with ann.calling("Bash", command="make"):
        for name in "abc":
            write(project, f"made/{name}", f"{name}\n")
    async with dashboard(client) as shown:
        await shown.select(ann.task.id)
        await shown.see("3 likely")
        await shown.press("U")
        for number, key in enumerate(keys, 1):
            await shown.see(f"({number} of 3)", "did not name it")
            await shown.press(key)
        await shown.see("y yes")
        await shown.press("y")
        await shown.see("Undid #")
    assert (shop(project), sorted(file.name for file in project.glob("made/*"))) == ("one\nTWO\nthree\n", left)


async def test_in_the_whole_tree_a_key_acts_on_the_line_at_the_cursor(project, client, crew):
    ann, bob = crew
    write(project, "zoo.py", "mine\n")
    bob.write(None, "yak.py", "bob\n")
    async with dashboard(client) as shown:
        await shown.select(ann.task.id)
        await shown.press("B")
        await shown.see("+ mine")
        await shown.press("G", "U")
        await shown.see("No one task is known")
        await shown.press("k", "k", "k", "U")
        await shown.see(f"Undo #{bob.task.id}?")


async def test_a_key_shows_the_whole_tree_with_each_lines_author(project, client, crew):
    replace(project / "shop.py", "three", "mine")
    async with dashboard(client) as shown:
        await shown.press("B")
        await shown.see("mine")
        rows = shown.text.splitlines()
        for text, author in (("ONE", crew[0].agent.name), ("TWO", crew[1].agent.name), ("mine", "you")):
            assert author in next(row for row in rows if text in row).rpartition("│ ")[2]
        await shown.press("B")
        await shown.lose("+ mine")
