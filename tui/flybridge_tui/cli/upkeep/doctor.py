"""`flybridge doctor`: check the board, the settings and the hosts, and repair the board."""

import click

from flybridge.model.finding import Finding
from flybridge.model.wording import counted
from flybridge.setup.host_checkup import check_hosts
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import board_checkup, repair
from flybridge.upkeep.recent_failures import check_failures
from flybridge_tui.cli.base import json_option, say, say_json, with_folder


@click.command("doctor")
@click.option("--repair", "mend", is_flag=True, help="Mend the board. Whatever is replaced is kept in damaged/.")
@json_option
@with_folder
def doctor_command(folder: Folder, mend: bool, as_json: bool) -> None:
    """Check the board, the settings and the hosts' set-up."""
    with Store(folder) as store:
        findings = []
        if mend and folder.exists():
            findings += [Finding(True, "repair", step) for step in repair.repair(store)]
        findings += [*board_checkup.check_project(store), *check_hosts(folder), check_failures(folder)]
    if as_json:
        say_json([finding._asdict() for finding in findings])
    else:
        _print(findings)
    if problems := sum(not finding.ok for finding in findings):
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")


def _print(findings: list[Finding]) -> None:
    width = max(len(finding.subject) for finding in findings)
    for finding in findings:
        if not finding.ok:
            mark, colour = "✘", "red"
        elif finding.remedy:  # not broken, but there is something to do or to find out
            mark, colour = "•", "yellow"
        else:
            mark, colour = "✔", "green"
        click.secho(f"{mark} ", fg=colour, nl=False)
        say(f"{finding.subject:{width}}  {finding.detail}")
        if finding.remedy:
            say(f"  {'':{width}}  → {finding.remedy}")
