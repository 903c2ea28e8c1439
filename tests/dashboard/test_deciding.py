"""What needs the person, verdicts, and changes to the plan."""

import json

import pytest

from flybridge.review import settings_trust
from tests.support.clients import Client
from tests.support.dashboards import dashboard
from tests.support.projects import commit_all, write
from tests.support.work import finish, start, trust_settings, worktree_of

pytestmark = pytest.mark.anyio


async def choose(shown, words):
    await shown.type(words)
    await shown.press("enter")


async def test_one_key_reaches_the_one_agent_of_ten_that_asks(client):
    for number in range(10):
        client.list_tasks(agent=f"agent-{number}")
        client.register_agent(name=f"agent-{number}")
    async with dashboard(client) as shown:
        bells = []
        shown.app.bell = lambda: bells.append(1)
        client.ask_human(agent="agent-7", question="Which port?")
        await shown.see("1 needs you (n)", "? agent-7")
        assert bells == [1]
        await shown.press("n", "enter")
        await shown.see("Answer agent-7")
        await choose(shown, "8080")
        await shown.see("queue empty, prompts unknown")
    assert "8080" in client.list_tasks(agent="agent-7").mail


async def test_the_bell_is_a_setting(team, project):
    write(project, "flybridge.toml", "[dashboard]\nbell = false\n")
    async with dashboard(team) as shown:
        bells = []
        shown.app.bell = lambda: bells.append(1)
        team.ask_human(agent="api", question="Which port?")
        await shown.see("3 need you")
        assert not bells


async def test_the_queue_is_answered_and_approved_on_the_spot(team):
    async with dashboard(team) as shown:
        await shown.press("n", "2")
        await shown.see("a approve", "It touches sign-in.", "routes.py")
        await shown.press("a")
        await shown.see("queue empty, prompts unknown")
    assert "14 days" in team.list_tasks(agent="web").mail
    assert team.board.task(3).verdicts[-1].by == "human"


async def test_looking_at_a_review_finds_its_diff_behind_a_filter(team):
    async with dashboard(team) as shown:
        await shown.press("/")
        await choose(shown, "sessions")
        await shown.press("n", "n")
        await shown.until(lambda: shown.board.selection.task == 3)
        await shown.press("enter")
        await shown.until(lambda: shown.app.focused is shown.board.diff)
        assert "routes.py" in shown.panel("diff")


async def test_a_budget_is_raised_from_the_queue(client, project):
    write(project, "flybridge.toml", "# ours\n[budgets]\ndepth = 0\n")
    client.register_agent(name="lead")
    client.refused("BUDGET_EXCEEDED", "register_agent", name="api", parent="lead")
    async with dashboard(client) as shown:
        await shown.press("n", "a")
        await shown.see("Allow 1")
        await shown.press("enter")
        await shown.see("queue empty, prompts unknown")
    assert (project / "flybridge.toml").read_text(encoding="utf-8") == "# ours\n[budgets]\ndepth = 1\n"
    client.register_agent(name="api", parent="lead")


async def test_looser_settings_are_shown_in_the_queue_and_confirmed_with_one_key(client, project):
    write(project, "flybridge.toml", 'review = "human"\n')
    client.add("Jam")
    write(project, "flybridge.toml", "")
    async with dashboard(client) as shown:
        await shown.see("1 needs you")
        await shown.press("n")
        await shown.see("held edit", 'review goes from "human" to "auto"', "a confirm")
        assert client.store.settings().review == "human"
        await shown.press("a")
        await shown.until(lambda: not shown.board.picture.needs)
    assert client.store.settings().review == "auto"


async def test_failed_checks_stale_agents_and_damaged_files_are_in_the_queue(client, project, clock):
    write(project, "flybridge.toml", '[checks.tests]\nrun = "echo 2 failed; exit 1"\nrequired = true\n')
    settings_trust.trust(client.store, settings_trust.proposal(client.store))
    client.start_task(name="Checked", goal="")
    client.refused("CHECK_FAILED", "complete_task", task_id=1)
    with Client(project, clock=clock) as dying:
        dying.start_task(name="Abandoned", goal="", agent="old")
    async with dashboard(client) as shown:
        write(client.store.folder.path, "task_1.json", "{")
        await shown.see("3 need you")
        await shown.press("n")
        await shown.see("failed check", "stale agent", "damaged file")
        for _ in range(3):
            count, need = len(shown.board.picture.needs), shown.app.screen.need
            if need.kind == "check":
                await shown.see("2 failed")
            await shown.press("a" if need.kind == "stale" else "d")
            await shown.until(lambda count=count: len(shown.board.picture.needs) < count)
            await shown.see("Needs you" if count > 1 else "queue empty, prompts unknown")
    assert client.board.task(2).status == "pending"


async def test_reject_sends_the_findings_to_the_owner(team):
    async with dashboard(team) as shown:
        await shown.select(3)
        await shown.press("x")
        await choose(shown, "check state")
        await shown.see("Sent #3 back")
    assert "check state" in team.list_tasks(agent="web").mail


async def test_approving_warns_of_files_that_changed_since(team, project):
    write(project, "routes.py", "changed\n")
    async with dashboard(team) as shown:
        await shown.select(3)
        await shown.press("a")
        await shown.see("Changed since its patch was saved: routes.py")
        assert team.board.task(3).status == "in_review"
        await shown.press("enter")
        await shown.see("Approved #3")
        await shown.press("a")
        await shown.until(lambda: any("#3 is completed" in warning for warning in shown.warnings))


@pytest.mark.parametrize(("key", "status", "merged"), [("a", "completed", True), ("x", "failed", False)])
async def test_a_worktree_is_merged_or_discarded(client, project, key, status, merged):
    worktree = client.start_task(name="Apart", goal="", isolate=True)["worktree"]
    write(project / worktree, "apart.py", "x = 1\n")
    client.complete_task(task_id=1)
    async with dashboard(client) as shown:
        await shown.see("to merge")
        await shown.press(key)
        await shown.see("y yes")
        await shown.press("y")
        await shown.see("queue empty, prompts unknown")
    assert (client.board.task(1).status, (project / "apart.py").exists()) == (status, merged)


async def test_a_merge_shows_its_checks_and_says_why_it_sent_the_task_back(client, project, tmp_path):
    gate = f"test ! -e main.py || {{ until test -e {tmp_path}/go; do sleep 0.05; done; exit 1; }}"
    trust_settings(client, f'[checks.tests]\nrun = "{gate}"\nrequired = true\ntimeout_seconds = 60')
    write(worktree_of(client, start(client, isolate=True)), "apart.py", "x = 1\n")
    finish(client, 1)
    write(project, "main.py", "y = 1\n")
    commit_all(project)
    async with dashboard(client) as shown:
        await shown.press("a")
        await shown.see("y yes")
        await shown.press("y")
        await shown.see("Merging #1, check tests")
        write(tmp_path, "go", "")
        await shown.until(lambda: any("It went back to ann" in warning for warning in shown.warnings))
    assert not (project / "apart.py").exists()


@pytest.mark.parametrize("text", ["", "add a test"])
async def test_a_completed_task_is_reopened(client, project, text):
    start(client)
    write(project, "a.py", "x = 1\n")
    finish(client, 1)
    async with dashboard(client) as shown:
        await shown.press("O")
        await shown.see("Reopen #1")
        await choose(shown, text)
        await shown.see("Reopened #1 for ann.")
        await shown.press("O")
        await shown.until(lambda: any("Only completed or submitted" in warning for warning in shown.warnings))
    assert f"reopened your task.{f' Findings: {text}' if text else ''}" in client.list_tasks(agent="ann").mail


async def test_the_person_adds_a_task_to_the_workflow(team):
    async with dashboard(team) as shown:
        await shown.press("A")
        await shown.type("Audit")
        await shown.press("ctrl+j")
        await choose(shown, "All routes")
        await shown.see("#8 Audit")
    task = team.board.task(8)
    assert (task.description, task.workflow_id, task.created_by) == ("All routes", 1, "human")


async def test_each_edit_is_logged_and_the_owner_is_told(team):
    async def edit(*answers, done):
        await shown.press("e")
        for answer in answers:
            await choose(shown, answer)
        await shown.see(f"#4 {done}")

    async with dashboard(team) as shown:
        await edit("prio", "0", done="has priority 0")
        assert "priority to 0" in team.list_tasks(agent="api").mail
        await edit("assign", "tests", done="is assigned to tests")
        assert "gave your task to tests" in team.list_tasks(agent="api").mail
        await edit("hold", "legal", done="is held")
        assert "held your task: legal" in team.list_tasks(agent="tests").mail
        await edit("release", done="is pending")
        await edit("cancel", done="is cancelled")
        await edit("restore", done="is pending")
    logged = [event.type.removeprefix("task.") for event in team.board.history.events(actor="human", task_id=4)]
    assert [type for type in logged if "." not in type] == [
        *("updated", "assigned", "held", "released", "cancelled", "reopened")
    ]


async def test_a_deleted_task_is_restored(team):
    team.delete_task(task_id=7)
    async with dashboard(team) as shown:
        await shown.press("u")
        await shown.see("deleted #7")
        await shown.press("enter")
        await shown.see("Restored #7", "waits #3 #4")


async def test_an_empty_board_offers_the_task_files_that_it_finds(client, project):
    tasks = [{"id": 1, "title": "From Task Master", "status": "pending", "dependencies": []}]
    write(project, ".taskmaster/tasks/tasks.json", json.dumps({"master": {"tasks": tasks}}))
    async with dashboard(client) as shown:
        await shown.see("flybridge init", "imports .taskmaster")
        assert not client.store.folder.exists()
        await shown.press("i")
        await shown.see("Type to narrow")
        await shown.press("enter")
        await shown.see("#1 From Task Master")


@pytest.mark.parametrize("keys", ["2 m", "2 * m"], ids=["to one", "to the marked"])
async def test_a_message_answers_no_question_that_came_while_it_was_written(client, keys):
    client.register_agent(name="api")
    async with dashboard(client) as shown:
        await shown.press(*keys.split())
        await shown.type("Go ahead")
        client.ask_human(agent="api", question="Drop the table?")
        await shown.until(lambda: shown.board.picture.needs)
        await shown.press("enter")
        await shown.see("Sent to")
        assert [need.text for need in shown.board.picture.needs] == ["Drop the table?"]
    assert [mail.kind for mail in client.board.inbox("api")] == ["message"]


async def test_the_persons_own_keys_win_in_the_queue(client, project):
    write(project, "flybridge.toml", '[dashboard.keys]\nnext_need = "d"\n')
    for name in ("api", "web"):
        client.ask_human(agent=name, question=f"Is {name} next?")
    async with dashboard(client) as shown:
        await shown.press("d", "d")
        await shown.see("2 of 2", "click: dismiss")
