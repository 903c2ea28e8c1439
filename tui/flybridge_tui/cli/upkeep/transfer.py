"""The commands that bring tasks in and take them out: `import` and `export`."""

from pathlib import Path

import click

from flybridge.formats import exporter
from flybridge.formats.catalog import WRITERS
from flybridge.formats.importer import import_path
from flybridge.formats.imports.batch import ImportReport
from flybridge.hosts import registry
from flybridge.model.record import Document
from flybridge.model.task import STATUSES
from flybridge.model.wording import listing, one_line
from flybridge.runner.records import ready_tasks
from flybridge.store.store import Store
from flybridge_tui.cli.base import json_option, say, say_json, with_store
from flybridge_tui.cli.stderr import remark

_LINES_SHOWN = 20
_LINE_CHARACTERS = 2_500
_HOSTS_WITH_TASK_LISTS = ", ".join(host.title for host in registry.hosts() if registry.task_lists_of(host.name))
_IMPORT_HELP = f"""Add the tasks of a Markdown plan, another tool or an export.

PATH is a Markdown plan with checkboxes or numbered steps, a file or folder of Shrimp, Task Master, Beads,
{_HOSTS_WITH_TASK_LISTS} or .tasks, or a json export. It is only read, and tasks that an earlier import brought are not
added again.
"""


@click.command("import", help=_IMPORT_HELP)
@click.argument("path", type=click.Path(path_type=Path))
@click.option("--dry-run", is_flag=True, help="Report what would be imported, and change nothing.")
@json_option
@with_store
def import_command(store: Store, path: Path, dry_run: bool, as_json: bool) -> None:
    end = store.log.end()
    try:
        report = import_path(ready_tasks.author_of_a_command(store), path, dry_run=dry_run, whole_board=True)
    except KeyboardInterrupt:
        if store.log.end() == end:
            outcome = "Nothing was imported."
        elif store.wrote:
            outcome = "The tasks are saved already. Their files are written now, or by the next command."
        else:
            outcome = "`flybridge list` shows whether the tasks were saved."
        remark(f"Interrupted. {outcome}")
        raise
    if as_json:
        say_json(_as_document(report))
        return
    say(report.summary)
    if report.statuses:
        say("  " + ", ".join(f"{report.statuses[name]:,} {name}" for name in STATUSES if name in report.statuses))
    _say_some(list(report.revisions))
    _say_some(
        [f"Dropped: #{edge.task_id} {edge.relation} {edge.other}, which {edge.cause}." for edge in report.dropped_edges]
    )
    _say_some([f"Warning: {warning}" for warning in report.warnings])


def _as_document(report: ImportReport) -> Document:
    dropped = [edge._asdict() for edge in report.dropped_edges]
    return {"summary": report.summary, "tasks": report.tasks, **vars(report), "dropped_edges": dropped}


def _say_some(lines: list[str]) -> None:
    for line in lines[:_LINES_SHOWN]:
        say(f"  {one_line(line, _LINE_CHARACTERS)}")
    if len(lines) > _LINES_SHOWN:
        say(f"  … and {len(lines) - _LINES_SHOWN:,} more. --json lists them all.")


@click.command("export")
@click.option("--format", type=click.Choice(list(WRITERS)), default="json", show_default=True)
@click.option("--output", type=click.Path(path_type=Path), help="A file or folder to write, instead of printing.")
@click.option("--workflow", type=int, metavar="ID", help="Only this workflow.")
@with_store
def export_command(store: Store, format: str, output: Path | None, workflow: int | None) -> None:
    """Write the board as json, shrimp, mermaid or markdown.

    json is lossless. shrimp also writes conversation_log.json, if there is an --output to put it beside.
    """
    texts = exporter.render(store, format, workflow)
    if output is None or output == Path("-"):
        click.echo(next(iter(texts.values())), nl=False)
    else:
        say(f"Wrote {listing(map(str, exporter.save(store, texts, output)))}.")
