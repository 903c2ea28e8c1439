"""Each real host works in an isolated task's worktree with its own file tools."""

import pytest

from flybridge.actions.evidence import merging
from tests.hosts.real.model import Model, Use
from tests.hosts.real.programs import Claude, Codex, Gemini
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge

pytestmark = pytest.mark.real_host


def looks(host, worktree):
    """Calls that read the notes, and find them by a pattern."""
    notes = str(worktree / "docs/notes.txt")
    if isinstance(host, Gemini):
        return [Use("read_file", {"file_path": notes}), Use("glob", {"pattern": "**/*.txt", "dir_path": str(worktree)})]
    read = Use("Read", {"file_path": notes}) if isinstance(host, Claude) else host.shell(f"cat {notes}")
    return [read, host.shell(f"find {worktree} -name '*.txt'")]


@pytest.mark.parametrize("program", [Claude, Codex, Gemini])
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
        *looks(host, worktree),
        host.write(str(worktree / "a.txt")),
        host.board("complete_task", task_id=1),
    ]
    model = Model({"ROOT": turns})
    host.run(model)

    assert model.heard("ROOT", "PLUM_JAM")[0] == 2
    assert model.heard("ROOT", "task_1/docs/quince.txt")[0] == 3
    assert git(project, "status", "--porcelain") == before
    with Client(project) as client:
        merging.merge(client.person, 1)
    assert git(project, "show", "main:a.txt") == "FILE_CONTENT"
