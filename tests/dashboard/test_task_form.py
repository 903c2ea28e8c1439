"""The form that adds and edits a task."""

import pytest
from textual.events import Paste

from flybridge.board.tasks import plans
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.board.tasks.form import Form
from tests.support.dashboards import NARROW, dashboard
from tests.support.projects import write

pytestmark = pytest.mark.anyio

CHECKS = '[checks.tests]\nrun = "true"\nrequired = true\n[checks.lint]\nrun = "true"\n'


def typed(text):
    return ["space" if character == " " else character for character in text]


async def edit(shown, task_id):
    await shown.select(task_id)
    await shown.press("e", "enter")
    await shown.see(f"Edit #{task_id}")


async def test_one_task_after_another_is_typed_blind(client):
    subjects = ["One", "Two and a", "Three", "Four", "Five"]
    async with dashboard(client, NARROW) as shown:
        await shown.read()
        await shown.burst(*(key for subject in subjects for key in ("A", *typed(subject), "enter")))
        await shown.see("Added #5.")
    assert [(task.subject, task.created_by) for task in client.board.tasks()] == [(s, "human") for s in subjects]


@pytest.mark.parametrize("panel", ["1", "2", "5"])
async def test_the_next_key_acts_on_the_new_task(team, panel):
    async with dashboard(team) as shown:
        await shown.press(panel)
        await shown.read()
        await shown.burst("A", *"Fresh", "enter", "e")
        await shown.see("Fresh", "Assign")
        assert team.board.task(shown.board.selection.task).subject == "Fresh"


async def test_every_field_is_filled_in_from_the_keyboard(team, project):
    write(project, "flybridge.toml", CHECKS)
    async with dashboard(team, NARROW) as shown:
        await shown.press("A")
        await shown.burst(*"Audit", "tab", *"Why", "ctrl+j", *"How", "tab")
        await shown.burst(*typed("token tab"), "enter", "4", "enter", "tab", *"sign", "tab", "0", "tab")
        await shown.burst("down", "down", "space", "tab", *typed("auth/, *.sql"), "tab", *"Clean")
        await shown.see("#2 Token table · #4 Refresh flow", "#5 Sign-in page", "0 most urgent")
        await shown.press("enter")
        await shown.see("Added #8.")
    assert Form.of(team.board.task(8)) == Form(
        "Audit", "Why\nHow", (2, 4), 5, 0, ("lint",), ("auth/", "*.sql"), "Clean"
    )


async def test_the_mouse_fills_in_and_saves(team):
    async with dashboard(team, NARROW) as shown:
        await edit(shown, 7)
        await shown.click("After")
        await shown.click("✔ #3 Callback route")
        await shown.click("· #6 Test expiry")
        await shown.click("Priority")
        await shown.click("3 low")
        await shown.click("enter save")
        await shown.see("Saved #7.")
    assert (team.board.task(7).dependencies, team.board.task(7).priority) == ((4, 6), 3)


async def test_enter_keeps_what_space_has_ticked(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("A")
        await shown.burst("X", "tab", "tab", "down", "space", "down", "space", "enter", "enter")
        await shown.see("Added #8.")
    assert team.board.task(8).dependencies == (7, 6)


async def test_tab_completes_a_word_and_leaves_a_number(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("A")
        await shown.burst(*typed("See #callb"), "tab", *typed("and #7"), "tab", *"More", "enter")
        await shown.see("Added #8.")
    assert Form.of(team.board.task(8)) == Form("See #3 and #7", "More")


async def test_a_cycle_is_refused_in_place_and_nothing_typed_is_lost(team):
    async with dashboard(team, NARROW) as shown:
        await edit(shown, 4)
        await shown.burst("!", "tab", "tab", "7", "enter", "enter")
        await shown.see("would make a cycle", "Refresh flow!")
        assert team.board.task(4).subject == "Refresh flow"
        await shown.burst("7", "enter", "enter")
        await shown.see("Saved #4.")
    assert (team.board.task(4).subject, team.board.task(4).dependencies) == ("Refresh flow!", (1, 2))
    assert "human changed subject of your task" in team.list_tasks(agent="api").mail


async def test_escape_keeps_a_draft_that_can_be_dropped(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("A")
        await shown.burst(*"Half", "tab", "tab", "4", "enter", "escape")
        await shown.see("Not saved. A brings your draft back")
        await shown.press("A")
        await shown.see("Half", "#4 Refresh flow", "Your unsaved draft")
        await shown.press("ctrl+r")
        await shown.lose("Half")
        await shown.press("enter")
        await shown.see("needs a subject")
        await shown.press("escape")
        assert not shown.app.project.controller.form_drafts
    assert team.board.count() == 7


async def test_an_agents_change_to_another_field_survives(team):
    async with dashboard(team, NARROW) as shown:
        await edit(shown, 4)
        team.update_task(task_id=4, description="Theirs", areas=["api"], agent="api")
        await shown.burst("!", "enter")
        await shown.see("Saved #4.")
    task = team.board.task(4)
    assert (task.subject, task.description, task.areas) == ("Refresh flow!", "Theirs", ("api",))


@pytest.mark.parametrize(("keys", "left"), [(["ctrl+s"], "Mine"), (["ctrl+t", "enter"], "From lead")])
@pytest.mark.parametrize("is_put_away", [False, True], ids=["open", "a draft"])
async def test_a_change_to_the_same_field_is_shown_and_the_person_decides(team, keys, left, is_put_away):
    async with dashboard(team, NARROW) as shown:
        await edit(shown, 7)
        await shown.burst("!", "tab", *"Mine")
        await shown.press(*["escape"] * is_put_away)
        team.update_task(task_id=7, description="From lead", agent="lead")
        await shown.press(*["e", "enter"] * is_put_away)
        await shown.burst("enter", "enter")
        await shown.see("lead changed the description of #7", "Their description: From lead", "Mine")
        assert team.board.task(7).subject == "Drop sessions"
        await shown.press(*keys)
        await shown.see("Saved #7.")
    assert (team.board.task(7).subject, team.board.task(7).description) == ("Drop sessions!", left)


async def test_a_task_that_ends_meanwhile_is_refused_and_the_text_stays(team):
    async with dashboard(team, NARROW) as shown:
        await edit(shown, 7)
        team.update_task(task_id=7, status="cancelled", agent="lead")
        await shown.burst("!", "enter")
        await shown.see("#7 is cancelled", "Drop sessions!")


async def test_markup_stays_text_and_an_untouched_field_stays_exact(client):
    text = "[/b] [@click=app.quit]x\x1b[2J"
    client.add(f"First {text}", {"name": "Second", "description": f"{text}\r\n ", "dependencies": [1], "notes": "Mind"})
    before = Form.of(client.board.task(2))
    async with dashboard(client, NARROW) as shown:
        await edit(shown, 2)
        await shown.burst("!", "tab", "tab")
        await shown.until(lambda: shown.text.count("#1 First [/b] [@click=app.quit]x") >= 2)
        assert "\x1b" not in shown.text
        assert "Mind" in shown.text
        await shown.press("enter")
        await shown.see("Saved #2.")
    assert Form.of(client.board.task(2)) == before._replace(subject="Second!")


async def test_pasted_lines_after_the_first_are_the_description(client):
    async with dashboard(client, NARROW) as shown:
        await shown.press("A")
        shown.app.post_message(Paste("Audit\n\nAll routes\nand jobs"))
        await shown.burst("!", "enter")
        await shown.see("Added #1.")
    assert Form.of(client.board.task(1)) == Form("Audit", "All routes\nand jobs!")


async def test_a_missing_editor_is_named_and_the_text_stays(client, monkeypatch):
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.delenv("EDITOR", raising=False)
    async with dashboard(client, NARROW) as shown:
        await shown.press("A")
        await shown.burst(*"Audit", "ctrl+g")
        await shown.see("Set $EDITOR", "Audit")


async def test_a_long_list_shows_its_start_and_a_number_finds_its_own_task(client):
    plans.split(client.person, [TaskDraft(name=f"Step {number}") for number in range(1, 301)])
    async with dashboard(client, NARROW) as shown:
        await shown.press("A")
        await shown.burst("X", "tab", "tab")
        await shown.see("50 of 300", "#300 Step 300")
        await shown.burst(*"zz", "enter")
        await shown.see("nothing matches")
        await shown.burst("ctrl+u", "2", "enter", *typed("step 17"), "enter", "enter")
        await shown.see("Added #301.")
    assert client.board.task(301).dependencies == (2, 17)
