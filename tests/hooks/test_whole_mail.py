"""Mail counts as delivered only when a host gets it whole, and its receipt says how. Through the real hook process."""

import json

from flybridge.board import messages, own_messages
from tests.support.projects import write
from tests.support.sessions import HOOK, Session, context


def receipt(client, message):
    [only] = client.board.message(message.id).receipts.values()
    return only


def reserved(claude, client, text, seconds=30):
    claude.fire("SessionStart")
    message = messages.send(client.person, "claude", text)
    return own_messages.reserve(client.person, message.id, seconds)


def test_a_reserved_message_is_delivered_by_the_prompt_with_its_text_and_by_no_hook(claude, client):
    message = reserved(claude, client, "/tmp is full. Ask @ann")
    assert claude.fire("UserPromptSubmit", prompt="/tmp is full") == claude.after() == {}
    assert claude.fire("Stop", last_assistant_message="Done") == {}
    assert receipt(client, message).state == "queued"

    assert claude.fire("UserPromptSubmit", prompt="\\/tmp is full. Ask \\@ann") == {}
    assert (receipt(client, message).state, receipt(client, message).channel) == ("delivered", "prompt")


def test_hooks_take_over_from_a_sender_that_has_died(claude, client):
    reserved(claude, client, "PLUM_JAM", seconds=-1)
    assert "PLUM_JAM" in context(claude.fire("UserPromptSubmit", prompt="go on"))


def test_a_message_that_the_host_would_cut_comes_in_parts_and_is_delivered_with_the_last(claude, client):
    claude.before()
    text = 'a"\n' * 2_600 + "END"  # which quoting makes longer than the host's limit
    message = messages.send(client.person, "claude", text)

    first = context(claude.after())
    assert receipt(client, message).state == "queued"
    second = context(claude.after())
    assert receipt(client, message).state == "delivered"
    assert max(len(first), len(second)) < 10_000
    start, rest = (json.loads(part.splitlines()[0].partition("): ")[2]) for part in (first, second))
    assert start.rpartition(" […")[0] + rest.partition("…continued] ")[2] == text


def test_gemini_gets_angle_brackets_in_place_of_a_call_and_other_mail_after_one(client, project):
    gemini = Session("gemini", project)
    gemini.fire("SessionStart")
    message = messages.send(client.person, "gemini", "return List<T>")
    assert gemini.fire("AfterTool", tool_name="glob", tool_input={}) == {}
    assert "return List<T>" in gemini.before(tool="glob")["reason"]
    assert receipt(client, message).state == "delivered"

    messages.send(client.person, "gemini", "plain")
    assert gemini.before(tool="glob") == {}
    assert "plain" in context(gemini.fire("AfterTool", tool_name="glob", tool_input={}))


def test_a_turn_is_not_held_more_often_than_its_host_allows(claude, client):
    claude.before()
    answers = []
    for number in range(9):
        message = messages.send(client.person, "claude", "wait")
        answers.append(bool(claude.fire("Stop", stop_hook_active=number > 0)))
    assert answers == [True] * 8 + [False]
    assert receipt(client, message).state == "queued"
    assert receipt(client, client.board.message(1)).at_turn_end


def test_a_hook_that_both_settings_list_counts_each_event_once(client, project, scratch_home):
    for folder in (project, scratch_home):
        write(folder, ".codex/hooks.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [{"command": HOOK}]}]}}))
    codex = Session("codex", project)
    assert [bool(codex.fire("SessionStart")) for _ in range(4)] == [True, False, True, False]


def test_codex_is_told_to_fetch_mail_that_it_would_alter_at_a_turns_end_but_not_for_ever(client, project):
    codex = Session("codex", project)
    codex.before()
    message = messages.send(client.person, "codex", "return List<T>")
    answers = [codex.fire("Stop", stop_hook_active=number > 0) for number in range(4)]
    assert ["read_inbox" in answer.get("reason", "") for answer in answers] == [True, True, True, False]
    assert receipt(client, message).state == "queued"
    assert "return List<T>" in context(codex.before())


def test_a_teammates_mail_is_not_put_into_a_later_start_whose_context_the_host_drops(claude, client):
    write(claude.files, "session-1/subagents/agent-a1.meta.json", json.dumps({"name": "alice", "teamName": "team"}))
    claude.fire("SubagentStart", "a1")
    claude.fire("SubagentStop", "a1", last_assistant_message="Which port?")
    assert client.board.agent("alice").phase == "idle"
    messages.send(client.person, "alice", "PLUM_JAM")
    assert claude.fire("SubagentStart", "a1") == {}
    assert "PLUM_JAM" in context(claude.after("a1"))


def test_a_message_that_is_sent_again_as_a_prompt_does_not_also_come_by_hook(claude, client):
    first = reserved(claude, client, "Yes", seconds=-1)
    second = own_messages.reserve(client.person, messages.send(client.person, "claude", "Yes").id, 30)
    assert claude.fire("UserPromptSubmit", prompt="Yes") == {}
    assert [receipt(client, message).channel for message in (first, second)] == ["prompt", "prompt"]


def test_mail_that_gemini_passes_on_as_a_prompt_is_no_subject(client, project):
    gemini = Session("gemini", project)
    gemini.fire("BeforeAgent", prompt="Round cart totals")
    messages.send(client.person, gemini.id, "wait")
    gemini.fire("BeforeAgent", prompt=gemini.fire("AfterAgent", prompt_response="Done")["reason"])
    assert client.board.agent(gemini.id).asked == "Round cart totals"
