"""The hosts' part of `flybridge doctor`: the set-up, a round trip through it, and its real use."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flybridge import stored_paths
from flybridge.board.caller import Caller
from flybridge.hosts import registry
from flybridge.hosts.host_hooks import HostHooks
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.finding import Finding
from flybridge.model.wording import duration, listing
from flybridge.setup import file_edits, round_trip
from flybridge.setup.parts import HooksPart, Part
from flybridge.setup.registration import Registration, host_registrations
from flybridge.store.folder import Folder
from flybridge.store.live import activity
from flybridge.store.store import Store
from flybridge.store.user import known_boards


def check_hosts(folder: Folder) -> list[Finding]:
    """Return the findings about every host that is installed or set up."""
    findings = []
    working_servers: list[list[str]] = []  # a server is slow to start, so each command is tried once
    agents = _agents(folder)
    for registration in host_registrations(folder):
        title, init = registration.host.title, f"`flybridge init --host {registration.host.name}`"
        try:
            if registration.is_set_up():
                _check_parts(registration)
                findings.append(Finding(True, title, _try_commands(registration, working_servers)))
                if lacking := _outdated_parts(registration):
                    findings.append(Finding(True, title, f"`init` would now add to {lacking}", f"Run {init} again."))
                findings += _check_use(registration, agents)
            elif registration.host_is_installed():
                findings.append(Finding(True, title, "installed, but not set up for this project", f"Run {init}."))
        except subprocess.TimeoutExpired as hang:
            detail = f"The hook hangs: it gave no answer for {hang.timeout:.0f} s."
            findings.append(Finding(False, title, detail, f"Install Flybridge again, and run {init}."))
        except (FlybridgeError, OSError) as problem:
            findings.append(Finding(False, title, str(problem), f"Mend what is named, and run {init}."))
    if not findings:
        findings.append(Finding(True, "hosts", "none found", "To set one up, run `flybridge init --host NAME`."))
    return findings


def _check_parts(registration: Registration) -> None:
    """Raise unless the server and the hooks are registered as `init` would register them.

    Only such commands are ever run here, since a file that came with a clone could name any command.
    """
    parts: list[Part] = [replace(registration.server(), defaults={})]
    if registration.setup.hook_slots():
        parts.append(registration.hooks())
    for part in parts:
        if not file_edits.is_present(part):
            raise ConflictError(f"{part.file} lacks Flybridge's {part.what}.")
        if isinstance(part, HooksPart):
            is_ours = _hooks_suffice(registration, part)
        else:
            is_ours = file_edits.is_current(part)
        if not is_ours:
            raise ConflictError(f"{part.file} has the {part.what} of another installation or board, or of an edit.")


def _hooks_suffice(registration: Registration, part: HooksPart) -> bool:
    """True if the hooks run our command, and cover all that steering needs. An earlier `init` wrote fewer."""
    events = _hooks_of(registration).events
    ours = registration.hook_command()
    by_event = part.commands_in(file_edits.text_of(part))
    moments = {
        events.get(event) for event, commands in by_event.items() if any("--wake" not in one for one in commands)
    }
    all_ours = all(command.startswith(ours) for commands in by_event.values() for command in commands)
    return all_ours and moments >= {"start", "prompt", "before", "after", "finish", "end"}


def _hooks_of(registration: Registration) -> HostHooks:
    hooks = registry.hooks_of(registration.host.name)
    assert hooks, "A host whose set-up has hook slots needs a hooks.py."
    return hooks


def _outdated_parts(registration: Registration) -> str:
    """Return the names of the parts that `init` would change now, such as "the hooks", or ""."""
    parts = (make_part() for make_part in registration.part_makers())
    return listing(f"the {part.what}" for part in parts if not file_edits.is_current(part))


def _check_use(registration: Registration, agents: list[Agent] | None) -> Iterator[Finding]:
    """Yield findings on whether the host really runs our commands: what keeps it from that, and when it last did."""
    title, folder = registration.host.title, registration.folder
    if registration.misses_settings_in(Path.cwd()):
        yield Finding(
            True, title, "reads no settings above the folder that it starts in", f"Start it in {folder.checkout}."
        )
    if not registration.setup.hook_slots():
        yield Finding(True, title, "whether it starts the server is not known", registration.setup.manual_steps)
        return
    own = [agent for agent in agents or () if agent.host == registration.host.name and agent.hooks]
    heard = max((activity.last_seen(str(folder.path), agent.name) for agent in own), default=0)
    ran_these_hooks = heard > registration.hooks().file.stat().st_mtime
    obstacles = registration.obstacles()
    for obstacle in obstacles:
        yield Finding(obstacle.is_trust and ran_these_hooks, title, obstacle.cause, obstacle.remedy)
    if heard:
        yield Finding(True, title, f"last heard from {duration(time.time() - heard)} ago")
        return
    if agents is None:
        detail = "the board cannot say when it was heard from"
    else:
        detail = "not heard from on this computer"
    yield Finding(True, title, detail, "Start a session in this project, then run `flybridge doctor` again.")


def _agents(folder: Folder) -> list[Agent] | None:
    """Return the board's agents, or None if it cannot be read. The board's own check reports that."""
    try:
        with Store(folder) as store:
            return store.read().every(Agent) if store.exists() else []
    except (FlybridgeError, OSError):
        return None


def _try_commands(registration: Registration, working_servers: list[list[str]]) -> str:
    """Run the server and the hook on a scratch board, and return what worked, in words. Raises if one fails."""
    server = registration.server()
    command = server.command_in(file_edits.text_of(server))
    with tempfile.TemporaryDirectory(prefix="flybridge-") as name:
        scratch = Path(name).resolve()
        if command not in working_servers:
            round_trip.through_server(command, scratch)
            working_servers.append(command)
        if not registration.setup.hook_slots():
            return "the server answers"
        # With a log folder the board is local, even if the environment names a database.
        (scratch / "board" / stored_paths.LOG).mkdir(parents=True)
        with Store(Folder(scratch / "board", scratch, scratch)) as store:
            try:
                Caller.upkeep(store).commit(lambda _: None)
                round_trip.through_hook(_hooks_of(registration), registration.hook_command(), store)
            finally:
                store.wrote = False  # a scratch board needs no backup
                with suppress(OSError):
                    known_boards.forget(store.folder)
    return "the server answers, and a hook delivers a message"
