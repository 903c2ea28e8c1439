"""The dialogs, under the mouse and under keys that come faster than frames."""

import pytest
from textual.events import Paste

from tests.support.dashboards import NARROW, dashboard

pytestmark = pytest.mark.anyio


async def test_clicks_choose_and_confirm(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("e")
        await shown.click("Priority")
        await shown.click("4 least urgent")
        await shown.see("#4 has priority 4")
        await shown.press("s")
        await shown.click("Yes")
        await shown.see("Stopped api")
    assert team.board.task(4).priority == 4


async def test_a_double_click_does_not_choose_in_the_next_dialog(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("e")
        await shown.see("Priority")
        spot = shown.spot("Priority")
        shown.app.CLICK_CHAIN_TIME_THRESHOLD = 60  # however slow the machine is
        await shown.drag(spot, spot)
        await shown.see("least urgent")
        assert spot in shown.app.screen.menu.region
        await shown.drag(spot, spot)
        assert "least urgent" in shown.text


async def test_the_queue_is_worked_through_with_the_mouse(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("n")
        await shown.click("review  ")
        await shown.click("a approve")
        await shown.click("2 14 days")
        await shown.until(lambda: not shown.board.picture.needs)
    assert "14 days" in team.list_tasks(agent="web").mail
    assert team.board.task(3).verdicts[-1].by == "human"


async def test_a_page_scrolls_by_wheel_and_scrollbar(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("?")
        await shown.wheel("In Tasks", 2)
        await shown.lose("In Tasks")
        bar = shown.app.screen.page.vertical_scrollbar.region
        await shown.drag((bar.x, bar.y + 3), (bar.x, bar.bottom))
        await shown.see("deep chain")


async def test_a_conversation_follows_its_end_until_it_is_scrolled(team):
    for number in range(12):
        team.send_message(agent="api", to="human", text=f"Note {number}.")
    async with dashboard(team, NARROW) as shown:
        await shown.select_agent("api")
        await shown.press("enter")
        await shown.see("Note 11.")
        await shown.burst(*"hello", "enter")
        await shown.see("you → api")
        await shown.wheel("Note 11.", -4)
        await shown.lose("Note 11.")
        team.send_message(agent="api", to="human", text="One more.")
        await shown.until(lambda: shown.board.picture.conversation[-1].text == "One more.")
        await shown.click("Note 7.")
        await shown.type("still typing")
        await shown.see("still typing")
        assert "One more." not in shown.text


async def test_a_burst_goes_through_one_dialog_after_another(team):
    async with dashboard(team, NARROW) as shown:
        await shown.burst("colon", *"reprix", "backspace", "o", "enter", *"pri", "enter", "3", "down", "enter")
        await shown.see("#4 has priority 3")
        await shown.burst(*"mab", "backspace", "c", "left", "x", "enter")
        await shown.see("Sent to api")
    assert "axc" in team.list_tasks(agent="api").mail


async def test_no_burst_upsets_the_palette(team):
    async with dashboard(team, NARROW) as shown:
        await shown.burst("colon", "escape", "enter")
        await shown.see("Task #4")
        await shown.burst("escape", "ctrl+p", "enter", "enter")
        await shown.see("To api")
        await shown.burst("escape", "colon", *"zzz", "pagedown", "down", "enter", "pageup")
        await shown.click("Nothing matches.")
        await shown.burst("escape", "colon", *"choose", "enter", *"nord", "enter")
        await shown.until(lambda: shown.app.theme == "nord")


async def test_markup_and_control_characters_stay_text(client):
    text = "[@click=app.quit]x[/] [/b]\x1b[2J"
    client.register_agent(name="api")
    client.ask_human(agent="api", question=f"Q {text}", options=[f"O {text}", "no"])
    async with dashboard(client, NARROW) as shown:
        await shown.press("n")
        await shown.see("Q [@click=app.quit]x[/] [/b]", "1 O [@click=app.quit]x[/] [/b]")
        assert "\x1b" not in shown.text
        await shown.press("escape", ":")
        shown.app.post_message(Paste(text))
        await shown.see("[/b]", "Nothing matches.")
        assert "\x1b" not in shown.text
