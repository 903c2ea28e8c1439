"""The `flybridge` command. A subcommand loads only when it runs, so light ones import neither mcp nor textual."""

import gc
import io
import sys
from importlib import import_module
from pathlib import Path

import click

from flybridge import __version__
from flybridge.model.errors import FlybridgeError

# The sections of the help, with the module of each command. A module's function is `<command>_command`.
SECTIONS = {
    "Start": {"demo": "demo", "init": "upkeep.init", "serve": "serve", "call": "call"},
    "Read": {"status": "read.status"}
    | dict.fromkeys(("list", "show"), "read.tasks")
    | {"agents": "read.agents", "sessions": "read.sessions", "diff": "read.diff", "log": "read.log"}
    | {"why": "read.why"},
    "Plan": dict.fromkeys(("add", "edit"), "work.task_edits"),
    "Steer": {"run": "work.run"}
    | dict.fromkeys(("send", "pause", "resume", "stop"), "work.controls")
    | {"rule": "work.rules"},
    "Judge": dict.fromkeys(("check", "approve", "reject", "reopen", "merge", "discard"), "work.verdicts"),
    "One task's lines": dict.fromkeys(("commit", "undo", "redo"), "work.lines"),
    "Data and upkeep": {
        "import": "upkeep.transfer",
        "export": "upkeep.transfer",
        "restore": "upkeep.restore",
        "forget": "upkeep.forget",
        "doctor": "upkeep.doctor",
        "trust": "upkeep.trust",
        "share": "upkeep.share",
        "completion": "completion",
    },
}
_MODULES = {name: module for section in SECTIONS.values() for name, module in section.items()}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            if ctx.resilient_parsing:  # a shell asks for completions
                return None
            from flybridge.model.wording import nearest

            ctx.fail(f"There is no command '{cmd_name}'.{nearest(cmd_name, _MODULES)}")
        command: click.Command = getattr(import_module(f"{__name__}.{_MODULES[cmd_name]}"), f"{cmd_name}_command")
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the subcommand, and refuse extra arguments with advice to use quotes.

        Extra arguments are nearly always a text without its quotes, and click's own error does not say so.
        """
        name, command, rest = super().resolve_command(ctx, args)
        if command and not (ctx.resilient_parsing or isinstance(command, click.Group)):
            trial = command.make_context(name, list(rest), ctx, allow_extra_args=True)
            if trial.args:
                trial.fail(f"Too many arguments ({' '.join(trial.args)}). Put a text of several words in quotes.")
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:10}", command.get_short_help_str(66)) for name, command in commands.items()]
                )


@click.group(cls=_Commands, invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.option("--board", type=click.Path(path_type=Path), help="The board's folder, if not this project's.")
@click.option("--all", "overview", is_flag=True, help="Open the overview of all projects.")
@click.version_option(__version__, message="flybridge %(version)s")
@click.pass_context
def flybridge(context: click.Context, board: Path | None, overview: bool) -> None:
    """See what each coding agent is doing, and correct one in time. With no command, open the dashboard."""
    context.obj = board
    if context.invoked_subcommand is None:
        from flybridge_tui.cli.dashboard import open_dashboard

        open_dashboard(board, overview=overview)
    elif overview:
        context.fail("--all opens the dashboard, and takes no command. To print, run `flybridge status --all`.")


def main() -> None:
    """Exit 0 on success, 1 on a refusal and 2 on wrong usage, with one line on stderr."""
    gc.set_threshold(50_000, 20, 20)  # by default, a tenth of start-up goes on looking for garbage among the imports
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    try:
        sys.exit(flybridge.main(prog_name="flybridge", standalone_mode=False))
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "flybridge"
        _fail(f"{error.format_message()} See `{command} --help`.", 2)
    except (FlybridgeError, click.ClickException, OSError) as error:
        _fail(str(error), 1)
    except click.Abort:
        sys.exit(130)
    finally:
        gc.freeze()  # skips Python's slow last collections, which free memory that is about to go anyway


def _fail(message: str, exit_code: int) -> None:
    from flybridge.model.wording import one_line

    click.echo(f"flybridge: {one_line(message, 2000)}", err=True)
    sys.exit(exit_code)
