"""`flybridge doctor`."""

import json
import shutil

from tests.support.boards import create, open_store
from tests.support.projects import git, write
from tests.support.servers import flybridge


def problems(project, *arguments):
    findings = json.loads(flybridge(project, "doctor", "--json", *arguments, exit_code=1).stdout)
    return {finding["subject"]: f"{finding['detail']} {finding['remedy']}" for finding in findings if not finding["ok"]}


def test_a_project_without_a_board_is_healthy_and_gets_none(project):
    assert "There is none" in flybridge(project, "doctor", "--repair").stdout
    assert not (project / ".flybridge").exists()


def test_each_problem_comes_with_its_way_out(project):
    with open_store(project) as store:
        create(store, "A")
    write(project, ".flybridge/task_1.json", "{")
    write(project, "flybridge.toml", '[checks.tests]\nrun = "pytest"\n')
    git(project, "add", "-f", ".flybridge/log")

    found = problems(project)
    assert found.keys() == {"files", "git", "trust"}
    assert "task_1.json" in found["files"]
    assert "no mail, rule or decision reaches agents" in found["git"]
    assert "checks.tests. Run `flybridge trust`" in found["trust"]

    git(project / ".flybridge", "rm", "-rfq", "--cached", ".")
    flybridge(project, "trust", "--yes")
    report = flybridge(project, "doctor", "--repair").stdout
    assert "Rewrote task_1.json from the log" in report
    assert "1 command approved" in report


def test_bad_settings_and_a_deleted_board_are_named(project):
    with open_store(project) as store:
        create(store, "A")
    shutil.rmtree(project / ".flybridge")
    write(project, "flybridge.toml", "stale_minute = 5\n")
    found = problems(project)
    assert "flybridge restore" in found["board"]
    assert "Did you mean 'stale_minutes'?" in found["settings"]
