"""A session's name and its turns' subjects, through the real hook."""

import json
import subprocess

import pytest

from flybridge.model.agent import Agent
from flybridge.sessions.transcripts import usage_sync
from flybridge.upkeep import recent_failures
from tests.sessions.transcripts.lines import Claude
from tests.support.clients import Client
from tests.support.servers import FLYBRIDGE
from tests.support.sessions import Session


@pytest.fixture
def board(project):
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


def turn(session, prompt, words="Done."):
    session.fire("UserPromptSubmit", prompt=prompt)
    session.fire("Stop", last_assistant_message=words)


def test_a_reply_continues_the_work_or_takes_up_the_offer(board, project):
    session = Session("claude", project)
    turn(session, "hi")
    turn(session, "<ide_opened_file>cart.py is open.</ide_opened_file>\nRound cart totals to cents")
    turn(session, "continue", "They are rounded. Want me to round the shipping fee?")
    turn(session, "yes")
    subjects = [event.summary for event in board.events("agent.prompted")]
    assert subjects == ["hi", "Round cart totals to cents", "Round cart totals to cents", "Round the shipping fee"]
    assert board.board.agent(session.id).name == "round-cart-totals"


def test_the_hosts_title_names_a_session_unless_the_person_has_renamed_it(board, project):
    session = Session("claude", project)
    written = Claude(session.files / f"{session.id}.jsonl", "some-model")
    names = []
    for line in (
        {"type": "ai-title", "aiTitle": "Repair the rounding of prices"},
        {"type": "custom-title", "customTitle": "My cart"},
        {"type": "ai-title", "aiTitle": "Something else entirely"},
    ):
        written.add(**line)
        turn(session, "Why does the invoice show 9.999?")
        agent = board.board.agent(session.id)
        names.append((agent.name, agent.title))
    assert names == [("repair-rounding-prices", "Repair the rounding of prices"), *[("my-cart", "My cart")] * 2]


def test_a_title_that_comes_in_mid_turn_renames_the_one_agent_when_its_work_is_complete(board, project):
    session = Session("claude", project)
    written = Claude(session.files / f"{session.id}.jsonl", "some-model")
    session.fire("UserPromptSubmit", prompt="Why does the invoice show 9.999?")
    session.before(None, "Write", file_path=str(project / "cart.py"), content="cents\n")
    (project / "cart.py").write_text("cents\n", encoding="utf-8")
    written.add(type="ai-title", aiTitle="Repair the rounding of prices")
    earlier = board.board.agent(session.id)
    session.fire("Stop", last_assistant_message="Done.")
    board.person.commit(lambda tx: tx.update(earlier, window=1000))  # as a process would that read it before

    [agent], [task] = board.board.agents(), board.board.tasks(observed_too=True)
    assert (agent.name, agent.window) == ("repair-rounding-prices", 1000)
    assert (task.owner, task.status) == (agent.name, "completed")


@pytest.mark.parametrize("payload", [{"session_id": None}, {"tool": {"name": "Edit"}}], ids=["no session", "no tool"])
def test_the_doctor_says_when_a_payload_has_an_unknown_form(payload, board, project):
    given = {"hook_event_name": "PreToolUse", "session_id": "one", "transcript_path": "", "cwd": str(project)} | payload
    given = {name: value for name, value in given.items() if value is not None}
    subprocess.run([f"{FLYBRIDGE}-hook", "claude"], input=json.dumps(given).encode(), check=True)
    finding = recent_failures.check_failures(board.store.folder)
    assert not finding.ok
    assert "Claude Code sent a payload in a form that Flybridge does not know" in finding.detail


@pytest.mark.parametrize("title", ["🚀", "all", "Round cart totals (Branch)"])
def test_a_title_that_gives_no_name_of_its_own_leaves_the_name(title, board, project):
    session = Session("claude", project)
    Claude(session.files / f"{session.id}.jsonl", "some-model").add(type="custom-title", customTitle=title)
    turn(session, "Export invoices as PDF")
    assert board.board.agent(session.id).name == "export-invoices-pdf"


@pytest.mark.parametrize("has_exited", [True, False])
def test_resuming_what_was_cleared_counts_no_request_twice(has_exited, board, project):
    first, second = Session("claude", project), Session("claude", project, "after-clear")
    written = {one: Claude(one.files / f"{one.id}.jsonl", "some-model") for one in (first, second)}

    def work(session, prompt):
        session.fire("UserPromptSubmit", prompt=prompt)
        written[session].say("Done.")
        session.fire("Stop", last_assistant_message="Done.")

    work(first, "Round cart totals")
    first.fire("SessionEnd", reason="clear")
    second.fire("SessionStart", source="clear")
    work(second, "Export invoices")
    if has_exited:
        second.fire("SessionEnd")
    first.fire("SessionStart", source="resume")
    work(first, "Round the shipping fee")
    usage_sync.follow_all(board.store)

    agents = board.board.every(Agent)
    assert sum(agent.effort.tokens.output for agent in agents if agent.effort) == 3 * 5
    assert len(agents) == (1 if has_exited else 2)
    assert board.board.agent(first.id).name == "round-shipping-fee"


def test_a_cleared_session_gets_a_new_name_and_continues_nothing(board, project):
    session = Session("claude", project)
    Claude(session.files / f"{session.id}.jsonl", "some-model").add(type="ai-title", aiTitle="Rounding prices")
    turn(session, "Round cart totals to cents")
    session.fire("SessionEnd", reason="clear")
    session = Session("claude", project, "after-clear")
    session.fire("SessionStart", source="clear")
    turn(session, "ok")
    turn(session, "Translate the checkout page")
    [agent] = board.board.agents()
    assert (agent.name, agent.title) == ("translate-checkout-page", "")
    assert [event.summary for event in board.events("agent.prompted")][1] == "ok"
