"""Work that no agent declared, as the real hook process brings it onto the board."""

import pytest

from flybridge import TaskManager
from flybridge.board.agents import agent_controls
from flybridge.changes.diffs import agent_diffs, task_diffs
from tests.support.projects import git, write
from tests.support.sessions import Session, refusal


def tree(client):
    tasks = client.board.tasks(observed_too=True)
    subjects = {task.id: task.subject for task in tasks}  # without pieces of work, so a turn has no parent here
    return {task.subject: (subjects.get(task.parent_task_id), task.status) for task in tasks}


def changed_by(client, name):
    return [file.path for file in agent_diffs.diff_of(client.store, client.board.agent(name)).files]


def test_a_turn_with_sub_agents_becomes_a_tree_of_tasks_each_with_its_own_diff(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="## Build the **cart**\nwith a SECRET")
    claude.call(None, "Agent")
    claude.start("id-api")
    claude.start("id-web")
    claude.write("id-api", "api.py", "api\n")
    claude.write("id-web", "web.py", "web\n")
    claude.write(None, "notes.md", "notes\n")
    claude.fire("SubagentStop", "id-api", last_assistant_message="The API is there.")
    claude.fire("Stop", last_assistant_message="Waiting for web.", background_tasks=[{"id": "id-web"}])
    assert tree(client) == {
        "Build the cart": (None, "in_progress"),
        "api": ("Build the cart", "completed"),
        "web": ("Build the cart", "in_progress"),
    }

    claude.fire("SubagentStop", "id-web", last_assistant_message="So is the page.")
    claude.fire("UserPromptSubmit", prompt="<task-notification>web</task-notification>")
    claude.fire("Stop", last_assistant_message="All done.", background_tasks=[])
    root, api, _ = client.board.tasks(observed_too=True)
    assert (root.status, root.summary, api.summary) == ("completed", "All done.", "The API is there.")
    assert [file.path for file in task_diffs.diff_of(client.store, root).files] == ["api.py", "notes.md", "web.py"]
    assert [changed_by(client, name) for name in ("build-cart", "api", "web")] == [["notes.md"], ["api.py"], ["web.py"]]
    assert not any(b"SECRET" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())


def test_a_question_and_its_answer_make_no_task(claude, client):
    for command in ("git log | head", "python -c 'print(1)'"):
        claude.fire("UserPromptSubmit", prompt="What is this?")
        claude.call(None, "Bash", command=command)
        claude.fire("Stop", last_assistant_message="A shop.")
    assert tree(client) == {}
    assert client.board.removals() == []


def test_programs_and_agents_see_what_they_saw_and_nobody_builds_on_observed_work(claude, client, project):
    claude.fire("UserPromptSubmit", prompt="Mend it")
    claude.write(None, "a.py", "a\n")
    [task] = client.board.tasks(observed_too=True)

    assert client.call("list_tasks")["tasks"] == []
    assert TaskManager(project / ".flybridge").list_all() == "No tasks."
    assert "(observed)" in client.call("list_tasks", observed=True)["tasks"][0]
    for tool in ("execute_task", "delete_task"):
        assert "only mirrors" in client.refused("CONFLICT", tool, task_id=task.id)
    assert client.call("start_task", name="Jam", goal="Make it")["task_id"] == 1


def test_a_declared_task_takes_the_place_of_the_observed_one(claude, client):
    claude.fire("UserPromptSubmit", prompt="Mend it")
    claude.call(None, "Bash", command="make")
    client.call("start_task", name="Jam", goal="Make it", agent="mend")
    claude.write(None, "jam.py", "jam\n")
    claude.fire("Stop", last_assistant_message="So far, so good.")
    assert tree(client) == {"Jam": (None, "in_progress")}


@pytest.mark.parametrize(
    ("host", "tool", "key", "text"),
    [
        ("claude", "TodoWrite", "todos", "content"),
        ("codex", "update_plan", "plan", "step"),
        ("gemini", "write_todos", "todos", "description"),
    ],
)
def test_a_hosts_list_is_mirrored_live(host, tool, key, text, client, project):
    session = Session(host, project)

    def plan(**statuses):
        session.call(None, tool, **{key: [{text: item, "status": status} for item, status in statuses.items()]})

    session.fire("BeforeAgent" if host == "gemini" else "UserPromptSubmit", prompt="Tea")
    plan(boil="in_progress", pour="pending", stir="pending")
    plan(boil="completed", pour="in_progress")
    assert tree(client) == {"Tea": (None, "in_progress"), "boil": ("Tea", "completed"), "pour": ("Tea", "in_progress")}
    session.fire("SessionEnd")
    assert tree(client) == {"Tea": (None, "cancelled"), "boil": ("Tea", "completed"), "pour": ("Tea", "cancelled")}
    assert "outcome is unknown" in client.board.tasks(observed_too=True)[0].reason


def test_agents_with_no_task_are_told_that_they_collide(claude, client, project):
    other = Session("claude", project, "session-2")
    for session, prompt in ((claude, "Jam"), (other, "Toast")):
        session.fire("UserPromptSubmit", prompt=prompt)
        session.write(None, "menu.py", f"{prompt}\n")
    other.fire("Stop", last_assistant_message="Done.")
    [collision] = client.events("files.collided")
    assert collision.data["paths"] == ["menu.py"]


def test_a_session_on_a_telling_branch_is_named_after_it(claude, client, project):
    git(project, "switch", "-c", "feature/gift-cards")
    claude.fire("SessionStart")
    claude.fire("UserPromptSubmit", prompt="Go on")
    assert [agent.name for agent in client.board.agents()] == ["gift-cards"]


def test_observing_activity_alone_keeps_no_prompt_task_or_transcript(claude, client, project):
    write(project, "flybridge.toml", 'observe = "activity"\n')
    claude.fire("UserPromptSubmit", prompt="SECRET")
    claude.write(None, "a.py", "a\n")
    claude.fire("Stop", last_assistant_message="SECRET")
    assert (tree(client), client.board.agent("claude").transcripts) == ({}, ())
    assert not any(b"SECRET" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())


@pytest.mark.parametrize(("control", "how"), [(agent_controls.stop, "stopped"), (agent_controls.pause, "paused")])
def test_work_that_the_person_cut_short_is_not_completed(claude, client, control, how):
    claude.fire("UserPromptSubmit", prompt="Rewrite it")
    claude.start("id-api")
    claude.write("id-api", "half.py", "def half(\n")
    control(client.person, "api")
    assert how in refusal(claude.before("id-api", options=("--hold", "0")))
    claude.fire("SubagentStop", "id-api", last_assistant_message="half.py is as far as I got.")
    [task] = (task for task in client.board.tasks(observed_too=True) if task.owner == "api")
    assert task.status == "cancelled"
    assert task.reason == f"api was {how} before it finished. It said: half.py is as far as I got."
    assert changed_by(client, "api") == ["half.py"]
