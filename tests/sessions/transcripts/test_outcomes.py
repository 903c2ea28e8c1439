"""What each call was about and what came of it, from lines as the real hosts write them."""

import json

import pytest

from flybridge.sessions.transcripts import agent_history

DECLINED = "The project's owner declined this through Flybridge."
QUESTIONS = [{"question": "Which jam?"}]


def claude(written, tool, arguments, output="", *, failed=False, **facts):
    block = {"type": "tool_result", "tool_use_id": written.call(tool, **arguments), "content": output}
    written.add(type="user", message={"content": [block | {"is_error": failed}]}, **facts)


def codex(written, tool, arguments, output, status=None):
    made = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments), "call_id": "c"}
    written.add(type="response_item", payload=made)
    if status:
        item = {"type": "CommandExecution", "id": "c", "command": ["bash", "-lc", arguments["cmd"]], "status": status}
        written.add(type="event_msg", payload={"type": "item_completed", "item": item})
    written.add(type="response_item", payload={"type": "function_call_output", "call_id": "c", "output": output})


def gemini(written, status, error):
    made = {"id": "c", "name": "run_shell_command", "args": {"command": "rm a"}, "status": status}
    result = [{"functionResponse": {"response": {"error": error}}}]
    written.add(id="m", type="gemini", content="", toolCalls=[made | {"result": result}])


def deeds(client, written):
    return [(deed.target, deed.outcome) for deed in agent_history.account_of(client.store, written.agent()).deeds]


@pytest.mark.parametrize(
    ("write", "given", "facts", "outcome"),
    [
        (claude, ("Bash", {"command": "rm a"}, DECLINED), {"failed": True, "toolDenialKind": "rule"}, "refused"),
        (claude, ("Bash", {"command": "rm a"}, "<tool_use_error>Bad input"), {"failed": True}, "failed"),
        (codex, ("exec_command", {"cmd": "rm a"}, "aborted by user", "declined"), {}, "refused"),
        (
            codex,
            ("exec_command", {"cmd": "rm a"}, f'exec_command failed: CreateProcess {{ message: "Rejected({DECLINED}'),
            {},
            "refused",
        ),
        (gemini, ("cancelled", "[Operation Cancelled] Reason: User denied execution."), {}, "refused"),
        (gemini, ("error", "Tool execution blocked: paused"), {}, "refused"),
        (gemini, ("error", "params must have required property"), {}, "failed"),
    ],
)
def test_a_refusal_is_no_failure(write, given, facts, outcome, join, client):
    ada = join(host=write.__name__)
    write(ada, *given, **facts)
    ada.rest()
    assert deeds(client, ada) == [("rm a", outcome)]
    assert ada.agent().effort.failures == len(client.events("agent.call_failed")) == (outcome == "failed")


def test_claudes_questions_plans_and_paths_are_spelled_out(join, client, project):
    ada = join()
    claude(ada, "AskUserQuestion", {"questions": QUESTIONS}, toolUseResult={"answers": {"Which jam?": "Plum"}})
    claude(ada, "TaskUpdate", {"taskId": "1", "status": "in_progress"})
    claude(ada, "ExitPlanMode", {"plan": "# Release\n\n1. Tag it"})
    claude(ada, "Write", {"file_path": str(project / "jam.py")})
    targets = ["Which jam? → Plum", "to-do 1 in progress", "Release", "jam.py"]
    assert deeds(client, ada) == [(target, "passed") for target in targets]


def test_codexs_questions_plans_and_spawns_have_outcomes(join, client):
    ada = join(host="codex")
    told = "Tool call blocked by PreToolUse hook: The project's owner answered through Flybridge: "
    plan = [{"step": "Boil", "status": "completed"}, {"step": "Pour", "status": "in_progress"}]
    codex(ada, "request_user_input", {"questions": QUESTIONS}, '{"answers":{"jam":{"answers":["Plum"]}}}')
    codex(ada, "request_user_input", {"questions": QUESTIONS}, told + '{"Which jam?": "Fig"}. Tool: request_user_input')
    codex(ada, "update_plan", {"plan": plan}, "Plan updated")
    codex(ada, "spawn_agent", {"message": "Stir"}, '{"agent_id":"01a2","nickname":"Kant"}')
    targets = ["Which jam? → Plum", "Which jam? → Fig", "1 of 2 done, now: Pour", "Stir"]
    assert deeds(client, ada) == [(target, "passed") for target in targets]
