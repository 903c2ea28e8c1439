"""`flybridge status`."""

from pathlib import Path

import click

from flybridge_tui.cli.base import board_option, folder_if_any, folder_of, json_option, opened


@click.command("status")
@click.option("--all", "everywhere", is_flag=True, help="Every project that has a board on this machine.")
@click.option("--short", is_flag=True, help="One line, for a prompt or a status bar.")
@json_option
@board_option
def status_command(board: Path | None, everywhere: bool, short: bool, as_json: bool) -> None:
    """Show the board at a glance, and what needs you."""
    context = click.get_current_context()
    if short and as_json:
        context.fail("--short and --json do not go together.")
    if short:
        from flybridge_tui.cli.read.short_status import print_short

        print_short(folder_if_any(board or context.obj), everywhere=everywhere)
    elif everywhere:
        from flybridge_tui.cli.read.projects import print_projects

        print_projects(folder_if_any(board or context.obj), as_json=as_json)
    else:
        from flybridge_tui.cli.read.board_status import print_board

        with folder_of(board) as folder, opened(folder) as store:
            print_board(store, as_json)
