"""Flags and their alerts, and the stop at a secret, through real hooks and commands."""

import pytest

from flybridge.board.queue import queue_items
from flybridge.changes.added_secrets import SecretError
from flybridge.changes.commit import commit_plan
from flybridge.evidence import alarms
from flybridge.review.merge import merges
from flybridge.runner.records import unasked_merge
from tests.evidence.conftest import TEST_FILE, flybridge
from tests.support.projects import commit_all, git, write
from tests.support.secrets import KEY, LONG_KEY, places_with
from tests.support.work import finish, start, worktree_of


def queued(client):
    flybridge(client.store.folder.root, "status")
    return [need for need in queue_items.needs(client.board) if need.kind in alarms.KINDS]


def places(evidence):
    return [(flag["kind"], flag["file"], flag["line"]) for flag in evidence["flags"]]


def test_marks_stand_at_their_lines_and_enter_no_queue(api, client):
    api.write("tests/test_cart.py", TEST_FILE.replace("total([]) == 0", "True"))
    api.write(".github/workflows/ci.yml", "on: push\n")
    api.write("requirements.txt", "# ours\nhttpx>=0.28\n")
    api.stop()
    assert places(api.evidence()) == [
        ("test_weakened", "tests/test_cart.py", 6),
        ("ci_changed", ".github/workflows/ci.yml", 1),
        ("dependency", "requirements.txt", 2),
    ]
    assert queued(client) == []
    api.prompt("Put the assertion back")
    api.write("tests/test_cart.py", TEST_FILE)
    api.stop()
    assert [kind for kind, *_ in places(api.evidence())] == ["ci_changed", "dependency"]


def test_a_key_in_an_ignored_file_is_queued_once_until_it_is_gone(api, client, project):
    write(project, ".env.local", f"MINE={LONG_KEY}\n")
    api.write(".env.local", f"MINE={LONG_KEY}\nPORT=3000\n")
    assert queued(client) == []
    api.write(".env.local", f"MINE={LONG_KEY}\nPORT=3000\nSTRIPE={KEY}\n")
    [need] = queued(client)
    api.stop()
    assert places(api.evidence()) == [("secret", ".env.local", 3)]
    assert queued(client) == [need]
    assert places_with(KEY, project / ".flybridge") == []
    write(project, ".env.local", f"MINE={LONG_KEY}\n")
    assert (queued(client), places(api.evidence())) == ([], [])


def test_a_dismissed_alert_does_not_come_back(api, client):
    api.write("pay.py", f'KEY = "{KEY}"\n')
    queue_items.dismiss(client.person, queued(client)[0])
    api.write("pay.py", f'import os\nKEY = "{KEY}"\n')
    api.stop()
    assert (queued(client), places(api.evidence())) == ([], [("secret", "pay.py", 2)])


def test_a_secret_leaves_the_queue_with_its_line_and_its_return_is_news(api, client, project):
    api.write("pay.py", f'KEY = "{KEY}"\n')
    api.stop()
    assert len(queued(client)) == 1
    write(project, "pay.py", "KEY = None\n")
    assert queued(client) == []
    api.prompt("Mend the payments")
    api.write("pay.py", f'KEY = "{KEY}"\n')
    assert len(queued(client)) == 1


def test_a_secret_stays_queued_when_the_saved_patch_is_lost(client, project):
    task = start(client)
    write(project, "pay.py", f'KEY = "{KEY}"\n')
    finish(client, task)
    [need] = queued(client)
    client.store.folder.patch_file(task).unlink()
    write(project, "pay.py", f'KEY = "{KEY}"\nRATE = 2\n')
    assert queued(client) == [need]
    write(project, "pay.py", "KEY = None\n")
    assert queued(client) == []


def test_a_false_claim_is_queued_until_the_tests_pass(api, client):
    api.fails()
    api.stop("The total is mended. All tests pass.")
    [need] = queued(client)
    assert need.text == f'#{api.piece}: {api.name} said "All tests pass.", but `pytest` had failed.'
    api.prompt("They do not")
    api.passes()
    api.stop()
    assert queued(client) == []


def test_a_commit_past_the_hooks_is_queued(api, client, project):
    api.run("git commit -am 'Drop --no-verify'", failed=True)
    api.stop()
    assert queued(client) == []
    api.prompt("Commit it")
    api.run("git commit -n -am Sum", does=lambda: commit_all(project))
    api.stop()
    assert [need.kind for need in queued(client)] == ["hook_bypassed"]


def test_a_task_can_be_forgotten_with_its_flags(api, client, project):
    api.write("tests/test_cart.py", TEST_FILE.replace("total([]) == 0", "True  # peculiar remark"))
    api.stop()
    assert "peculiar remark" in api.evidence()["flags"][0]["text"]
    flybridge(project, "forget", str(api.piece), "--yes")
    assert "peculiar" not in str(api.evidence()) + client.board.task(api.piece).model_dump_json()


def test_a_commit_stops_at_a_secret_until_the_person_allows_it(api, client, project):
    api.write("pay.py", f'KEY = "{KEY}"\n')
    api.stop()
    head = git(project, "rev-parse", "HEAD")
    with pytest.raises(SecretError, match=r"pay\.py:1 .*--allow-secrets") as refusal:
        commit_plan.commit(client.person, client.board.task(api.piece), "Pay")
    assert KEY not in str(refusal.value)
    assert (git(project, "rev-parse", "HEAD"), git(project, "diff", "--cached")) == (head, "")
    flybridge(project, "commit", str(api.piece), "-m", "Pay", "--allow-secrets")
    api.prompt("Add to it")
    api.write("pay.py", f'KEY = "{KEY}"\nRATE = 2\n')
    api.stop()
    assert "Committed" in flybridge(project, "commit", str(api.piece), "-m", "Rate")


@pytest.mark.parametrize("only_in_history", [False, True])
def test_a_merge_stops_at_a_secret_until_the_person_allows_it(client, project, only_in_history):
    task = start(client, isolate=True)
    worktree = worktree_of(client, task)
    write(worktree, "pay.py", f'KEY = "{KEY}"\n')
    if only_in_history:
        commit_all(worktree)
        write(worktree, "pay.py", "KEY = None\n")
    finish(client, task, reviewer="human")
    flybridge(project, "approve", str(task))
    with pytest.raises(SecretError, match=r"pay\.py:1"):
        merges.merge(client.person, task)
    with pytest.raises(SecretError):
        unasked_merge.merge(client.store, task, git(project, "branch", "--show-current").strip())
    assert client.board.task(task).awaits_merge
    assert "Merged" in flybridge(project, "merge", str(task), "--allow-secrets")


@pytest.mark.parametrize("weakened", ["    assert True\n", "    assert clamp(9) is not None\n"])
def test_a_test_that_one_turn_writes_and_the_next_weakens_is_flagged_until_it_is_restored(api, weakened):
    start, exact = "def test_clamp():\n", "    assert clamp(9) == 5\n"
    for body, lines in ((exact, []), (weakened, [2]), (exact, [])):
        api.write("tests/test_clamp.py", start + body)
        api.stop()
        assert [flag["line"] for flag in api.evidence()["flags"] if flag["kind"] == "test_weakened"] == lines
        api.prompt("go on")


def test_a_new_test_that_compares_with_one_asserts_something(api):
    api.write("tests/test_one.py", "def test_one(self):\n    self.assertEqual(1, count())\n")
    api.stop()
    assert api.evidence()["flags"] == []
