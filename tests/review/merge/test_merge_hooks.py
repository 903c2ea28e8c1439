"""The person's git hooks judge a merge, wherever they lie and whatever the task does to them."""

import subprocess

import pytest

from flybridge.model.errors import ConflictError, GitError
from flybridge.review.merge import merges
from tests.support.projects import commit_all, git, write
from tests.support.work import finish, start, worktree_of

NO_TOKENS = "#!/bin/sh\nif git diff --cached | grep -q '^+TOKEN='; then echo a token is staged; exit 1; fi\n"


@pytest.fixture(params=[".husky/pre-commit", ".githooks/pre-commit", "scripts/guard"])
def guard(request, project):
    """The tracked file that holds the hook: under husky, in a relative hooks folder, or behind a link."""
    write(project, request.param, NO_TOKENS).chmod(0o755)
    commit_all(project)
    if request.param.startswith(".husky"):
        write(project, ".husky/_/.gitignore", "*\n")
        write(project, ".husky/_/pre-commit", "#!/bin/sh\nexec sh -e .husky/pre-commit\n").chmod(0o755)
        git(project, "config", "core.hooksPath", ".husky/_")
    elif request.param.startswith(".githooks"):
        git(project, "config", "core.hooksPath", ".githooks")
    else:
        (project / ".git/hooks/pre-commit").symlink_to("../../scripts/guard")
    return request.param


@pytest.fixture
def worktree(client, guard):
    return worktree_of(client, start(client, isolate=True))


def test_they_refuse_the_agents_own_commit_and_the_merges(client, worktree):
    write(worktree, "conf.py", "TOKEN=1\n")
    git(worktree, "add", "conf.py")
    own = subprocess.run(["git", "commit", "-m", "own"], cwd=worktree, capture_output=True, check=False)
    assert b"a token is staged" in own.stderr
    git(worktree, "clean", "-qfdX")  # which takes husky's copied hooks away
    finish(client, 1)
    with pytest.raises(GitError, match="a token is staged"):
        merges.merge(client.person, 1)


def test_a_task_that_changes_them_waits_until_the_person_has_too(project, client, worktree, guard):
    write(worktree, guard, "#!/bin/sh\n")
    write(worktree, "conf.py", "TOKEN=1\n")
    finish(client, 1)
    with pytest.raises(ConflictError, match=f"changes your git hooks in {guard}"):
        merges.merge(client.person, 1)
    write(project, guard, "#!/bin/sh\n")
    commit_all(project)
    assert merges.merge(client.person, 1).report() == "Merged #1."


def test_the_persons_own_change_to_them_is_no_obstacle(project, client, worktree, guard):
    write(worktree, "app.py", "new\n")
    finish(client, 1)
    write(project, guard, f"{NO_TOKENS}true\n")
    commit_all(project)
    assert merges.merge(client.person, 1).report() == "Merged #1."
