"""A real history, replayed as one task per commit. REPLAY_REPOSITORY names another repository than this one."""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from tests.support.clients import Client
from tests.support.projects import git
from tests.support.work import finish, start

SOURCE = Path(os.environ.get("REPLAY_REPOSITORY") or Path(__file__).resolve().parents[2])
COMMITS = int(os.environ.get("REPLAY_COMMITS") or 30)
KINDS = {"A": "added", "M": "modified", "T": "modified", "D": "deleted"}


def listed_by_git(clone, parent, commit):
    fields = git(clone, "diff", "--name-status", "--no-renames", "-z", parent, commit).split("\0")
    return {(KINDS[status], path) for status, path in zip(fields[::2], fields[1::2], strict=False)}


def test_each_task_lists_the_files_that_git_lists_for_its_commit(tmp_path):
    if not (SOURCE / ".git").exists():
        pytest.skip(f"{SOURCE} is not a git clone, so it has no history to replay")
    git(tmp_path, "clone", "-q", "--no-checkout", str(SOURCE), "clone")
    clone = tmp_path / "clone"
    history = git(clone, "rev-list", "--first-parent", "--reverse", f"-{COMMITS + 1}", "HEAD").split()
    if len(history) <= COMMITS:
        pytest.skip(f"the history has {len(history)} commits, and the replay needs {COMMITS + 1}")

    git(clone, "checkout", "-q", "--detach", history[0])
    with Client(clone) as client:
        for number, (parent, commit) in enumerate(pairwise(history)):
            task = start(client)
            git(clone, "checkout", "-q", "--detach", commit)
            if number % 2:  # every other task leaves its work uncommitted, with new files untracked
                git(clone, "reset", "-q", parent)
            finish(client, task)
            by_kind = client.board.task(task).changes.by_kind()
            listed = {(kind, path) for kind, paths in by_kind.items() for path in paths}
            assert listed == listed_by_git(clone, parent, commit), commit
            git(clone, "reset", "-q", commit)
