"""What the owner of a task is told when its work cannot be merged."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.model.evidence import CheckResult
from flybridge.model.wording import listing
from flybridge.repo.branching.trials import Trial
from flybridge.repo.branching.worktrees import Worktree, names

_FINISH = "Then call complete_task again. Only edit files: you need no git command, and must not abort the merge."
_ACCOUNT_CHARACTERS = 2_000


class Findings(NamedTuple):
    cause: str  # a clause, which the person is told too
    advice: str
    output: str = ""

    @property
    def text(self) -> str:
        return f"Not merged: {self.cause}. {self.advice}\n{self.output}".rstrip()


def of_conflict(worktree: Worktree, trial: Trial) -> Findings:
    return Findings(
        f"it conflicts with {names([trial.into])} in {names(list(trial.conflicts))}",
        f"{_holds_both(worktree, trial)} Resolve the conflict markers, where HEAD is your side. "
        f"A file that has none, such as a binary or a deleted one, is merged as you leave it. {_FINISH}",
        trial.account[:_ACCOUNT_CHARACTERS],
    )


def of_markers(worktree: Worktree, paths: list[str]) -> Findings:
    return Findings(f"conflict markers remain in {names(paths)}", f"Resolve them in {worktree.path}. {_FINISH}")


def of_checks(worktree: Worktree, trial: Trial, failed: Sequence[CheckResult]) -> Findings:
    printed = next((result for result in failed if result.output.strip()), None)
    return Findings(
        f"together with {names([trial.into])}, {listing(f'check {result.name} {result.detail}' for result in failed)}",
        f"{_holds_both(worktree, trial)} Make the checks pass there. {_FINISH}",
        f"The output of {printed.name} ends:\n{printed.output.rstrip()}" if printed else "",
    )


def _holds_both(worktree: Worktree, trial: Trial) -> str:
    return f"{worktree.path} now holds your work merged with {names([trial.into])}."
