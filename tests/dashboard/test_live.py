"""The screen follows the board, stays where the person left it, and survives whatever agents write."""

import json
import shutil

import pytest
import watchfiles
from rich.cells import cell_len

from tests.support.clients import Client
from tests.support.dashboards import NARROW, dashboard
from tests.support.projects import write

pytestmark = pytest.mark.anyio
NASTY = "[/ [b]list[str] \x1b[31m\x9b2J\x07 实现登录🦐"
SHOWN = "[/ [b]list[str] [31m2J 实现登录🦐"


async def test_a_board_that_appears_later_is_followed(client):
    async with dashboard(client) as shown:
        await shown.see("No tasks yet.")
        client.add("First")
        await shown.see("#1 First")


@pytest.mark.parametrize("fault", ["silent", "raising"])
async def test_the_last_state_shows_when_file_events_never_come(team, monkeypatch, fault):
    def broken(*_, **__):
        if fault == "raising":
            raise OSError("inotify watch limit reached")
        return ()

    monkeypatch.setattr(watchfiles, "watch", broken)
    async with dashboard(team) as shown:
        team.log_milestone(agent="api", task_id=4, message="one", progress=70)
        team.log_milestone(agent="api", task_id=4, message="two", progress=80)
        await shown.see("P1 80%", "80% two")


async def test_a_hand_edit_and_a_running_diff_show_without_a_key(team, project):
    async with dashboard(team) as shown:
        file = team.store.folder.task_file(7)
        file.write_text(json.dumps(json.loads(file.read_bytes()) | {"subject": "Typed by hand"}), encoding="utf-8")
        write(project, "auth/a_new_file.py", "x = 1\n")
        await shown.see("#7 Typed by hand", "a_new_file.py")


async def test_live_updates_move_neither_cursor_nor_scroll_nor_focus(client):
    client.add(*(f"Task {number}" for number in range(1, 61)))
    async with dashboard(client, NARROW) as shown:
        await shown.select(40)
        before = shown.panel("tasks").replace("▐", "").split()
        client.add(*({"name": f"Above {number}", "dependencies": [1]} for number in range(10)))
        await shown.see("0/70")
        assert shown.panel("tasks").replace("▐", "").split() == before
        assert (shown.board.selection.task, shown.app.focused) == (40, shown.board.tasks)

        await shown.list_every_event()
        await shown.press("k", "k")
        event = shown.board.timeline.event
        client.add("One more")
        await shown.see("0/71")
        assert shown.board.timeline.event == event


async def test_the_link_to_the_owner_follows_a_claim(team):
    async with dashboard(team) as shown:
        await shown.select(6)
        team.execute_task(agent="tests", task_id=6)
        await shown.see("tests · worker")


async def test_the_diff_cursor_stays_on_its_line_as_the_file_grows(team, project):
    async with dashboard(team) as shown:
        await shown.press("J", *"jjjjj")
        file = project / "auth/tokens.py"
        file.write_text("import os\n" * 3 + file.read_text(encoding="utf-8"), encoding="utf-8")
        await shown.until(lambda: shown.board.diff.current.new == 10)
        assert "store.replace" in shown.board.diff.current.text


async def test_agents_text_is_shown_as_typed_everywhere(client, project):
    client.register_agent(name="实现")
    client.start_workflow(name=NASTY)
    client.start_task(name=NASTY, goal=NASTY)
    write(project, "[b]\x1b实现.py", NASTY + "\n")
    client.log_decision(task_id=1, category="other", question=NASTY, chosen=NASTY, reasoning=NASTY)
    client.ask_human(question=NASTY, options=[NASTY])
    async with dashboard(client) as shown:
        assert all(SHOWN in shown.panel(name) for name in ("tasks", "timeline", "diff"))
        for keys in ("1", "enter", "n", "n enter", "m", "e", "w", "x", "a", "A", "J j c"):
            await shown.press(*keys.split())
            await shown.see(SHOWN)
            assert all(character.isprintable() for character in shown.text.replace("\n", ""))
            assert {cell_len(line) for line in shown.text.splitlines()} == {160}
            while shown.app.screen is not shown.board:
                await shown.press("escape")
        shown.app.project.controller.warn(NASTY)
        await shown.see(SHOWN)


async def test_a_deep_chain_and_stacked_diamonds_draw_each_task_once(client):
    for start in (0, 750):
        client.add(*({"name": f"Link {n}", "dependencies": [n] if n else []} for n in range(start, start + 750)))
    diamonds = [{"name": "Tip 0"}]
    for n in range(30):
        diamonds += [{"name": f"{side} {n}", "dependencies": [f"Tip {n}"]} for side in ("Left", "Right")]
        diamonds += [{"name": f"Tip {n + 1}", "dependencies": [f"Left {n}", f"Right {n}"]}]
    client.add(*diamonds)
    async with dashboard(client, NARROW) as shown:
        assert sorted(shown.board.picture.task_tree.ids) == list(range(1, 1592))
        await shown.press("G")
        await shown.see("Tip 30", "waits #1589 #1590")


async def test_a_huge_diff_is_scrolled_to_its_end(client, project):
    client.start_task(name="Lock", goal="")
    write(project, "package-lock.json", "".join(f'"line": {number},\n' for number in range(50_000)))
    async with dashboard(client) as shown:
        await shown.press("5", "enter", "G")
        await shown.see("50000 + ", "+50,000")


async def test_fifty_agents_are_an_outline_with_every_name_whole(client, project):
    write(project, "flybridge.toml", "[budgets]\nagents = 60\n")
    client.register_agent(name="lead")
    for number in range(49):
        client.register_agent(name=f"worker-{number}", parent=f"worker-{number % 7}" if number > 6 else "lead")
    async with dashboard(client) as shown:
        await shown.see("├─○ worker-0", "│ ├─○ worker-14", "agents 50/60")
        await shown.press("2", "G")
        await shown.see("  └─○ worker-48")


async def test_a_board_that_is_deleted_keeps_its_last_picture_and_says_so(team):
    async with dashboard(team) as shown:
        team.store.folder.path.rename(team.store.folder.root / "gone")
        shutil.rmtree(team.store.folder.root / "gone")
        await shown.see("◌ stale", "deleted", "flybridge restore", "Refresh flow")


async def test_a_board_that_was_deleted_earlier_does_not_open_as_a_calm_empty_one(project):
    with Client(project) as earlier:
        earlier.add("A")
    shutil.rmtree(project / ".flybridge")
    with Client(project) as client:
        async with dashboard(client) as shown:
            await shown.see("◌ stale", "needs unknown", "The board was deleted: `flybridge restore`")
    assert not (project / ".flybridge").exists()


async def test_no_color_leaves_every_state_its_glyph(team, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with dashboard(team) as shown:
        await shown.see("▌│ └─▶ #4", "◐ #3", "? web")
        styles = {segment.style for strip in shown.app.screen._compositor.render_strips() for segment in strip}
    colours = {colour.get_truecolor() for style in styles if style for colour in (style.color, style.bgcolor) if colour}
    assert all(red == green == blue for red, green, blue in colours)
