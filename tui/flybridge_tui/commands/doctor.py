"""`flybridge doctor`: check the board, the settings and the hosts, and repair the board."""

import click

from flybridge.actions.upkeep import repair
from flybridge.hosts.checkup import check_hosts
from flybridge.model.errors import InvalidError
from flybridge.model.finding import Finding
from flybridge.model.wording import counted, listing
from flybridge.repo.tracked import is_tracked
from flybridge.store.folder import Folder
from flybridge.store.recovery.backups import backups_of
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.store import Store
from flybridge.store.trust import read_approval
from flybridge_tui.commands.base import json_option, say, say_json, with_folder


@click.command("doctor")
@click.option("--repair", "mend", is_flag=True, help="Mend the board. Whatever is replaced is kept in damaged/.")
@json_option
@with_folder
def doctor_command(folder: Folder, mend: bool, as_json: bool) -> None:
    """Check the board, the settings and the hosts' set-up."""
    with Store(folder) as store:
        done = repair.repair(store) if mend and folder.exists() else []
        findings = [Finding(True, "repair", step) for step in done]
        findings += [*_board(store), *_tracked_log(folder), *_settings(folder), *check_hosts(folder)]
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        _print(findings)
    if problems := sum(not finding.ok for finding in findings):
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")


def _print(findings: list[Finding]) -> None:
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        click.secho("✔ " if finding.ok else "✘ ", fg="green" if finding.ok else "red", nl=False)
        say(f"{finding.subject:{width}}  {finding.detail}")
        if finding.remedy:
            say(f"  {'':{width}}  → {finding.remedy}")


def _board(store: Store) -> list[Finding]:
    if store.exists():
        return repair.examine(store)
    if backups_of(store.folder):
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
