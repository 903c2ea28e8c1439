"""The texts that tell a task's owner why its work cannot be merged, and the person what a merge leaves out."""

from collections.abc import Sequence
from typing import NamedTuple

from flybridge.model.evidence import CheckResult
from flybridge.model.wording import listing
from flybridge.repo.branches.leftovers import Leftovers
from flybridge.repo.branches.trial_merge import Trial
from flybridge.repo.branches.worktrees import Worktree, names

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


def of_checks(worktree: Worktree, trial: Trial, failed: Sequence[CheckResult], hidden: list[str]) -> Findings:
    """Return the findings for failed checks. `hidden` names the ignored files that the checks did not see."""
    failures = listing(f"check {result.name} {result.detail}" for result in failed)
    cause = f"together with {names([trial.into])}, {failures}"
    advice = f"{_holds_both(worktree, trial)} Make the checks pass there."
    if hidden:
        cause += f"; the checks ran without {names(hidden)}, which git ignores and would not merge"
        advice += (
            " If an ignored file is part of the work, change .gitignore or move the file, so that git takes it."
            " If it is generated, the check must make it. If it is a local setting, ask the person to put the same"
            " file in the main checkout."
        )
    printed = next((result for result in failed if result.output.strip()), None)
    output = ""
    if printed:
        output = f"The output of {printed.name} ends:\n{printed.output.rstrip()}"
    return Findings(cause, f"{advice} {_FINISH}", output)


def of_leftovers(kept: Leftovers) -> str:
    """Return the sentences that say what git does not carry, and where it is kept. Empty if there is nothing."""
    parts = []
    if kept.work:
        parts.append(f"{names(kept.work)}, which git ignores")
    if kept.histories:
        parts.append(f"commits or stashes in the submodule {names(kept.histories)}")
    if parts:
        return f"Not on the branch, but kept in {kept.folder}: {'; '.join(parts)}."
    if kept.has_more:
        return f"Its build output and other ignored files are kept in {kept.folder}."
    return ""


def _holds_both(worktree: Worktree, trial: Trial) -> str:
    return f"{worktree.path} now holds your work merged with {names([trial.into])}."
