"""GitPython, with the same settings, time-out and errors as plain git.

Importing GitPython is slow and fails without git, so `repository.py` imports this module on first use.
"""

import os
import subprocess
from pathlib import Path
from typing import Any

import git

from flybridge.repo.git import could_not_run, failed
from flybridge.repo.git_process import ENVIRONMENT, SETTINGS, TIMEOUT_SECONDS


class _Git(git.Git):
    def __init__(self, working_dir: str | os.PathLike[str]) -> None:
        self._folder = Path(working_dir)
        super().__init__(self._folder)  # a Path, since GitPython would expand `$NAME` in a string
        # GitPython sets these to C, which the person's hooks would inherit.
        locale = {name: os.environ.get(name, "") for name in ("LC_ALL", "LANGUAGE")}
        self.update_environment(**ENVIRONMENT, **locale)

    def execute(self, command: list[str], *, with_exceptions: bool = True) -> Any:  # type: ignore[override]
        """Run a git command and return its output. Raises GitError if it fails.

        With `with_exceptions=False`, the exit status 1 counts as an answer, and any other is still a failure. The
        time-out is applied here, since GitPython's own does not work on Windows.
        """
        program, *arguments = command
        place = ["-C", str(self._folder)]  # if the folder is gone, GitPython runs git wherever this process is
        try:
            running = super().execute([program, *place, *SETTINGS, *arguments], as_process=True)
            output, complaint = running.communicate(timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired as error:
            running.terminate()
            raise could_not_run(self._folder, error) from error
        except (OSError, git.GitCommandNotFound) as error:
            raise could_not_run(self._folder, error.__cause__ or error) from error
        is_answer = running.returncode == 0 or (running.returncode == 1 and not with_exceptions)
        if not is_answer:
            raise failed(self._folder, complaint or output or b"exit status %d, with no message." % running.returncode)
        return output.decode(errors="surrogateescape").removesuffix("\n")


class Repo(git.Repo):
    GitCommandWrapperType = _Git  # type: ignore[assignment]

    def branch(self, name: str) -> git.Head:
        """Return the branch with this name. Unlike `heads[name]`, this does not read the other branches."""
        return git.Head(self, git.Head.to_full_path(name))
