"""A small team half way through a plan, the same in every run."""

from flybridge.board import messages
from tests.sessions.transcripts.lines import Claude
from tests.support.projects import commit_all, write

START = 1_780_048_800.0  # 2026-05-29 10:00 UTC
TOKENS = '''"""Refresh tokens."""

TTL = 3600


def rotate(token: str) -> str:
    return token
''' + "".join(f"\n\ndef step_{number}():\n    return {number}\n" for number in range(4))


def set_scene(client, project, clock):
    def later(agent, tool, **arguments):
        clock.advance(seconds=25)
        return getattr(client, tool)(agent=agent, **arguments)

    write(project, "auth/tokens.py", TOKENS)
    commit_all(project)
    client.register_agent(name="lead", role="coordinator")
    client.start_workflow(name="Move sign-in to OAuth", mode="collaboration")
    client.add(
        "Choose the provider",
        {"name": "Token table", "dependencies": [1], "areas": ["db"]},
        {"name": "Callback route", "dependencies": [1], "areas": ["routes"], "verification_criteria": "Checks state."},
        {
            "name": "Refresh flow",
            "dependencies": [1, 2],
            "areas": ["auth"],
            "priority": 1,
            "description": "Rotate the refresh token on every use. " * 28,
            "verification_criteria": "A replayed token is refused.",
            "related_files": [{"path": "auth/tokens.py", "type": "TO_MODIFY"}],
        },
        {"name": "Sign-in page", "dependencies": [1], "areas": ["web"]},
        {"name": "Test expiry", "parent_task_id": "Sign-in page"},
        {"name": "Drop sessions", "dependencies": [3, 4]},
    )
    for name, parent, groups in (("api", "lead", ["backend"]), ("web", "lead", []), ("tests", "api", ["backend"])):
        later("lead", "register_agent", name=name, role="worker", parent=parent, groups=groups)
    for task_id, agent, path in ((1, "web", "docs/provider.md"), (2, "api", "db/tokens.sql"), (3, "web", "routes.py")):
        later(agent, "execute_task", task_id=task_id)
        write(project, path, "first = 1\nsecond = 2\n")
        later(agent, "complete_task", task_id=task_id, summary="Done as planned.", outcome=_outcome(task_id))
        if task_id < 3:
            later("lead", "verify_task", task_id=task_id, score=90, summary="Meets the criteria.")

    later("api", "execute_task", task_id=4)
    changed = TOKENS.replace("return token", "return store.replace(token, TTL)").replace("return 3", "return 30")
    write(project, "auth/tokens.py", changed)
    write(project, "billing/plan.py", "PRICE = 5\n")
    choice = {"question": "Which tokens?", "chosen": "rotating", "options_considered": ["rotating", "fixed"]}
    why = {"reasoning": "A stolen one dies at once.", "trade_offs": "One more write for each refresh."}
    later("api", "log_decision", task_id=4, category="architecture", **choice, **why)
    later("api", "log_issue", task_id=4, type="bug_encountered", description="Clocks drift.", resolution="Allow 5 s.")
    later("api", "log_milestone", task_id=4, message="refresh route written", progress=60)
    asked = later("web", "send_message", to="api", text="Is the token in a cookie?")["message_id"]
    later("api", "read_inbox")
    later("api", "send_message", to="web", text="Yes, HttpOnly.", reply_to=asked)
    later("web", "ask_human", question="How long should a session last?", options=["1 day", "14 days"], task_id=5)


ANSWER = """## Tokens now rotate

Every refresh **replaces** the token, as [RFC 9700](https://example.org/rfc9700) asks.

- `rotate` calls the store
- a replayed token is *refused*

```python
def rotate(token: str) -> str:
    return store.replace(token, TTL)  # one write
```

| Case | Result |
|---|---|
| fresh | a new pair |
| replayed | 401 |
"""


def give_transcript(client, project, clock):
    """`api` turns out to be a session of Claude Code."""
    transcript = Claude(project.parent / "api.jsonl", "claude-next", clock)
    facts = {"host": "claude", "host_id": "api-1", "hooks": True, "window": 200_000}
    client.person.commit(lambda tx: tx.update(tx.agent("api"), transcripts=(str(transcript.path),), **facts))
    clock.advance(seconds=5)
    transcript.prompt("Rotate the refresh token on every use.\nA replayed token must be refused.")
    transcript.say("I'll read the module first.")
    transcript.use("Read", "TTL = 3600", file_path=str(project / "auth/tokens.py"))
    transcript.use("Edit", file_path=str(project / "auth/tokens.py"))
    failure = "FAILED tests/test_tokens.py::test_replay - assert 200 == 401\n1 failed, 11 passed in 3.02s"
    tests = transcript.call("Bash", command="CI=1 python -m pytest -q")
    clock.advance(seconds=3)
    transcript.end(tests, failure, failed=True)
    clock.advance(seconds=60)
    transcript.say(ANSWER)
    message = messages.send(client.person, "api", "Is the TTL still one hour?")
    client.read_inbox(agent="api")
    transcript.hear(message)
    transcript.say("Yes, it is still one hour.")
    transcript.call("Bash", 80_000, command="python -m pytest -q")
    transcript.add(type="cost-state", totalCostUSD=0.42)
    return transcript


def _outcome(task_id):
    return {"manual_review_needed": True, "manual_review_reason": "It touches sign-in."} if task_id == 3 else {}
