"""Options that several commands take."""

from pathlib import Path

import click

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
board_option = click.option(
    "--board", type=click.Path(path_type=Path), help="The board's folder, if not this project's."
)
