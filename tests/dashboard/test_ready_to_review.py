"""Only what is blocked or wrong needs the person. A turn that merely ended is counted apart, and rings no bell."""

import asyncio
import json

import pytest

from tests.dashboard.test_fewer_keys import another_session
from tests.dashboard.test_host_prompts import attended, client
from tests.support.projects import write
from tests.support.servers import flybridge

__all__ = ["client"]
TESTS = {"id": "b1", "type": "shell", "status": "running", "description": "Run the suite", "command": "make check"}
SERVER = {"id": "b2", "type": "shell", "status": "running", "description": "Open the shop", "command": "npm run dev"}
TEAMMATE = {"id": "t1", "type": "teammate", "status": "running", "description": "reviewer"}


def end_turn(project, prompt, words, *jobs):
    session = another_session(project, prompt)
    session.fire("Stop", last_assistant_message=words, background_tasks=jobs)
    return session


def status(project):
    return json.loads(flybridge(project, "status", "--json").stdout)


def kinds(items):
    return [item["kind"] for item in items]


def test_every_form_of_status_counts_a_finished_turn_apart(client, project):
    end_turn(project, "Round prices", "Done. Let me know if you want more.")
    end_turn(project, "Sort shelves", "They are sorted. " * 200 + "\n\nShall I commit?")
    found = status(project)
    assert (kinds(found["needs_you"]), kinds(found["ready_to_review"])) == (["closing_question"], ["reply"])
    assert found["needs_you"][0]["text"].startswith("Shall I commit? It said: They are sorted.")
    for options in (["--short"], ["--all", "--short"], ["--all"]):
        assert "1 needs you · 1 ready to review" in flybridge(project, "status", *options).stdout
    for command in (["status"], ["status", "--all"], ["log", "--digest", "--since", "1h"]):
        before, after = flybridge(project, *command).stdout.split("Ready to review")
        assert "Shall I commit?" in before and "Shall I commit?" not in after and "Let me know" in after
    own = json.loads(flybridge(project, "agents", "round-prices", "--json").stdout)
    assert (own["needs"], kinds(own["ready_to_review"])) == ([], ["reply"])


def test_a_question_counts_where_words_are_not_kept(client, project):
    write(project, "flybridge.toml", 'observe = "activity"\n')
    end_turn(project, "Sort shelves", "Shall I commit?")
    assert [item["text"] for item in status(project)["needs_you"]] == ["It has ended its turn with a question."]


@pytest.mark.parametrize(
    ("words", "job", "phase"),
    [
        ("The suite runs.", TESTS, "background"),
        ("The suite runs. Shall I push meanwhile?", TESTS, "asking"),
        ("It is up.", SERVER, "answered"),
        ("I am waiting for it to come up.", SERVER, "background"),
        ("Done.", TEAMMATE, "answered"),
        ("Done.", TESTS | {"status": "completed"}, "answered"),
        ("Done.", "no job at all", "answered"),
    ],
)
def test_a_session_that_waits_for_its_own_job_needs_nobody(client, project, words, job, phase):
    end_turn(project, "Sort shelves", words, job)
    found = status(project)
    assert [agent["phase"] for agent in found["agents"]] == [phase]
    assert (len(found["needs_you"]), len(found["ready_to_review"])) == (phase == "asking", phase == "answered")


def test_a_job_that_never_ends_hides_no_later_turn(client, project):
    session = end_turn(project, "Sort shelves", "The suite runs.", TESTS)
    session.fire("UserPromptSubmit", prompt="Rename the jam")
    assert [agent["phase"] for agent in status(project)["agents"]] == ["working"]
    session.fire("Stop", last_assistant_message="Renamed.", background_tasks=[TESTS])
    assert kinds(status(project)["ready_to_review"]) == ["reply"]


def test_a_question_counts_while_a_sub_agent_works(client, project):
    session = another_session(project, "Sort shelves")
    session.start("id-sweeper")
    session.fire("Stop", last_assistant_message="It is sweeping. Which shelf next?")
    assert kinds(status(project)["needs_you"]) == ["closing_question"]


@pytest.mark.anyio
async def test_a_finished_turn_rings_no_bell_and_is_one_key_away(client, project, monkeypatch):
    rings = []
    monkeypatch.setattr("textual.app.App.bell", lambda app: rings.append(app))
    async with attended(client) as shown:
        await asyncio.to_thread(end_turn, project, "Round prices", "Done.")
        await shown.see("1 ready to review (n)")
        assert not rings and "1 needs you" not in shown.text
        await shown.press("n")
        await shown.see("Ready to review · 1 of 1", "round-prices finished its turn", "enter answer")
        await asyncio.to_thread(end_turn, project, "Sort shelves", "Shall I commit?")
        await shown.see("Needs you · 1 · Ready to review · 1 of 1", "1 to review", "1 needs you (n)")
        assert len(rings) == 1
        await shown.press("escape")
        await shown.see("question Shall I")
        assert shown.board.agents.count() == 2  # each has one row
