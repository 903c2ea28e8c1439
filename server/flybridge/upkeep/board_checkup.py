"""What the doctor finds in a project: its board, what git tracks of it, its settings and its agents' transcripts."""

from contextlib import suppress

from flybridge import stored_paths
from flybridge.model.errors import InvalidError, StorageError
from flybridge.model.finding import Finding
from flybridge.model.wording import counted, listing
from flybridge.repo.tracked import is_tracked
from flybridge.review import settings_trust
from flybridge.sessions.transcripts import agent_facts
from flybridge.store.folder import Folder
from flybridge.store.recovery.deletion import DeletedError
from flybridge.store.settings import FILE_NAME
from flybridge.store.store import Store
from flybridge.store.user.trust import read_approval
from flybridge.upkeep import damage, repair


def check_project(store: Store) -> list[Finding]:
    findings = [
        *_check_board(store),
        *_check_board_above(store.folder),
        *_check_tracked_log(store.folder),
        *_check_settings(store),
    ]
    with suppress(InvalidError, StorageError):  # the findings above have reported these
        if store.exists():
            findings += _check_transcripts(store)
    return findings


def _check_board(store: Store) -> list[Finding]:
    if store.exists():
        findings = repair.examine(store)
        if findings[0].ok and (problem := damage.back_up(store)):
            findings.append(Finding(False, "backup", problem, damage.BACKUP_REMEDY))
        return findings
    try:
        store.read()  # which also tries this Python's SQLite
    except DeletedError as error:
        return [Finding(False, "board", error.cause, error.remedy)]
    except StorageError as error:
        return [Finding(False, "board", str(error))]
    return [Finding(True, "board", f"There is none at {store.folder.path} yet. The first write creates it.")]


def _check_transcripts(store: Store) -> list[Finding]:
    """Check that the transcripts of the agents that have not ended can be read.

    A session that was never prompted has no transcript yet, and is skipped.
    """
    agents = [agent for agent in store.read().agents() if agent.asked and not agent_facts.why_unread(store, agent)]
    remedy = "What it holds is not measured meanwhile. If the host's format is new, upgrade Flybridge."
    faults = [
        Finding(False, "transcript", f"{agent.name}: {fault}", remedy)
        for agent in agents
        if (fault := agent_facts.fault_in(agent))
    ]
    if faults or not agents:
        return faults
    return [Finding(True, "transcript", f"Read for {counted(len(agents), 'agent')}.")]


def _check_board_above(folder: Folder) -> list[Finding]:
    above = folder.board_above()
    if not above:
        return []
    return [Finding(True, "above", f"{above} is another board, which agents here do not see.")]


def _check_tracked_log(folder: Folder) -> list[Finding]:
    if not is_tracked(folder.path / stored_paths.LOG):
        return []
    detail = "The board's log is tracked, so no mail, rule or decision reaches agents: a clone must not speak as you."
    return [Finding(False, "git", detail, f"In {folder.path}, run `git rm -rf --cached .`, then restart the agents.")]


def _check_settings(store: Store) -> list[Finding]:
    folder, file = store.folder, store.settings_file
    try:
        commands, _, loosenings = settings_trust.proposal(store)
    except InvalidError as error:
        return [Finding(False, "settings", str(error), "No task can be completed until it is mended.")]
    if file.exists():
        findings = [Finding(True, "settings", str(file))]
    else:
        findings = [Finding(True, "settings", f"No {FILE_NAME}; the defaults apply.")]
    if loosenings:
        detail = f"The file is looser than what holds: {'; '.join(loosenings)}."
        findings.append(Finding(False, "trust", detail, "Run `flybridge trust`, or take that back in the file."))
    approved = read_approval(folder.root).commands
    if waiting := [place for place, command in commands.items() if approved.get(place) != command]:
        findings.append(Finding(False, "trust", f"Not approved: {listing(waiting)}.", "Run `flybridge trust`."))
    elif commands:
        findings.append(Finding(True, "trust", f"{counted(len(commands), 'command')} approved."))
    return findings
