"""Each real host works in an isolated task's worktree with its own file tools."""

import pytest

from flybridge.review.merge import merges
from tests.hosts.real.model import Model
from tests.hosts.real.scenarios import scenario
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge

pytestmark = pytest.mark.real_host


@scenario("worktree", set_up=False)
def test_a_host_reads_and_writes_in_the_worktree(program, project, scratch_home):
    write(project, "docs/notes.txt", "PLUM_JAM\n")
    write(project, "docs/quince.txt", "\n")
    commit_all(project)
    host = program(project, scratch_home)
    flybridge(project, "init", "--host", host.name)
    before = git(project, "status", "--porcelain")
    worktree = project / ".flybridge/worktrees/task_1"
    turns = [
        host.board("start_task", name="Apart", goal="Add a file", isolate=True),
        *host.looks(worktree),
        host.write(str(worktree / "a.txt")),
        host.board("complete_task", task_id=1),
    ]
    model = Model({"ROOT": turns})
    host.run(model)

    assert model.heard("ROOT", "PLUM_JAM")[0] == 2
    assert model.heard("ROOT", "task_1/docs/quince.txt")[0] == 3
    assert git(project, "status", "--porcelain") == before
    with Client(project) as client:
        merges.merge(client.person, 1)
    assert git(project, "show", "main:a.txt") == "FILE_CONTENT"
