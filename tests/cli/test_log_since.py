"""`flybridge log --since` and `--digest`."""

import time

import pytest

from tests.support.servers import flybridge


@pytest.fixture
def two_days(client, clock):
    clock.now = time.time() - 2 * 86_400
    client.add("Old")
    clock.advance(days=2, minutes=-30)
    client.add("New")
    client.execute_task(task_id=2)
    client.complete_task(task_id=2, summary="Done.")


def test_since_leaves_out_what_came_before(two_days, project):
    created = ("log", "--type", "task.created", "--since")
    assert [line.split()[-1] for line in flybridge(project, *created, "2h").stdout.splitlines()] == ["New"]
    assert [line.split()[-1] for line in flybridge(project, *created, "3d").stdout.splitlines()] == ["Old", "New"]


def test_the_digest_sums_up(two_days, project):
    told = flybridge(project, "log", "--digest", "--since", "2h").stdout
    assert "1 finished, 0 failed, 0 decided · cost unknown" in told
    assert "#2 New (no files)" in told


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--since", "soon"], 2, "--since: 'soon' is neither"),
        (["--digest", "--json"], 2, "only with --since"),
        (["--digest"], 1, "have not looked"),
    ],
)
def test_a_refusal_says_why(project, arguments, code, words):
    assert words in flybridge(project, "log", *arguments, exit_code=code).stderr
