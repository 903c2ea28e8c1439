"""Areas that match no path."""

import pytest

from flybridge.model.scope import in_areas, unmatched
from tests.support.clients import Client
from tests.support.projects import write
from tests.support.servers import flybridge
from tests.support.work import alerts_of, finish, start


@pytest.fixture
def client(project):
    write(project, "jobs/queue.py", "class Job: ...\n")
    with Client(project) as client:
        yield client


def test_they_are_named_wherever_areas_are_given(project, client):
    areas = ["jobs", "Job.pause", "*.py", "!jobs/old/", str(project / "jobs")]
    for reply in (
        client.split_tasks(tasks=[{"name": "Pause", "areas": areas}]),
        client.start_task(name="Resume", goal="Go on", areas=areas),
        client.update_task(task_id=1, areas=areas),
    ):
        assert reply["unmatched_areas"] == ["Job.pause"]
        assert "No path matches 'Job.pause'." in reply["warnings"][0]
    for command in (["add", "Retry"], ["edit", 1]):
        assert "'Job.retry'. Areas are paths" in flybridge(project, *command, "--area", "Job.retry").stderr


def test_a_file_to_create_counts(client):
    task = {"name": "Cron", "areas": ["cron/"], "related_files": [{"path": "cron/tab.py", "type": "CREATE"}]}
    assert "warnings" not in client.split_tasks(tasks=[task])


@pytest.mark.parametrize("areas", [["Job.pause"], ["Job.pause", "*.py"]])
def test_the_scope_is_then_unknown_and_raises_no_alarm(project, client, areas):
    task = start(client, areas=areas)
    write(project, "notes.txt", "changed\n")
    verification = finish(client, task)["verification"]
    assert (verification["scope_match"], verification["unexpected_files"]) == (None, [])
    assert verification["warnings"] == ["Whether the changes are in scope is unknown: no path matches 'Job.pause'."]
    assert not alerts_of(client, "scope")
    assert "in scope is unknown" in flybridge(project, "show", task).stdout


def test_an_area_that_the_work_created_is_judged(project, client):
    task = start(client, areas=["cron/"])
    write(project, "cron/tab.py", "new\n")
    write(project, "jobs/queue.py", "stray\n")
    assert finish(client, task)["verification"]["unexpected_files"] == ["jobs/queue.py"]


def test_the_quick_search_agrees_with_the_rule():
    paths = ["src/OAuthForm.tsx", "app/[id]/page.ts", "docs/Straße.md", "a*b/c_d.py"]
    areas = ["oauth", "OAuth", "auth form", "app/[id]/", "src/[N-P]*", "*.md", "strasse", "c-d", r"/a\*b", ".", "**"]
    areas += ["form.auth", "lib/", "*.rs", "doc", "app/page.ts"]
    assert unmatched(areas, paths) == [area for area in areas if not any(in_areas(path, [area]) for path in paths)]


def test_a_thousand_areas_among_twenty_thousand_files():
    paths = [f"src/package{number // 20}/module{number}.py" for number in range(20_000)]
    wrong = [f"src/package{number}/Job.pause" for number in range(500)]
    assert unmatched([*(f"src/package{number}/" for number in range(500, 1000)), *wrong], paths) == wrong
