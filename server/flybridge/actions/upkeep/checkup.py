"""What the doctor finds in a project: its board, what git tracks of it, and its settings."""

from flybridge.actions.upkeep import repair
from flybridge.model.errors import InvalidError
from flybridge.model.finding import Finding
from flybridge.model.wording import counted, listing
from flybridge.repo.tracked import is_tracked
from flybridge.store.folder import Folder
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store
from flybridge.store.trust import read_approval


def check_project(store: Store) -> list[Finding]:
    return [*_board(store), *_tracked_log(store.folder), *_settings(store.folder)]


def _board(store: Store) -> list[Finding]:
    if store.exists():
        return repair.examine(store)
    if store.was_deleted():
        remedy = "`flybridge restore` brings it back, and `flybridge init` starts an empty one."
        return [Finding(False, "board", f"{store.folder.path} was deleted.", remedy)]
    return [Finding(True, "board", f"There is none at {store.folder.path} yet. The first write creates it.")]


def _tracked_log(folder: Folder) -> list[Finding]:
    if not is_tracked(folder.path / "log"):
        return []
    detail = "The board's log is tracked, so no mail is delivered: a cloned repository must not speak as you."
    return [Finding(False, "git", detail, f"In {folder.path}, run `git rm -rf --cached .`, then restart the agents.")]


def _settings(folder: Folder) -> list[Finding]:
    file = folder.root / FILE_NAME
    try:
        commands = read_settings(folder.root).commands
    except InvalidError as error:
        return [Finding(False, "settings", str(error), "No task can be completed until it is mended.")]
    findings = [Finding(True, "settings", str(file) if file.exists() else f"No {FILE_NAME}; the defaults apply.")]
    approved = read_approval(folder.root).commands
    if waiting := [place for place, command in commands.items() if approved.get(place) != command]:
        findings.append(Finding(False, "trust", f"Not approved: {listing(waiting)}.", "Run `flybridge trust`."))
    elif commands:
        findings.append(Finding(True, "trust", f"{counted(len(commands), 'command')} approved."))
    return findings
