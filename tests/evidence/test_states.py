"""The state of a work's tests, from real hooks, transcripts and git, as the commands show it."""

import json
import sys

from flybridge.evidence import refresh
from tests.evidence.conftest import flybridge
from tests.support.projects import commit_all, git, write
from tests.support.work import finish, start, trust_settings, worktree_of


def test_a_piece_follows_its_runs_and_its_own_changes_over_turns(api, client):
    assert api.tests()["state"] == "none"
    api.fails()
    assert "tests failed" in flybridge(api.project, "status")
    api.passes("pytest -k empty")
    assert api.tests()["state"] == "failed"
    api.stop("I could not get the test to pass.")
    api.prompt("Try again")
    api.passes()
    api.stop()
    assert api.tests()["state"] == "passed"
    api.prompt("Add tax")
    api.write("tax.py", "RATE = 2\n")
    tests = api.tests()
    assert (tests["state"], tests["files"], tests["own_change"]) == ("stale", ["tax.py"], True)
    api.passes("pytest -k tax")
    api.stop()
    assert "only some tests passed" in flybridge(api.project, "status")
    assert client.board.alerts() == []


def test_anothers_change_makes_a_pass_stale_and_its_own_run_renews_it(api, join, client):
    api.passes()
    api.stop()
    db = join("db")
    db.write("README.md", "Docs\n")
    assert (api.tests()["state"], db.tests()["needed"]) == ("passed", False)
    db.write("schema.py", "A = 1\n")
    db.write("tables.py", "B = 1\n")
    sentence = f"{api.name}'s tests passed, and then {db.name} changed 2 files: schema.py and tables.py (pytest)."
    for command in (["status"], ["show", str(api.piece)], ["agents", api.name]):
        assert sentence in flybridge(api.project, *command)
    assert "tests stale" in flybridge(api.project, "log", "--digest", "--since", "1h")
    assert not client.board.task(api.piece).evidence.tests.own_change
    db.fails()
    assert api.tests()["state"] == "stale"
    db.passes()
    assert api.tests()["state"] == "passed"


def test_the_persons_edit_counts_from_when_it_was_saved_and_until_it_is_taken_back(api, project):
    write(project, "mine.py", "A = 1\n")
    api.run("python gen.py && pytest", "2 passed in 0.10s", does=lambda: write(project, "made.py", "B = 1\n"))
    api.stop()
    assert api.tests()["state"] == "passed"
    write(project, "mine.py", "A = 2\n")
    assert api.tests()["changed_by"] == ["you"]
    write(project, "mine.py", "A = 1\n")
    assert api.tests()["state"] == "passed"


def test_a_commit_freezes_the_state_although_nobody_looked_in_between(api, join):
    api.passes()
    api.stop()
    flybridge(api.project, "commit", str(api.piece), "-m", "Sum")
    join("db").write("schema.py", "A = 1\n")
    assert (api.tests()["state"], bool(api.tests()["frozen_at"])) == ("passed", True)
    assert json.loads(flybridge(api.project, "agents", api.name, "--json"))["evidence"]["tests"]["state"] == "passed"


def test_a_commit_with_git_freezes_it_too(api, join):
    api.passes()
    api.stop()
    commit_all(api.project)
    join("db").write("schema.py", "A = 1\n")
    assert (api.tests()["state"], bool(api.tests()["frozen_at"])) == ("passed", True)


def test_a_declared_task_has_its_subtasks_runs_and_is_frozen_by_git(join, client, project):
    api = join("api")
    [parent] = client.add("Cart")
    task = start(client, api.name, parent_task_id=parent)
    api.write("cart.py", "A = 1\n")
    api.passes()
    finish(client, task)
    assert (api.tests(task)["state"], api.tests(parent)["state"]) == ("passed", "passed")
    assert "Latest declared work" in flybridge(project, "status")
    git(project, "commit", "-qam", "Cart")
    write(project, "cart.py", "A = 2\n")
    assert api.tests(task)["state"] == "passed"


def test_an_agents_evidence_covers_its_sub_agents(api):
    api.passes()
    api.session.start("id-helper")
    api.session.write("id-helper", "tests/test_cart.py", "def test_total():\n    assert total([1, 2]) == 3\n")
    evidence = json.loads(flybridge(api.project, "agents", api.name, "--json"))["evidence"]
    assert (evidence["tests"]["state"], evidence["tests"]["own_change"]) == ("stale", True)
    assert [flag["text"] for flag in evidence["flags"]] == ["deleted 1 test: test_empty"]


def test_a_check_is_a_run_only_if_it_runs_tests(api, client):
    api.stop()
    trust_settings(client, '[checks.lint]\nrun = "true"\n[checks.unit]\nrun = "sh all.sh"\n')
    write(api.project, "all.sh", "echo '2 passed in 0.10s'\n")
    flybridge(api.project, "check", str(api.piece), "--only", "lint")
    assert api.tests()["state"] == "none"
    flybridge(api.project, "check", str(api.piece))
    assert (api.tests()["state"], api.tests()["command"]) == ("passed", "check unit")


def test_a_check_of_some_tests_takes_in_only_those(api, client, project):
    write(project, "tests/test_fee.py", "def test_fee():\n    assert 1 + 1 == 2\n")
    run = json.dumps(f'"{sys.executable}" -m pytest -q -p no:cacheprovider tests/test_fee.py')
    trust_settings(client, f"[checks.tests]\nrun = {run}\n")
    api.fails("pytest tests/test_fee.py")
    flybridge(project, "check", str(api.piece))
    assert api.tests()["state"] == "passed"
    api.fails("pytest tests/test_cart.py")
    flybridge(project, "check", str(api.piece))
    assert api.tests()["state"] == "failed"


def test_without_hooks_the_state_is_unknown_until_a_merges_check_freezes_it(client, project):
    def tests():
        return json.loads(flybridge(project, "show", str(task), "--json"))["evidence"]["tests"]

    task = start(client, isolate=True)
    write(worktree_of(client, task), "cart.py", "A = 1\n")
    finish(client, task)
    assert (tests()["state"], "no Flybridge hooks" in tests()["why"]) == ("unknown", True)
    trust_settings(client, '[checks.tests]\nrun = "true"\nrequired = true\n')
    flybridge(project, "merge", str(task))
    assert (tests()["state"], bool(tests()["frozen_at"])) == ("passed", True)


def test_a_refresh_with_no_news_runs_no_git_and_commits_nothing(api, client, monkeypatch):
    api.passes()
    api.stop()
    refresh.refresh(client.store)
    head = client.board.head()
    monkeypatch.setattr("subprocess.Popen", None)
    refresh.refresh(client.store)
    assert (client.board.head(), client.board.task(api.piece).evidence.tests.state) == (head, "passed")
