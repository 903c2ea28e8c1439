"""Keys and clicks that move around, and the selection that links the panels."""

import pytest

from flybridge_tui.dashboard.intents import INTENTS
from flybridge_tui.dashboard.keys import KEYS
from flybridge_tui.dashboard.state.view import Selection
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.projects import write

pytestmark = pytest.mark.anyio


def test_every_key_has_a_function():
    assert INTENTS.keys() == KEYS.keys()


async def test_numbers_and_tab_go_to_each_panel(team):
    async with dashboard(team) as shown:
        for key, panel in zip("54321", reversed(shown.board.panels), strict=True):
            await shown.press(key)
            assert shown.app.focused is panel
        await shown.press("tab")
        assert shown.app.focused is shown.board.agents
        await shown.press("shift+tab", "shift+tab")
        assert shown.app.focused is shown.board.diff


async def test_panels_become_tabs_when_the_terminal_shrinks_and_on_zoom(team):
    async with dashboard(team) as shown:

        def visible():
            return [panel.TITLE for panel in shown.board.panels if panel.region.area]

        await shown.pilot.resize_terminal(140, 40)
        await shown.until(lambda: len(visible()) == 5)
        await shown.pilot.resize_terminal(*NARROW)
        await shown.until(lambda: visible() == ["Tasks"])
        await shown.pilot.resize_terminal(*WIDE)
        await shown.press("5", "z")
        await shown.until(lambda: visible() == ["Diff"])
        await shown.press("escape")
        await shown.until(lambda: len(visible()) == 5)


@pytest.mark.parametrize("size", [(20, 6), (3, 2)])
async def test_a_tiny_terminal_survives_every_panel_and_dialog(team, size):
    async with dashboard(team, size) as shown:
        await shown.press(*"12345", "v", "n", "escape", "m", "escape", "e", "escape", "enter", "escape", "?", "escape")
        assert shown.app.screen is shown.board


async def test_the_cursor_moves_by_row_page_and_end(client):
    client.add(*(f"Task {number}" for number in range(1, 101)))
    async with dashboard(client, NARROW) as shown:
        page = shown.board.tasks.room
        for key, task in (
            ("j", 2),
            ("down", 3),
            ("k", 2),
            ("up", 1),
            ("pagedown", 1 + page),
            ("pageup", 1),
            ("G", 100),
        ):
            await shown.press(key)
            assert shown.board.selection.task == task
            assert f"#{task} Task {task} " in shown.text
        await shown.press("g")
        assert shown.board.selection.task == 1


async def test_a_task_shows_its_complexity_diff_owner_and_events(team):
    async with dashboard(team) as shown:
        assert shown.board.selection.task == 4  # the running one
        await shown.select(3)
        assert "#3 Low" in shown.panel("complexity")
        assert "routes.py" in shown.panel("diff")
        assert "web · worker · MCP only" in shown.panel("agents")
        await shown.press("4", "f")
        await shown.type("the sel")
        await shown.press("enter")
        await shown.see("only #3")
        assert {event.task_id for event in shown.board.picture.events} == {3}


async def test_an_agent_shows_its_task_and_its_conversation(team):
    async with dashboard(team) as shown:
        await shown.select(1)
        await shown.select_agent("api")
        assert shown.board.tasks.selection().task == 4
        assert "api → web Yes, HttpOnly." in shown.panel("agents")
        await shown.press("enter")
        await shown.see("To api", "Is the token in a cookie?", "↳ api → web")


async def test_folding_hides_what_hangs_from_a_task(team):
    async with dashboard(team) as shown:
        await shown.select(2)
        await shown.press("space")
        assert "▸ 2" in shown.panel("tasks")
        assert "Refresh flow" not in shown.panel("tasks")
        await shown.press("l")
        assert "Refresh flow" in shown.panel("tasks")
        await shown.press("h", "h")
        assert "Refresh flow" not in shown.panel("tasks")
        assert shown.board.selection.task == 1


async def test_the_diff_jumps_by_hunk_and_file_and_shows_two_sides(team):
    async with dashboard(team) as shown:
        diff = shown.board.diff
        await shown.press("J", "J")
        assert (diff.current.kind, diff.current_file.file.path) == ("hunk", "auth/tokens.py")
        second = diff.cursor
        await shown.press("K")
        assert diff.current.kind == "hunk"
        assert diff.cursor < second
        await shown.press("L")
        assert diff.current.text == "billing/plan.py"
        assert "⚠ out of scope" in shown.panel("diff")
        await shown.press("H", "z", "v")
        assert any("return token" in line and "store.replace" in line for line in shown.panel("diff").splitlines())
        await shown.press("l", "l")
        assert "return" not in shown.panel("diff")


async def test_changed_words_are_marked_and_code_is_coloured(team):
    async with dashboard(team) as shown:
        spans = [span for line in shown.board.diff.lines for span in line]
        assert "store.replace(" in "".join(text for text, role in spans if "added-word" in role)
        assert ("return", "added violet") in spans


async def test_the_mouse_selects_scrolls_and_presses(team, project):
    write(project, "auth/long.py", "x = 1\n" * 200)
    async with dashboard(team) as shown:
        await shown.pilot.click(shown.board.tasks, (10, 2))
        await shown.settle()
        assert shown.board.selection.task == 2
        y, line = next((y, line) for y, line in enumerate(shown.panel("agents").splitlines()) if "● api" in line)
        await shown.pilot.click(shown.board.agents, (line.index("api") + 1, y + 1))
        await shown.settle()
        assert shown.board.selection == Selection(4, "api", by_agent=True)
        await shown.pilot.click(shown.board.diff, (shown.board.diff.size.width, 12))
        assert shown.board.diff.top > 50
        await shown.pilot.click("#header", (152, 0))
        await shown.see("Needs you")


async def test_the_scrollbar_is_dragged_and_the_selection_stays(client):
    client.add(*(f"Task {number}" for number in range(1, 101)))
    async with dashboard(client, NARROW) as shown:
        x, y = shown.board.tasks.content_region.top_right - (1, 0)
        await shown.drag((x, y), (x - 20, y + 8))
        assert 35 < shown.board.tasks.top < 45
        await shown.drag((x, y + 9), (x, 23))
        await shown.see("#100 Task 100")
        await shown.drag((x, y + 5), (x, 0))  # taken beside the thumb
        await shown.see("#1 Task 1 ")
        assert shown.board.selection.task == 1
        await shown.click("#5 Task 5")
        assert shown.board.selection.task == 5


async def test_a_key_without_an_action_does_nothing(team):
    """Textual takes any method named `key_…` for the handler of that key."""
    async with dashboard(team) as shown:
        await shown.press("@")
        assert not [name for panel in shown.board.panels for name in dir(panel) if name.startswith("key_")]


async def test_keys_can_be_remapped_and_a_wrong_name_is_reported(team, project):
    write(project, "flybridge.toml", '[dashboard]\ntheme = "light"\n[dashboard.keys]\nmessage = "p"\nzom = "Z"\n')
    async with dashboard(team) as shown:
        await shown.see("p message")
        assert shown.app.theme == "light"
        await shown.until(lambda: any("Did you mean 'zoom'?" in warning for warning in shown.warnings))
        await shown.press("m")
        assert shown.app.screen is shown.board
        await shown.press("p")
        await shown.see("To api")
    assert team.board.agent("api").control is None


async def test_help_theme_palette_and_quit(team):
    async with dashboard(team) as shown:
        await shown.press("?")
        await shown.see("Message the selected agent")
        await shown.press("G")
        await shown.see("critical path", "milestone")
        await shown.press("escape", "t")
        assert shown.app.theme == "light"
        await shown.press(":")
        await shown.type("pause or resume every")
        await shown.see("Pause or resume every agent")
        await shown.press("enter")
        await shown.until(lambda: team.board.agent("lead").control == "paused")
        await shown.pilot.press("q")
    assert shown.app.return_code == 0
