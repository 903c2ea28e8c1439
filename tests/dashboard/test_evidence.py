"""Evidence in the Complexity and Diff panels, on an agent's page and in the digest, from the real hook."""

import pytest

from tests.evidence.conftest import TEST_FILE, api, client, join
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.secrets import KEY
from tests.support.servers import flybridge

__all__ = ["api", "client", "join"]
pytestmark = pytest.mark.anyio
GUTTED = TEST_FILE.replace("assert total([]) == 0", "assert True")


def lines_of(shown, panel):
    return [" ".join(line.strip("▌▏▕┃ ").split()) for line in shown.panel(panel).splitlines() if line.strip()]


@pytest.fixture
def risky(api, project):
    """Two turns, which go back to the cart after a failed run, gut a test and add a dependency."""
    api.fails()
    api.write("cart.py", "def total(prices):\n    return sum(prices, 0)\n")
    api.write("shop/tax.py", "".join(f"rate_{number} = {number}\n" for number in range(120)))
    api.stop()
    api.prompt("yes do it")
    api.write("tests/test_cart.py", GUTTED)
    api.write("requirements.txt", "left-pad==1.0\n")
    api.write("guide.md", "A line\n" * 900)
    api.passes()
    api.stop()
    flybridge(project, "status")
    return api


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_complexity_tells_the_size_and_the_risks_of_a_piece_a_turn_and_an_agent(risky, client, size):
    async with dashboard(client, size) as shown:
        await shown.press("3")
        await shown.see("#5001 Medium", "✔ tests passed", "5 files, 1,025 lines", "1 file, 1 failed run")
        text = shown.panel("complexity")
        in_order = ["test_cart.py", "⚑ weakened test at 6", "requirements.txt", "⚑ dependency change at 1"]
        if size == NARROW:
            in_order += ["shop/tax.py", " cart.py", "↻2", "guide.md"]
        assert sorted(in_order, key=text.index) == in_order
        assert "…" not in text

        await shown.select(1001)
        await shown.press("3")
        await shown.see("#1001 Medium", "✘ tests failed", "2 files, 122 lines")
        assert "⚑" not in shown.panel("complexity")

        await shown.select_agent(risky.name)
        await shown.press("3")
        await shown.see(f"{risky.name} Medium", "✔ tests passed", "weakened test at 6", "1 file, 1 failed run")


async def test_a_flag_stands_below_its_line_in_every_diff(api, client):
    api.write("tests/test_cart.py", "import os\n" + TEST_FILE.replace("    assert total([1, 2]) == 3\n", "    pass\n"))
    api.write("settings.py", f'DEBUG = True\nKEY = "{KEY}"\nNAME = "shop"\n')
    api.stop()

    def above(note):
        lines = [line.partition("│")[2].strip() for line in lines_of(shown, "diff")]
        return lines[next(place for place, line in enumerate(lines) if line.startswith(note)) - 1]

    async with dashboard(client) as shown:
        await shown.press("5", "z")
        for keys in ((), ("v",), ("v", "B")):
            await shown.press(*keys)
            await shown.see("○ settings.py ⚑", "test_cart.py ⚑", "· ⚑ 2")
            assert "- assert total([1, 2]) == 3" in above("⚑ weakened test: removed 1 assertion")
            assert "+ KEY =" in above("⚑ secret")


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_agents_page_follows_its_evidence(risky, join, client, size):
    async with dashboard(client, size) as shown:
        await shown.select_agent(risky.name)
        await shown.press("enter")
        await shown.see("ctrl+g diff", "✔ tests passed", {WIDE: "⚑ weakened test test_cart.py:6", NARROW: "⚑ 2"}[size])
        join("db").write("schema.py", "tables = []\n")
        await shown.see("• tests stale")


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_digest_has_each_finish_with_its_evidence(api, client, project, size):
    async with dashboard(client, size) as shown:
        api.write("tests/test_cart.py", GUTTED)
        api.fails()
        api.stop()
        flybridge(project, "status")
        await shown.press("W")
        await shown.see("Finished", "tests failed · ⚑ 1")
        [row] = (line for line in shown.text.splitlines() if "tests failed · ⚑ 1" in line)
        assert "✘" in row
        await shown.press("G", "k")
        await shown.see("⚑ tests/test_cart.py:6: gutted an assertion")
