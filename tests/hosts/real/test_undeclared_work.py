"""The panels and every agent's page are full and true after a real host has worked without calling Flybridge."""

import asyncio

import pytest

from flybridge.model.amounts import short
from flybridge.store import error_log
from tests.hosts.real import undeclared
from tests.hosts.real.scenarios import scenario
from tests.hosts.real.undeclared import JOBS, PROMPT, ROOTS_FILE, STEPS
from tests.support.clients import Client
from tests.support.dashboards import dashboard

pytestmark = pytest.mark.real_host
ROOT = "add-gift-cards"


@scenario(
    "panels",
    undeclared.Claude,
    undeclared.ClaudeWithTodoWrite,
    undeclared.Codex,
    undeclared.Gemini,
    undeclared.OpenCode,
    undeclared.Copilot,
    set_up=False,
)
def test_all_five_panels_are_filled(program, project, scratch_home):
    steps_meanwhile = []
    with Client(project) as client:

        def note_steps():
            steps_meanwhile.extend(task.status for task in client.board.tasks(observed_too=True) if task.todo)

        model = undeclared.play(program(project, scratch_home), note_steps)
        assert steps_meanwhile == ["completed", "completed", "in_progress"]
        assert error_log.since(str(project / ".flybridge"), 0) == []
        asyncio.run(look(client, model))


async def look(client, model):
    def tokens(*roles):
        return short(sum(sum(model.total(role)) - model.total(role).cache_read for role in roles))

    async with dashboard(client) as shown:
        await shown.see("3/3 to-dos", f"{tokens('ROOT', *JOBS)} tokens", "#5001 · 4 files +16", "4 files, 16 lines")
        assert f"tokens  {tokens('ROOT', *JOBS)} +" in shown.panel("complexity")
        assert ", 1 failed" in shown.panel("complexity")
        await shown.see("+16 −0", "uncommitted")
        title, facts = filter(None, shown.panel("tasks").splitlines())
        assert (PROMPT in title, "▸ 7" in title, "uncommitted" in facts) == (True, True, True)
        await shown.select(1001)
        _, _, turn, *below = filter(None, shown.panel("tasks").splitlines())
        assert (turn.count("#1001"), len(below)) == (1, 6)
        for subject in (*STEPS, *(job for job, _, _ in JOBS.values())):
            assert any(("┄✔" in line or "┄•" in line) and subject in line for line in below)

        await shown.list_every_event()
        await shown.press("z")
        timeline = shown.panel("timeline")
        for words in (f"asked {PROMPT}", "cat failed", "unittest passed", "Gift cards are in, and the tests pass."):
            assert words in timeline
        assert (timeline.count("spawned"), timeline.count("joined"), timeline.count("is now")) == (3, 0, 0)
        await shown.press("z")

        names = {node.agent.asked: node.agent.name for node in shown.board.picture.agent_tree.nodes}
        assert names[PROMPT] == ROOT
        for role, (job, path, _) in {"ROOT": (PROMPT, ROOTS_FILE, ""), **JOBS}.items():
            await shown.select_agent(names[job])
            await shown.see(f"@{names[job]} · 1 file", f"A {path}", f"asked {job}", f"tokens  {tokens(role)} +")
            await shown.press("enter")
            await shown.see(job, f"A {path}", "Gift cards are in" if role == "ROOT" else f"{role} is done")
            assert tokens(role) in shown.text
            await shown.press("escape")
