"""What the person and the agents are told of a wipe."""

from collections import Counter
from collections.abc import Sequence

from flybridge.authorship.grades import Authors
from flybridge.authorship.weave_builder import agent_of
from flybridge.model.wording import counted, listing, one_line
from flybridge.repo.branches.worktrees import names
from flybridge.sessions.transcripts import step_numbers
from flybridge.store.board import Board
from flybridge.store.store import Store
from flybridge.wipes.culprits import Culprit
from flybridge.wipes.file_losses import WipedFile
from flybridge.wipes.losses import Loss

_NUMBERING_SECONDS = 2


def told_of(store: Store, loss: Loss, summary: str) -> str:
    """Return the text of a wipe's item, such as "web wiped 41 lines by api, in cart.py, with step 7 (Bash: make)."."""
    what = summary or "files that cannot be brought back"
    sentences = [f"{loss.culprit.name} wiped {what}, with {_call_of(store, loss.culprit)}."]
    if len(loss.files) > 1:
        sentences.append(f"They are {names(list(dict.fromkeys(file.path for file in loss.files)))}.")
    if loss.others:
        sentences.append(f"A call of {listing(loss.others)} ran at the same time, and may have done it instead.")
    if loss.took_the_board:
        sentences.append("The board was deleted too, so it is not known what happened after that call began.")
    elif loss.was_allowed:
        sentences.append("You had allowed that.")
    elif not loss.is_sure:
        sentences.append("Or you did that yourself while the call was open.")
    if lost := lost_in(loss):
        sentences.append(lost)
    return " ".join(sentences)


def lost_in(loss: Loss) -> str:
    """Return the sentences that name what cannot be brought back, or ""."""
    sentences = []
    if loss.unstored:
        sentences.append(f"Lost, as too large to be stored: {names(loss.unstored)}.")
    if loss.ignored:
        sentences.append(f"Lost, as git ignores them and they are never stored: {names(loss.ignored)}.")
    return " ".join(sentences)


def summary_of(board: Board, files: Sequence[WipedFile]) -> str:
    """Return whose changes these are and where, such as "41 lines by api and 6 lines of yours, in 3 files"."""
    if not files:
        return ""
    sizes = Counter[str]()
    for change in (change for file in files for change in file.changes):
        sizes[_whose(board, change.authorship.authors)] += change.size
    shares = []
    for whose, size in sizes.most_common():
        if size:
            shares.append(f"{counted(size, 'line')} {whose}")
        else:
            shares.append(f"a change {whose}")
    paths = list(dict.fromkeys(file.path for file in files))
    if len(paths) == 1:
        return f"{listing(shares)}, in {names(paths)}"
    return f"{listing(shares)}, in {counted(len(paths), 'file')}"


def owners_of(board: Board, loss: Loss) -> tuple[str, ...]:
    """Return the names of the agents whose changes these are, or may be."""
    return tuple(paths_by_owner(board, loss.files))


def paths_by_owner(board: Board, files: Sequence[WipedFile]) -> dict[str, str]:
    """Return the name of each agent whose changes these are, or may be, with its files as a message lists them."""
    paths: dict[str, set[str]] = {}
    for file in files:
        for author in dict.fromkeys(author for change in file.changes for author in change.authorship.authors):
            if author.kind == "agent" and (agent := agent_of(board, author)):
                paths.setdefault(agent.name, set()).add(file.path)
    return {name: names(sorted(its_paths)) for name, its_paths in paths.items()}


def _whose(board: Board, authors: Authors) -> str:
    agents = []
    for author in (author for author in authors if author.kind == "agent"):
        agent = agent_of(board, author)
        agents.append(agent.name if agent else author.name)
    kinds = {author.kind for author in authors}
    if agents and "person" in kinds:
        return f"by {listing([*dict.fromkeys(agents), 'you'], last='or')}"
    if agents:
        return f"by {listing(dict.fromkeys(agents), last='or')}"
    if kinds == {"person"}:
        return "of yours"
    return "of earlier work"


def _call_of(store: Store, culprit: Culprit) -> str:
    """Return the words for a call, such as "step 7 (Bash: git checkout)"."""
    words, mark = "a call", culprit.call.suspect.call
    if culprit.agent and mark:
        numbers = step_numbers.numbering_of(store, culprit.agent, _NUMBERING_SECONDS).of_marks([mark])
        if mark.token in numbers:
            words = f"step {numbers[mark.token]}"
    if not culprit.noted:
        return words
    return f"{words} ({one_line(': '.join(filter(None, [culprit.noted.tool, culprit.noted.target])), 80)})"
