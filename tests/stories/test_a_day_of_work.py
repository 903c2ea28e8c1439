"""Four ways in which people work, through the installed commands, with no refusal and no needless notice."""

import json
from contextlib import contextmanager

from tests.stories.cast import Agent
from tests.support.servers import Server, flybridge
from tests.support.sessions import Session
from tests.support.terminals import needs_tmux

pytestmark = needs_tmux


@contextmanager
def host(project, session_id="today"):
    session = Session("claude", project, session_id)
    with Server(project) as server:
        session.fire("SessionStart")
        session.fire("UserPromptSubmit", prompt="Get to work")
        yield Agent(session, server)
        session.fire("SessionEnd")


def test_one_person_with_one_agent(shop, screen):
    with host(shop) as claude:
        task_id = claude.call("start_task", name="Round the total", goal="To cents.")["task_id"]
        claude.edit("shop/cart.py", "def total(items):\n    return round(sum(items), 2)\n")
        screen.see("▶ #1 Round the total", "@claude", "round(sum(items), 2)")
        screen.press("m")
        screen.type("use Decimal")
        screen.see("○ queued")
        claude.read("shop/cart.py")
        screen.see("✔ delivered")
        done = claude.call("complete_task", task_id=task_id)
        claude.finish()
        screen.see("#1 Round the total", "tests ", "1/1", "nothing needs you")
    assert (done["status"], done["verification"]["warnings"]) == ("completed", [])
    assert ["use Decimal" in mail for mail in claude.heard] == [True]


def test_a_lead_with_three_sub_agents_in_one_checkout(shop, screen):
    names = ("api", "web", "docs")
    with host(shop) as lead:
        lead.call("start_workflow", name="Coupons", mode="collaboration")
        lead.call("split_tasks", tasks=[{"name": f"Coupons in {name}"} for name in names])
        team = {name: lead.spawn(name) for name in names}
        tasks = {name: agent.call("execute_task")["task_id"] for name, agent in team.items()}
        for name, agent in team.items():
            agent.edit(f"{name}/coupons.py", f"OWNER = {name!r}\n")
        screen.see("4 agents", "● api", "● web", "● docs")
        screen.press("g", "j", "m")
        screen.see("To web")
        screen.type("no pop-ups")
        screen.see("○ queued")
        for name, agent in team.items():
            agent.read("README.md")
            done = agent.call("complete_task", task_id=tasks[name], summary=f"Coupons work in {name}.")
            assert done["files_changed"] == {"added": [f"{name}/coupons.py"], "modified": [], "deleted": []}
            assert (done["status"], done["verification"]["warnings"]) == ("in_review", [])
            agent.finish()
        for task_id in tasks.values():
            lead.call("verify_task", task_id=task_id, score=90, summary="Good.")
        lead.call("complete_workflow", workflow_id=1)
        screen.see("3/3", "1 agent ", "nothing needs you")
    assert {name: len(agent.heard) for name, agent in team.items()} == {"api": 0, "web": 1, "docs": 0}
    assert "no pop-ups" in team["web"].heard[0]


def test_the_next_morning_with_a_task_half_done(shop, screen):
    with host(shop, "yesterday") as evening:
        evening.call("split_tasks", tasks=[{"name": "Urgent and new", "priority": 0}, {"name": "Add tax"}])
        evening.call("execute_task", task_id=2)
        evening.edit("shop/tax.py", "RATE = 0.2\n")
        evening.call("log_milestone", task_id=2, message="the rate is in; the cart is next", progress=50)
    screen.see("▷ #2 Add tax", "1 needs you")
    with host(shop) as morning:
        briefing = morning.call("execute_task")
        assert briefing["task_id"] == 2
        assert briefing["so_far"]["milestones"] == ["the rate is in; the cart is next"]
        assert "+RATE = 0.2" in briefing["so_far"]["diff"]
        screen.see("▶ #2 Add tax", "nothing needs you")
        morning.edit("shop/cart.py", "from shop.tax import RATE\n")
        done = morning.call("complete_task", task_id=2)
    assert done["files_changed"] == {"added": ["shop/tax.py"], "modified": ["shop/cart.py"], "deleted": []}
    assert morning.heard == []


def test_an_agent_that_only_reads_and_reports(shop, screen):
    with host(shop) as lead:
        scout = lead.spawn("scout")
        task_id = scout.call("start_task", name="Find the rounding bug", goal="Report only.")["task_id"]
        scout.read("shop/cart.py")
        lead.edit("README.md", "# Shop, edited meanwhile\n")
        screen.see("● scout", "Read")
        done = scout.call("complete_task", task_id=task_id, summary="total() adds floats.")
        scout.finish()
        screen.see("1/1", "#1 Find")
        screen.press("G")  # the lead's live work is above it
        screen.see("total() adds floats.", "It changed no files.", "nothing needs you")
    assert (done["status"], done["verification"]["warnings"]) == ("completed", [])
    assert done["files_changed"] == {"added": [], "modified": [], "deleted": []}
    assert json.loads(flybridge(shop, "status", "--json").stdout)["needs_you"] == []
