"""The calls of an agent that have changed files, each with its step's number."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from flybridge.authorship import journal
from flybridge.authorship.checkout_folder import folder_of
from flybridge.authorship.grades import Author, CallMark
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import agent_of
from flybridge.model.agent import Agent
from flybridge.repo.worktree_list import worktrees_of
from flybridge.sessions.transcripts.step_numbers import Numbering
from flybridge.store.board import Board
from flybridge.store.store import Store


class Followed(NamedTuple):
    """A checkout's journal."""

    journal: Journal
    checkout: Path | None  # None if it is gone


class ChangingCall(NamedTuple):
    token: str
    step: int | None  # None if it is not found among the agent's steps
    time: float
    paths: dict[Path | None, set[str]]  # the files that it may have changed, by checkout


def followed_checkouts(store: Store) -> list[Followed]:
    """Return every journal of the board as it stands, without a look at the files."""
    board, root = store.folder.path, store.folder.root
    checkouts = {Path(folder_of(str(board), str(root))): root}
    folders = sorted(board.glob(journal.FOLDERS))
    if not checkouts.keys() >= set(folders):
        checkouts |= {Path(folder_of(str(board), str(one))): one for one in worktrees_of(root) if one.is_dir()}
    return [Followed(journal.read_folder(folder), checkouts.get(folder)) for folder in folders]


def calls_of(board: Board, agent: Agent, numbering: Numbering, followed: Iterable[Followed]) -> list[ChangingCall]:
    """Return the agent's calls that may have made a stored version. The checks that ran for it are not among them."""
    is_its_own: dict[Author, bool] = {}
    marks: dict[str, CallMark] = {}
    found: dict[str, ChangingCall] = {}
    for seen, checkout in followed:
        for path, versions in seen.files.items():
            for version in versions:
                for author, mark in version.authorship.calls:
                    if author not in is_its_own:
                        its_agent = agent_of(board, author)
                        is_its_own[author] = bool(author.id and its_agent and its_agent.name == agent.name)
                    if is_its_own[author]:
                        marks[mark.token] = mark
                        call = ChangingCall(mark.token, None, mark.opened_at or version.time, {})
                        found.setdefault(mark.token, call).paths.setdefault(checkout, set()).add(path)
    steps = numbering.of_marks(marks.values())
    return [call._replace(step=steps.get(call.token)) for call in found.values()]
