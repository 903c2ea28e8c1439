"""Opening a repository with GitPython."""

import configparser
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from flybridge.model.errors import GitError
from flybridge.repo.git import could_not_run
from flybridge.repo.git_process import INHERITED

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo

_ENVIRONMENT_LOCK = threading.RLock()


@contextmanager
def opened(folder: Path, *, search_parents: bool = False) -> Iterator["Repo"]:
    with _environment_scrubbed():
        repo_class = _load(folder)
        from git import InvalidGitRepositoryError

        try:
            repo = repo_class(folder.absolute(), search_parent_directories=search_parents, expand_vars=False)
        except (InvalidGitRepositoryError, OSError, UnicodeError, configparser.Error) as error:
            raise could_not_run(folder, "it is not a repository that can be read") from error
        with repo:
            yield repo


def create(folder: Path, branch: str, message: str) -> None:
    """Make the folder a new repository, with a first commit that holds its files."""
    with _environment_scrubbed():
        # GitPython counts any template as unsafe. An empty one brings no hooks.
        _load(folder).init(folder, initial_branch=branch, template="", allow_unsafe_options=True).close()
    with opened(folder) as repo:
        repo.git.add(all=True)
        repo.git.commit(message=message)


def first_commit(folder: Path) -> str | None:
    """Return the id of the repository's first commit. None if it has none or it is unknown, as in a shallow clone."""
    with suppress(GitError), opened(folder, search_parents=True) as repo:
        if repo.git.rev_parse(is_shallow_repository=True) != "true":
            return str(repo.git.rev_list("HEAD", "--", first_parent=True, max_parents="0"))
    return None


def _load(folder: Path) -> type["Repo"]:
    try:
        from flybridge.repo.gitpython import Repo
    except ImportError as error:  # which is how GitPython says that there is no git
        raise could_not_run(folder, "GitPython did not load. Check that git is installed and on the PATH") from error
    return Repo


@contextmanager
def _environment_scrubbed() -> Iterator[None]:
    """Remove `GIT_DIR` and the like from `os.environ` until the block ends.

    GitPython reads `os.environ` itself and hands it to git, with no way to leave a variable out.
    """
    with _ENVIRONMENT_LOCK:
        inherited = {name: os.environ.pop(name) for name in INHERITED if name in os.environ}
        try:
            yield
        finally:
            os.environ.update(inherited)
