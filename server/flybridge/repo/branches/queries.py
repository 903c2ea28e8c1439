"""Questions about an open repository's branches and index.

They go through `Repo.git`, since GitPython's own reader fails on reftables and on names that are not UTF-8.
"""

from typing import TYPE_CHECKING

from flybridge.repo.git import entries

if TYPE_CHECKING:
    from flybridge.repo.gitpython import Repo


def commit_of(repo: "Repo", reference: str) -> str:
    """Return the object id that a git reference names, or an empty string if it names none."""
    return str(repo.git.rev_parse("--end-of-options", reference, quiet=True, verify=True, with_exceptions=False))


def exists(repo: "Repo", reference: str) -> bool:
    return bool(commit_of(repo, reference))


def is_ahead(repo: "Repo", reference: str) -> bool:
    """True if the reference exists and has a commit that HEAD lacks."""
    return exists(repo, reference) and bool(repo.git.rev_list(f"HEAD..{reference}", "--", max_count=1))


def current_branch(repo: "Repo") -> str:
    """Return the name of the branch that is checked out, or an empty string if HEAD is detached."""
    return str(repo.git.branch(show_current=True))


def conflicts(repo: "Repo") -> list[str]:
    """Return the paths that have unresolved conflicts in the index."""
    stages = entries(repo.git.ls_files(unmerged=True, z=True))
    return sorted({stage.partition("\t")[2] for stage in stages})
