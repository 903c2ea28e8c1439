"""Started agents on a real board, with real worktrees and transcripts. The test plays the host and the supervisor."""

import json
from contextlib import ExitStack

import pytest

from flybridge.board import messages
from flybridge.board.agents import agent_controls, agent_names, registration, waits
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller, no_progress
from flybridge.board.queue import queue_items
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import ConflictError, PausedError
from flybridge.model.run import WHILE_PAUSED, Order
from flybridge.review import worktree_guards
from flybridge.runner import agent_prompts, scheduler_steps
from flybridge.runner.records import hand_in, ready_tasks, runs, stops, unasked_merge
from flybridge.runner.scheduler import Scheduler
from flybridge.sessions import host_events
from tests.support.projects import git, write
from tests.support.servers import flybridge
from tests.support.work import trust_settings

ORDER = Order(host="claude", merge_into="main")
PROMPT = {"type": "user", "message": {"role": "user", "content": "Tidy"}}


def refused(text="Permission denied"):
    result = {"type": "tool_result", "tool_use_id": "1", "is_error": True, "content": text}
    return {"type": "user", "toolDenialKind": "permission-rule", "message": {"role": "user", "content": [result]}}


def transcript(client, name, *lines):
    file = write(client.store.folder.root.parent, f"{name}.jsonl", "".join(f"{json.dumps(one)}\n" for one in lines))
    client.person.commit(lambda tx: tx.update(tx.agent(name), transcripts=(str(file),)))


def worked(client, *lines, words="Done"):
    """Start claude-1, and end a turn in which it has written a file."""
    client.add("Tidy")
    runs.begin(client.person, 1, ORDER, in_window=False)
    write(client.store.folder.checkout_of(client.board.task(1)), "1.txt", "done\n")
    transcript(client, "claude-1", PROMPT, *lines)
    runs.revise(client.person, "claude-1", prompts=1, words=words)


def doubt_at_hand_in(client):
    words = [client.board.agent("claude-1").run.words or ""]
    hand_in.hand_in(Caller(client.store, "claude-1"), client.board.task(1), words, no_progress)
    task = client.board.task(1)
    assert task.status == ("in_review" if task.outcome else "completed")
    return task.outcome.manual_review_reason if task.outcome else ""


def needs(client):
    return [need.text for need in queue_items.needs(client.board)]


def is_merged(client):
    return (client.store.folder.root / "1.txt").exists()


# Handing in


def test_a_redirect_is_no_cause_for_doubt(client):
    worked(client, refused(f"PreToolUse: {agent_controls.REDIRECTED}"))
    assert doubt_at_hand_in(client) == ""
    assert (unasked_merge.merge(client.store, 1, "main").report(), is_merged(client)) == ("Merged #1.", True)


@pytest.mark.parametrize("words", ["", None])
def test_a_turn_with_no_closing_words_goes_to_the_person(client, words):
    worked(client, words=words)
    assert doubt_at_hand_in(client) == "claude-1 ended its turn with no closing words, so it may have been cut short."
    assert needs(client) == [f"Tidy: {client.board.task(1).outcome.manual_review_reason}"]


def test_what_the_set_up_wrote_is_not_the_agents_work(client):
    worked(client)
    runs.revise(client.person, "claude-1", set_up=hand_in.digest(task_diffs.so_far(client.store, client.board.task(1))))
    assert doubt_at_hand_in(client) == "claude-1 ended with no file changed. It said: Done"


def test_a_refusal_counts_however_much_followed_it(client):
    talk = {"type": "assistant", "message": {"role": "assistant", "content": [{"type": "text", "text": "so " * 10**5}]}}
    worked(client, refused("Cannot write Flybridge/notes.txt"), *[talk] * 8)
    assert doubt_at_hand_in(client).startswith("1 call of claude-1 got a refusal in its host")


def test_a_prompt_that_got_no_answer_counts(client):
    worked(client)
    client.person.commit(lambda tx: waits.begin(tx, tx.agent("claude-1"), "permission", "Bash: touch rest"))
    assert doubt_at_hand_in(client).startswith("1 prompt of claude-1 got no answer")


def test_a_sub_agent_whose_transcript_is_unknown_is_a_cause_for_doubt(client):
    worked(client)
    root = client.board.agent("claude-1")
    registration.arrive_from_host(client.person, HostIdentity("claude", "child", root.host_id), hooks=True)
    assert "is unknown. Its host has named no transcript." in doubt_at_hand_in(client)


def test_an_agent_keeps_to_its_task_and_its_own_subtasks(client):
    worked(client)
    client.add("Other", {"name": "Part", "parent_task_id": 1})
    assert "started for task #1" in client.call("execute_task", task_id=2, agent="claude-1")["message"]
    client.execute_task(task_id=3, agent="claude-1")
    assert client.board.task(3).owner == "claude-1"


def test_a_parent_gets_an_agent_only_if_it_asks_for_more_than_its_subtasks(client):
    client.add("Heading")
    client.add({"name": "One", "parent_task_id": 1})
    client.execute_task(task_id=2)
    client.complete_task(task_id=2)
    assert Scheduler(client.person, ORDER, None, print).work(lambda: None) == ("2 of 2 tasks done.", True)
    assert client.board.task(1).summary == "Done with its subtasks."

    client.add({"name": "Whole", "description": "Then document it."})
    client.add({"name": "Two", "parent_task_id": 3})
    agent = Caller(client.store, runs.begin(client.person, 4, ORDER, in_window=False).name)
    assert "#3 Whole\nThen document it." in agent_prompts.opening(agent, client.board.task(4))
    client.complete_task(task_id=4, agent=agent.name)
    assert not ready_tasks.is_only_a_heading(client.board, client.board.task(3))


def test_an_imported_task_does_not_wait_for_the_person_and_its_prompt_has_the_plan_s_words(client, project):
    flybridge(project, "import", write(project.parent, "plan.md", "# Plan\n\nAdd no dependencies.\n\n- [ ] Tidy\n"))
    assert not scheduler_steps.needs_the_person(scheduler_steps.Candidate(client.board.task(1)), last_task_id=0)
    agent = Caller(client.store, runs.begin(client.person, 1, ORDER, in_window=False).name)
    assert "Add no dependencies." in agent_prompts.opening(agent, client.board.task(1))


def test_a_sub_agent_s_task_comes_from_the_task_of_its_started_agent(client):
    worked(client)
    client.register_agent(name="helper", agent="claude-1")
    client.add("An idea", agent="helper")
    assert [ready_tasks.origin_of(client.board, client.board.task(n)) for n in (1, 2)] == [None, client.board.task(1)]


# Merging


def test_under_observe_activity_nothing_is_merged_unseen(client, project):
    worked(client, refused())
    write(project, "flybridge.toml", 'observe = "activity"\n')
    assert 'is unknown. Transcripts are not read under observe = "activity".' in doubt_at_hand_in(client)


@pytest.mark.parametrize(
    ("lines", "status", "cause"),
    [
        ([], "partial_success", "claude-1 reports a partial success: Half"),
        ([refused()], "success", "1 call of claude-1 got a refusal in its host, so the work may lack a part."),
    ],
)
def test_what_one_run_leaves_to_the_person_the_next_leaves_too(client, lines, status, cause):
    worked(client, *lines)
    client.complete_task(task_id=1, status=status, summary="Half", agent="claude-1")
    with pytest.raises(ConflictError, match=cause):
        unasked_merge.merge(client.store, 1, "main")
    runs.end(client.person, "claude-1", "stopped")

    said = []
    outcome = Scheduler(client.person, ORDER, None, said.append).work(lambda: None)
    assert (said, outcome) == ([f"#1: Not merged. {cause}"], ("0 of 1 task done. To merge: #1.", False))


def test_a_later_run_merges_what_is_left_once_the_person_resumes(client):
    worked(client)
    doubt_at_hand_in(client)
    runs.end(client.person, "claude-1", "stopped")
    agent_controls.pause(client.person, "all")

    def resume_when_told():
        if WHILE_PAUSED in needs(client):
            assert not is_merged(client)
            agent_controls.resume(client.person, "all")

    outcome = Scheduler(client.person, ORDER, None, print).work(resume_when_told)
    assert (outcome, needs(client), client.board.all_paused()) == (("1 of 1 task done.", True), [], False)


@pytest.mark.parametrize("error", [PausedError, ConflictError])
def test_a_pause_or_a_switch_of_branch_during_a_merge_s_checks_calls_it_off(client, project, error):
    write(project, "flybridge.toml", '[checks.sound]\nrun = "true"\nrequired = true\n')
    flybridge(project, "trust", "--yes")
    worked(client)
    doubt_at_hand_in(client)

    def interfere(_):
        if error is PausedError:
            agent_controls.pause(client.person, "all")
        else:
            git(project, "switch", "-C", "experiment")

    with pytest.raises(error, match="Not merged"):
        unasked_merge.merge(client.store, 1, "main", interfere)
    assert (is_merged(client), client.board.task(1).awaits_merge) == (False, True)


# Pausing


def test_a_pause_of_all_outlasts_a_stop_and_the_resuming_of_one(client):
    client.add("Tidy")
    agent_controls.pause(client.person, "all")
    stops.stop(client.person, "all")
    agent_controls.resume(client.person, "agent")
    ready_tasks.report_pause(client.person)
    with pytest.raises(PausedError, match="until `flybridge resume all`"):
        runs.begin(client.person, 1, ORDER, in_window=False)
    assert (client.board.task(1).ready, needs(client)) == (True, [WHILE_PAUSED])

    agent_controls.resume_paused(client.person)
    assert (runs.begin(client.person, 1, ORDER, in_window=False).name, needs(client)) == ("claude-1", [])


# Names


def session_called(client, name):
    return registration.arrive_from_host(client.person, HostIdentity("claude", "session", description=name))


def rename(client, old, new):
    client.person.commit(lambda tx: agent_names.rename(tx, tx.agent(old), new, named=False))


def test_a_started_agent_takes_its_name_from_a_session_that_once_had_it(client):
    client.add("Tidy")
    session_called(client, "claude-1")
    rename(client, "claude-1", "important")
    assert client.board.agent("claude-1").name == "important"
    assert runs.begin(client.person, 1, ORDER, in_window=False).name == "claude-1"
    assert (client.board.agent("Claude-1").run.task_id, client.board.agent("important").aliases) == (1, ())


def test_an_earlier_name_that_could_mean_two_agents_is_refused(client):
    client.add("Tidy", "Other")
    session_called(client, "claude-1")
    assert runs.begin(client.person, 1, ORDER, in_window=False).name == "claude-1-2"
    assert client.board.agent("claude-1").host_id == "session"
    rename(client, "claude-1", "important")

    doubt = "Say which you mean of claude-1-2 and important"
    for action in (agent_controls.pause, agent_controls.resume, stops.stop, lambda *to: messages.send(*to, "Hello")):
        with pytest.raises(ConflictError, match=doubt):
            action(client.person, "claude-1")
    for tool, arguments in (
        ("send_message", {"to": "claude-1", "text": "Hello"}),
        ("update_task", {"task_id": 2, "owner": "claude-1"}),
        ("list_tasks", {"owner": "claude-1"}),
        ("register_agent", {"name": "claude-1"}),
        ("execute_task", {"agent": "claude-1"}),
    ):
        assert doubt in client.refused("CONFLICT", tool, **arguments)


def test_no_session_takes_the_name_of_a_started_agent_that_can_be_resumed(client):
    worked(client)
    runs.end(client.person, "claude-1", "stopped")
    session_called(client, "chat")
    assert registration.take_name(client.person, "chat", "claude-1").name == "chat"


# What the agent itself has said of its work


@pytest.mark.parametrize("then", ["its check fails", "it edits on"])
def test_a_partial_success_holds_when_the_task_is_handed_in_again(client, then):
    trust_settings(client, '[checks.t]\nrun = "git ls-files --others --error-unmatch 2.txt"\nrequired = true')
    worked(client)
    checkout, report = client.store.folder.checkout_of(client.board.task(1)), {"task_id": 1, "agent": "claude-1"}
    if then == "its check fails":
        client.refused("CHECK_FAILED", "complete_task", status="partial_success", **report)
        write(checkout, "2.txt", "")
    else:
        write(checkout, "2.txt", "")
        client.complete_task(status="partial_success", **report)
        hand_in.take_back(Caller.upkeep(client.store), client.board.task(1), "It changed.")
    doubt_at_hand_in(client)
    with pytest.raises(ConflictError, match="partial success"):
        unasked_merge.merge(client.store, 1, "main")


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_a_partial_success_holds_when_the_task_is_started_anew(client, host):
    trust_settings(client, '[checks.t]\nrun = "false"\nrequired = true')
    worked(client)
    client.refused("CHECK_FAILED", "complete_task", task_id=1, status="partial_success", agent="claude-1")
    runs.end(client.person, "claude-1", "stopped")
    assert runs.begin(client.person, 1, Order(host=host), in_window=False).run.reported_partial


@pytest.mark.parametrize(("status", "is_doubted"), [("partial_success", True), ("partial", True), ("success", False)])
def test_a_report_that_was_not_understood_counts_unless_it_claimed_success(client, status, is_doubted):
    worked(client)
    client.refused("VALIDATION_ERROR", "complete_task", task_id=1, status=status, metadata=7, agent="claude-1")
    assert ("may have given up" in doubt_at_hand_in(client)) == is_doubted


def test_a_call_from_its_shell_is_its_own(client, project, monkeypatch):
    worked(client)
    monkeypatch.setenv("FLYBRIDGE_RUN", client.board.agent("claude-1").run.token)
    flybridge(project, "call", "complete_task", '{"task_id": 1, "status": "partial_success"}')
    with pytest.raises(ConflictError, match="claude-1 reports a partial success"):
        unasked_merge.merge(client.store, 1, "main")


@pytest.mark.parametrize("has_had_its_prompt", [False, True])
def test_a_new_session_with_its_token_is_the_agent_only_at_the_hosts_start(client, has_had_its_prompt):
    worked(client)
    upkeep, token = Caller.upkeep(client.store), client.board.agent("claude-1").run.token
    host_events.note(upkeep, host_events.Sighting(HostIdentity("claude", "first"), earlier_id=token))
    if not has_had_its_prompt:
        runs.launching(upkeep, "claude-1", why="A check failed", new_session=False)
    host_events.note(upkeep, host_events.Sighting(HostIdentity("claude", "second"), earlier_id=token))
    assert client.board.agent("claude-1").host_id == ("first" if has_had_its_prompt else "second")


def test_one_that_tried_to_cancel_its_task_goes_to_review(client):
    worked(client)
    client.add({"name": "Next", "dependencies": [1]}, agent="lead")
    client.refused("FORBIDDEN", "update_task", task_id=1, status="cancelled", agent="claude-1")
    assert "may have given up" in doubt_at_hand_in(client)


def test_one_that_cancels_its_task_is_in_the_queue(client):
    worked(client)
    client.update_task(task_id=1, status="cancelled", reason="Too hard", agent="claude-1")
    assert any("claude-1 cancelled #1, for which it was started: Too hard" in text for text in needs(client))


def test_a_task_that_it_adds_from_its_shell_is_its_own(client, project, monkeypatch):
    worked(client)
    monkeypatch.setenv("FLYBRIDGE_RUN", client.board.agent("claude-1").run.token)
    flybridge(project, "add", "My own idea")
    assert scheduler_steps.needs_the_person(scheduler_steps.Candidate(client.board.task(2)), last_task_id=1)


@pytest.mark.parametrize("in_its_shell", [True, False])
def test_an_imported_plan_waits_only_if_the_agent_imported_it(client, project, monkeypatch, in_its_shell):
    worked(client)
    if in_its_shell:
        monkeypatch.setenv("FLYBRIDGE_RUN", client.board.agent("claude-1").run.token)
    write(project, "plan.md", "- [ ] An idea\n  - [ ] A part of it\n")
    flybridge(project, "import", "plan.md")
    idea, part = client.board.task(2), client.board.task(3)
    for task, parent in ((idea, None), (part, idea)):
        candidate = scheduler_steps.Candidate(task, parent=parent, origin=ready_tasks.origin_of(client.board, task))
        assert scheduler_steps.needs_the_person(candidate, last_task_id=1) == in_its_shell


def test_a_later_edit_is_taken_back_although_another_tasks_merge_is_running(client):
    worked(client)
    doubt_at_hand_in(client)
    with ExitStack() as other_merge:
        other_merge.enter_context(worktree_guards.turn(client.store))
        task = hand_in.take_back(Caller.upkeep(client.store), client.board.task(1), "It changed.", other_merge.close)
    assert task.status == "in_progress"
