"""What an agent's steps did to the files."""

from collections.abc import Iterable
from typing import NamedTuple

from flybridge.authorship.grades import Whose
from flybridge.authorship.journal import Journal
from flybridge.authorship.weave_builder import Loom, loom_for, lowest_grade_of
from flybridge.changes.diffs import version_sync
from flybridge.model.agent import Agent
from flybridge.model.contents import file_of
from flybridge.model.diff import FileDiff
from flybridge.model.wording import counted
from flybridge.repo.branches.worktrees import names
from flybridge.sessions.transcripts import step_numbers
from flybridge.sessions.transcripts.agent_history import Account, Deed
from flybridge.steps import changing_calls
from flybridge.steps.changing_calls import Followed
from flybridge.store.board import Board
from flybridge.store.store import Store

TAKEN_BACK = "taken back"


class StepChanges(NamedTuple):
    files: list[FileDiff]  # as the step made them, whatever has become of the lines since
    note: str  # what else the person should know, as sentences


def marked(store: Store, agent: Agent, account: Account) -> Account:
    """Return the account with a few words on each call that changed files which it does not name, or is taken back."""
    followed = changing_calls.followed_checkouts(store)
    if account.is_counting or not any(one.journal.files for one in followed):
        return account
    paths: dict[int | None, set[str]] = {}
    rewound, taken_back = rewound_calls(followed), set()
    for call in changing_calls.calls_of(store.read(), agent, step_numbers.numbering_of(store, agent), followed):
        paths.setdefault(call.step, set()).update(*call.paths.values())
        if call.token in rewound:
            taken_back.add(call.step)
    steps = []
    for step in account.steps:
        if isinstance(step, Deed) and step.number and step.number in paths:
            if step.number in taken_back:
                step = step._replace(changed=TAKEN_BACK)
            elif paths[step.number] != set(step.target.split(", ")):
                step = step._replace(changed=counted(len(paths[step.number]), "file"))
        steps.append(step)
    return account._replace(steps=steps)


def rewound_calls(followed: Iterable[Followed]) -> set[str]:
    """Return the tokens of the calls that a rewind has taken back, and no redo has brought back."""
    versions = (version for one in followed for of_a_file in one.journal.files.values() for version in of_a_file)
    switches = {version.switch for version in versions if version.switch}
    redone = {switch.whose.undo for switch in switches}
    return {token for switch in switches if switch.id not in redone for token in switch.whose.calls or ()}


def changes_of(store: Store, agent: Agent, step: int) -> StepChanges:
    """Return what one step changed. There are no files if no stored version is that step's."""
    followed = changing_calls.followed_checkouts(store)
    calls = changing_calls.calls_of(store.read(), agent, step_numbers.numbering_of(store, agent), followed)
    tokens = frozenset(call.token for call in calls if call.step == step)
    whose, files, notes = Whose(calls=tokens), list[FileDiff](), list[str]()
    for journal, checkout in followed:
        if journal.paths(whose):
            with loom_for(store, checkout or store.folder.root, journal) as loom:
                found, sentences = _changes_in(store.read(), loom, whose)
            files, notes = files + found, notes + sentences
    if tokens and tokens <= rewound_calls(followed):
        notes.append("It is taken back.")
    if not tokens:
        notes.append(f"No change to a file is stored for it. Changes are kept for {version_sync.KEPT_DAYS} days.")
    return StepChanges(files, " ".join(notes))


def _changes_in(board: Board, loom: Loom, whose: Whose) -> tuple[list[FileDiff], list[str]]:
    """Return the changes of some calls in one checkout, and sentences on those that are not sure or not stored."""
    before, after, unstored, doubtful = {}, {}, [], set()
    for path in loom.journal.paths(whose):
        last = loom.journal.versions_by(whose, path)[-1]
        until_then = [version for version in loom.journal.files[path] if version.number <= last.number]
        as_it_was = Loom(board, Journal(loom.journal.folder, {path: until_then}), loom.contents, whose.calls or set())
        if not (woven := as_it_was.fullest(path, whose)):
            unstored.append(path)
            continue
        own = woven.edits_of(whose, "uncertain")
        doubtful |= own - woven.edits_of(whose, "sure")
        before[path], after[path] = file_of(woven.weave.texts(woven.weave.edits - own)), file_of(woven.weave.texts())
    notes = []
    if doubtful:
        grade, why = lowest_grade_of(whose, doubtful)
        notes.append(f"That it made these changes is {grade}: {why}.")
    if unstored:
        notes.append(f"It also changed {names(unstored)}, whose versions are not stored.")
    return loom.contents.compare(before, after), notes
