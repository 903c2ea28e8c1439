"""The person's answers are decisions, and a later decision outranks an earlier one."""

from flybridge.board import messages
from flybridge.board.queue import queue_items
from flybridge.formats.importer import import_path
from tests.support.clients import Client
from tests.support.projects import git, make_repository
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import Server, flybridge
from tests.support.sessions import Session, answer_of


def decide(client, task_id, question, chosen, **more):
    given = {"category": "other", "question": question, "chosen": chosen, "reasoning": ""}
    return client.log_decision(task_id=task_id, **given, **more)["decision_id"]


def chosen(reply):
    return [decision["chosen"] for decision in reply.get("decisions", [])]


def test_an_answer_to_one_agent_is_found_by_another(client):
    client.add("Pause a job", "Write the docs", agent="lead")
    client.execute_task(task_id=1)
    client.ask_human(question="Does a paused job keep its slot?")
    messages.send(client.person, "lead", "Yes, it keeps it")

    [found] = client.query_task(query="slot", agent="mate")["results"]
    assert (found["type"], found["task_id"]) == ("decision", 1)
    [told] = client.execute_task(task_id=2, agent="mate")["decisions"]
    assert (told["id"], told["by"], told["chosen"], told["age"]) == (found["id"], "human", "Yes, it keeps it", "0 s")
    assert client.get_context(agent="mate")["decisions"][0].endswith("Yes, it keeps it (the person)")


def test_a_dismissed_question_decides_nothing(client):
    client.ask_human(question="Which?")
    queue_items.dismiss(client.person, queue_items.needs(client.board)[0])
    assert client.events("decision.logged") == []


def test_an_answer_to_a_hosts_question_is_a_decision(client, project):
    client.add("Jam")
    session = Session("claude", project)
    session.fire("SessionStart")
    with open_desk(client.store) as desk:
        asked = {"questions": [{"question": "Which jam?"}]}
        hook = session.begin("PermissionRequest", tool_name="AskUserQuestion", tool_input=asked)
        desk.answer(*held(desk), ["Damson"])
        answer_of(hook)
    assert chosen(client.execute_task()) == ["Damson"]


def test_a_summary_that_a_later_answer_overturned_comes_after_it_with_a_caution(client, clock):
    client.add("Pause", {"name": "Resume", "dependencies": ["Pause"]}, agent="lead")
    client.execute_task(task_id=1)
    old = decide(client, 1, "Missed runs?", "Catch up")
    client.complete_task(task_id=1, summary="Missed runs are caught up")
    clock.advance(minutes=5)
    client.ask_human(question="Catch up on missed runs after all?", task_id=1, supersedes=old)
    messages.send(client.person, "lead", "No, skip them")
    clock.advance(minutes=2)

    reply = client.execute_task(task_id=2, agent="mate")
    [current], [summary] = reply["decisions"], reply["dependency_summaries"]
    assert (current["chosen"], current["overturns"], current["age"]) == ("No, skip them", "Catch up", "2 min")
    assert (summary["age"], len(summary["decisions"])) == ("7 min", 1)
    assert summary["caution"].startswith(f"Decision {current['id']} is later than this summary")
    assert reply.text.index("skip them") < reply.text.index("are caught up")
    assert client.get_task_detail(task_id=1)["task"]["decisions"][0]["superseded_by"] == current["id"]
    assert "→ Catch up" not in client.plan_task(description="missed runs").text + client.get_context().text


def test_who_may_supersede_what(client, project):
    client.add("Pause", agent="lead")
    first = decide(client, 1, "Which store?", "Files")
    second = decide(client, 1, "which  store?", "SQLite")
    arguments = {"task_id": 1, "category": "other", "question": "Store?", "chosen": "Redis", "reasoning": ""}
    assert f"already, by {second}" in client.refused("CONFLICT", "log_decision", **arguments, supersedes=first)
    assert "no decision 1" in client.refused("NOT_FOUND", "log_decision", **arguments, supersedes=1)

    flybridge(project, "send", "lead", "PostgreSQL", "--supersedes", second)
    [third] = client.execute_task(task_id=1)["decisions"]
    assert "ask_human with supersedes" in client.refused(
        "FORBIDDEN", "log_decision", **arguments, supersedes=third["id"]
    )
    decide(client, 1, "Which store?", "Redis")
    assert sorted(chosen(client.execute_task(task_id=1))) == ["PostgreSQL", "Redis"]
    assert f"superseded by {third['id']})" in flybridge(project, "show", 1).stdout


def test_answering_again_supersedes_the_first_answer(client):
    client.add("Pause", agent="lead")
    question = client.ask_human(question="Which?", task_id=1)["message_id"]
    for answer in ("This", "No, that"):
        messages.send(client.person, "lead", answer, reply_to=question)
    assert chosen(client.execute_task()) == ["No, that"]


def test_a_decision_on_a_like_subject_is_told_and_another_is_not(client):
    client.add("One", "Rotate the refresh token")
    decide(client, 1, "How long does a refresh token last?", "A day")
    decide(client, 1, "Which font?", "Serif")
    assert chosen(client.execute_task(task_id=2)) == ["A day"]


def test_an_import_keeps_what_supersedes_what(client, project, tmp_path):
    client.add("One", "Two")
    decide(client, 1, "Later?", "New", supersedes=decide(client, 2, "Earlier?", "Old"))
    flybridge(project, "export", "--output", tmp_path / "board.json")
    with Client(make_repository(tmp_path / "other")) as other:
        other.add("Own")
        import_path(other.person, tmp_path / "board.json")
        assert chosen(other.execute_task(task_id=3)) == ["New"]


def test_none_reaches_an_agent_from_a_log_that_git_tracks(client, project):
    client.add("Choose a colour")
    client.execute_task(task_id=1, agent="ann")
    client.log_decision(task_id=1, category="other", question="Colour?", chosen="Mauve", reasoning="So", agent="ann")
    git(project, "add", "--force", ".flybridge/log")
    with Server(project) as server:
        replies = [
            server.execute_task(task_id=1, agent="ann"),
            server.get_context(agent="ann"),
            server.get_task_detail(task_id=1, full=True),
            server.query_task(query="colour"),
            server.list_conversation_log(),
            server.request("resources/read", {"uri": "flybridge://task/1"}),
        ]
    assert all("Choose a colour" in str(reply) and "Mauve" not in str(reply) for reply in replies)
    assert "Mauve" in flybridge(project, "show", 1).stdout
