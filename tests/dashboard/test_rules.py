"""Standing rules from the dashboard."""

import pytest

from tests.support.dashboards import NARROW, dashboard

pytestmark = pytest.mark.anyio


async def test_a_message_is_kept_as_a_rule_and_the_rule_removed(team):
    async with dashboard(team, NARROW) as shown:
        await shown.press("m")
        await shown.type("No [b]new deps")
        await shown.press("ctrl+s")
        await shown.see("Rule 1 stands")
        assert "No [b]new deps" in team.list_tasks(agent="api").mail
        assert not any("new deps" in message.text for message in team.board.conversation())

        await shown.press("m")
        await shown.type("No [b]new deps")
        await shown.press("ctrl+s")
        await shown.see("That is rule 1 already", "No [b]new deps")
        await shown.press("escape", "I")
        await shown.see("1 No [b]new deps", "not told")
        await shown.press("down", "enter", "y")
        await shown.see("Removed rule 1")
    assert team.board.rules() == []
