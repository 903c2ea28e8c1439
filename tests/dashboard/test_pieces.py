"""Pieces of work in the Tasks panel, with their evidence, from the real hook and transcripts."""

import pytest

from tests.evidence.conftest import TEST_FILE, client, join
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.projects import git
from tests.support.servers import flybridge

__all__ = ["client", "join"]
pytestmark = pytest.mark.anyio


def rows(shown):
    return [" ".join(line.strip("▌▏ ").split()) for line in shown.panel("tasks").splitlines() if line.strip()]


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_only_work_with_evidence_has_a_tick(join, client, project, size):
    def work(prompt, path, text, then=lambda worker: None):
        worker = join(prompt)
        worker.write(path, text)
        then(worker)
        worker.stop()

    work("Write the guide", "guide.md", "Guide\n")
    work("Raise the tax", "tax.py", "tax = 1\n", lambda worker: worker.passes())
    work("Waive the fee", "fee.py", "fee = 0\n")
    work("Break the cart", "cart.py", "total = None\n", lambda worker: worker.fails())
    work("Gut one assertion", "tests/test_cart.py", TEST_FILE.replace("assert total([]) == 0", "pass"))
    work("Round the sum", "sums.py", "sums = 1\n", lambda worker: worker.passes())
    git(project, "add", "guide.md")
    git(project, "commit", "-m", "Guide")
    flybridge(project, "status")

    async with dashboard(client, size) as shown:
        await shown.see("tests passed", "weakened test")
        lines = rows(shown)
        assert [line[:7] for line in lines[::2]] == ["✔ #5002", "⚠ #5003", "✘ #5004", "⚠ #5005", "✔ #5006", "✔ #5001"]
        states = ["tests passed", "tests not run", "tests failed", "tests not run", "tests passed", "no test needed"]
        assert [line.partition(" +")[0] for line in lines[1::2]] == states
        assert lines[-1] == "no test needed +1 −0 1 file committed main"
        assert len({line.index("+") for line in shown.panel("tasks").splitlines() if "−" in line}) == 1
        assert ("…" in shown.panel("tasks"), shown.board.selection.task) == (False, 5006)

        await shown.select(5005)
        await shown.press("enter")
        await shown.see("No test was run.", "⚑ weakened test", "tests/test_cart.py:6")
        await shown.press("escape")

        work("Rename the sum", "sums.py", "total = 1\n", lambda worker: (worker.passes(), worker.write("x.py", "x\n")))
        await shown.see("• #5002", "⚠ #5007", "tests stale")  # by another's change, and by its own


async def test_a_piece_is_one_step_of_the_cursor_and_unfolds_to_its_turns(join, client, project):
    ann, bob = join("Round the cart totals"), join("Waive the fee")
    for path in ("one.py", "two.py"):
        ann.write(path, "text\n")
        ann.stop()
        ann.prompt("yes do it")
    bob.write("fee.py", "fee = 0\n")
    async with dashboard(client) as shown:
        await shown.see("▶ #5001 Round the cart totals ▸ 2")  # although its third turn has yet to edit
        assert "#5001" in shown.panel("agents")
        await shown.press("g")
        await shown.see("#5001 · 2 files")
        selected = []
        for key in "jjkk":
            await shown.press(key)
            selected.append(shown.board.selection.task)
        assert selected == [5002, 5002, 5001, 5001]

        await shown.press("l")
        await shown.see("#1002 Round the cart totals")
        await shown.press("j", "j")
        await shown.see("#1002 · 1 file")
        await shown.press("h", "h")
        await shown.lose("#1002 Round the cart totals +")
        await shown.see("▸ 2")
        await shown.press("U")
        await shown.see("one.py", "two.py", "y yes")
        await shown.press("y")
        await shown.see("undone")
        assert [(project / name).exists() for name in ("one.py", "two.py", "fee.py")] == [False, False, True]
        assert [line[:7] for line in rows(shown)[::2]] == ["▶ #5002", "⊘ #5001"]
