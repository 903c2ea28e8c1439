"""`flybridge init`."""

from collections.abc import Sequence
from pathlib import Path

import click

from flybridge import stored_paths
from flybridge.board.caller import Caller
from flybridge.hosts import permits, registry
from flybridge.model.errors import ConflictError
from flybridge.model.wording import listing
from flybridge.setup.parts import ExcludePart, Part
from flybridge.setup.registration import Outcome, Registration, host_registrations
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.upkeep import board_copies, repair
from flybridge_tui.cli.base import say, with_folder


@click.command("init")
@click.option(
    "--host", "names", type=click.Choice(registry.names()), multiple=True, help="Only this host; may be repeated."
)
@click.option("--remove", is_flag=True, help="Take Flybridge out of the hosts' settings. The board stays.")
@with_folder
def init_command(folder: Folder, names: Sequence[str], remove: bool) -> None:
    """Create the board, and set up the agent hosts that are installed."""
    everyone = host_registrations(folder)
    named = [registration for registration in everyone if registration.host.name in names]
    outcomes = _remove(folder, named or everyone, everyone) if remove else _add(folder, named or _found(everyone))
    if problems := dict.fromkeys(outcome.problem for outcome in outcomes if outcome.problem):
        raise ConflictError(f"{' '.join(problems)} Left untouched; mend it, then run this command again.")


def _found(everyone: list[Registration]) -> list[Registration]:
    return [registration for registration in everyone if registration.host_is_installed()]


def _add(folder: Folder, registrations: list[Registration]) -> list[Outcome]:
    is_new = not (folder.path / stored_paths.HEADER).exists()
    with Store(folder) as store:
        was_deleted = store.was_deleted()
        kept = repair.start_again(store) if was_deleted else None
        Caller.person(store).commit(lambda _: None)
        copy = board_copies.copy_meant(store, None) if was_deleted else None
        above = store.board_above()
    say(f"{'Created the board' if is_new or was_deleted else 'The board is'} {_shown(folder, folder.path)}")
    if copy:
        say(f"The board that was here was deleted. `flybridge restore {copy.name}` brings it back.")
    if kept:
        say(f"What was left of the deleted board is in {_shown(folder, kept)}.")
    if above:
        say(above)
    if not registrations:
        say(f"No agent host was found. Name one with --host: {listing(registry.names())}.")
    every_outcome = []
    for registration in registrations:
        outcomes = registration.add()
        every_outcome += outcomes
        if _report(registration, "+", outcomes):
            if registration.setup.hook_slots() and not any(outcome.problem for outcome in outcomes):
                say(f"  Agents may call Flybridge's tools with no prompt, except {listing(permits.ASKING)}.")
            say(f"  Next: {registration.setup.manual_steps}")
        elif not any(outcome.problem for outcome in outcomes):
            say(f"{registration.host.title} is set up already.")
        if not any(outcome.problem for outcome in outcomes):
            _warn(registration)
    if any(outcome.changed for outcome in every_outcome):
        say("\n`flybridge` opens the dashboard, and `flybridge doctor` tests this set-up.")
    return every_outcome


def _warn(registration: Registration) -> None:
    if registration.misses_settings_in(Path.cwd()):
        say(f"  ! Start it in the project's root, {registration.folder.checkout}: from here it misses these settings.")
    for obstacle in registration.obstacles():
        if not obstacle.is_trust:  # which "Next" has asked for
            say(f"  ! {obstacle.cause} {obstacle.remedy}")


def _remove(folder: Folder, registrations: list[Registration], everyone: list[Registration]) -> list[Outcome]:
    staying = [other for other in everyone if other not in registrations and other.setup.instruction_files]
    shared = [other.instructions().file.resolve() for other in staying if other.is_set_up()]
    every_outcome = []
    for registration in reversed(registrations):
        outcomes = registration.remove(keep=shared)
        every_outcome += outcomes
        _report(registration, "-", outcomes)
    if not any(outcome.changed or outcome.problem for outcome in every_outcome):
        say("Flybridge is in no host's settings here.")
    elif folder.exists():
        say(f"\nThe board {_shown(folder, folder.path)} stays.")
    return every_outcome


def _report(registration: Registration, sign: str, outcomes: list[Outcome]) -> bool:
    """Print each part that changed, and return True if any did."""
    changed = [outcome.part for outcome in outcomes if outcome.part and outcome.changed]
    if changed:
        say(f"\n{registration.host.title}")
    for part in changed:
        say(f"  {sign} {part.what:15} {_where(registration.folder, part)}")
    return bool(changed)


def _where(folder: Folder, part: Part) -> str:
    file = _shown(folder, part.file)
    if isinstance(part, ExcludePart):
        return f"{file} (keeps {part.pattern[1:]} out of commits)"
    return file if part.file.is_relative_to(folder.checkout) else f"{file} (your own settings)"


def _shown(folder: Folder, path: Path) -> str:
    if path.is_relative_to(folder.checkout):
        return str(path.relative_to(folder.checkout))
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)
