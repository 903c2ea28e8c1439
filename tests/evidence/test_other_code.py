"""Runs that test other code than the checkout's, or fewer tests than it seems, through the real hook."""

from flybridge.changes import piece_fates
from flybridge.changes.diffs import task_diffs
from flybridge.repo.branches import worktrees
from flybridge_tui.dashboard.state.painter import Painter
from flybridge_tui.dashboard.state.view import View
from tests.evidence.conftest import flybridge
from tests.support.projects import git


def test_a_pass_of_other_code_or_of_fewer_tests_leaves_a_failure(api, project, tmp_path):
    git(project, "worktree", "add", "--detach", str(tmp_path / "copy"), "HEAD")
    api.fails()
    api.passes(f"cd {tmp_path / 'copy'} && pytest -q")
    api.passes('cd "$(mktemp -d)" && pytest -q')
    api.run("mkdir -p tmp/copy; cp -r . tmp/copy")
    api.passes("cd tmp/copy && pytest -q")
    api.passes("git stash -u -q && pytest -q | tail -1; git stash pop -q")
    api.passes("PYTEST_ADDOPTS='--ignore=tests/test_cart.py' pytest -q")
    assert api.tests()["state"] == "failed"
    assert "pytest in another folder passed" in flybridge(project, "log")
    api.passes('cd "$(git rev-parse --show-toplevel)/tests" && pytest -q')
    assert api.tests()["state"] == "passed"


def test_a_turn_that_works_in_another_worktree_has_its_runs_there(join, project, tmp_path):
    other = tmp_path / "other"
    git(project, "worktree", "add", "-b", "other", str(other))
    api = join("api")
    api.session.project = other
    api.session.write(None, "cart.py", "A = 1\n")
    api.passes(f"cd {other} && pytest -q")
    api.stop()
    assert api.tests()["state"] == "passed"


def test_a_pass_in_a_folder_that_cannot_be_told_is_unknown(api):
    api.passes('cd "$(mktemp -d)" && pytest -q')
    tests = api.tests()
    assert (tests["state"], tests["why"]) == ("unknown", "`pytest -q` ran in a folder that cannot be told")


def test_a_stash_over_several_calls_leaves_the_failure_and_commits_nothing(api, client, project):
    api.write("tax.py", "RATE = 2\n")
    api.write("tests/test_cart.py", "def test_total():\n    assert total([1, 2]) == 4\n")
    api.fails()
    api.stop("A test fails.")
    api.prompt("Did it fail before?")
    api.run("git stash -u -q", does=lambda: git(project, "stash", "-u", "-q"))
    api.passes()
    api.run("git stash pop -q", does=lambda: git(project, "stash", "pop", "-q"))
    api.stop("No.")
    assert api.tests()["state"] == "failed"
    flybridge(project, "status")
    assert client.board.task(api.piece).piece.fate == "uncommitted"
    api.prompt("Go on")
    api.write("tax.py", "RATE = 3\n")
    assert api.tests()["state"] == "failed"


def test_the_timeline_takes_back_a_green_that_a_stash_over_several_calls_gave(api, client, project):
    painter = Painter(client.store)

    def state_and_turns():
        state = api.tests()["state"]
        return state, [event.data["result"] for event in painter.paint(View()).events if "turned" in event.data]

    api.write("tax.py", "RATE = 2\n")
    api.fails()
    api.run("git stash -u -q", does=lambda: git(project, "stash", "-u", "-q"))
    api.passes()
    assert state_and_turns() == ("passed", ["failed", "passed"])  # the agent may never bring the changes back
    api.run("git stash pop -q", does=lambda: git(project, "stash", "pop", "-q"))
    assert state_and_turns() == ("failed", ["failed"])
    api.write("tax.py", "RATE = 3\n")
    api.passes()
    assert state_and_turns() == ("passed", ["failed", "passed"])


def test_a_stash_within_one_call_commits_nothing(api, client, project):
    def stash_and_return():
        git(project, "stash", "-u", "-q")
        flybridge(project, "show", str(api.piece))
        git(project, "stash", "pop", "-q")

    api.write("tax.py", "RATE = 2\n")
    api.fails()
    api.stop("A test fails.")
    api.prompt("Did it fail before?")
    api.run("git stash -u -q && pytest -q | tail -1; git stash pop -q", "2 passed in 0.10s", does=stash_and_return)
    api.stop("No.")
    assert api.tests()["state"] == "failed"
    flybridge(project, "status")
    assert client.board.task(api.piece).piece.fate == "uncommitted"


def test_a_stash_made_while_git_is_asked_commits_nothing(join, client, project, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2020-01-01T00:00:00Z")
    git(project, "commit", "-q", "--amend", "--no-edit")
    api = join("api")
    api.write("cart.py", "A = 1\n")
    api.write("tax.py", "RATE = 2\n")
    api.stop()
    api.prompt("Did it fail before?")

    changed_from = worktrees.changed_from

    def while_stashed(checkout, tree):
        git(project, "stash", "-q")
        try:
            return changed_from(checkout, tree)
        finally:
            git(project, "stash", "pop", "-q")

    monkeypatch.setattr(worktrees, "changed_from", while_stashed)
    piece = client.board.task(api.piece)
    assert piece_fates.find(client.store, piece, task_diffs.diff_of(client.store, piece)).fate == "uncommitted"


def test_a_false_claim_is_flagged_again_after_the_tests_have_passed(api, client):
    def claims():
        flags = [flag["kind"] for flag in api.evidence()["flags"]]
        return flags, [alert.kind for alert in client.board.alerts()]

    flagged = ["claim_contradicted"], ["claim_contradicted"]
    api.fails()
    api.stop("All tests pass.")
    assert claims() == flagged
    api.prompt("Check again")
    api.passes("cd /elsewhere && pytest")
    assert claims() == flagged
    api.write("cart.py", "A = 1\n")
    api.passes()
    api.stop("All tests pass.")
    assert claims() == ([], [])
    api.prompt("And again")
    api.write("cart.py", "A = 2\n")
    api.fails()
    api.stop("All tests pass.")
    assert claims() == flagged
