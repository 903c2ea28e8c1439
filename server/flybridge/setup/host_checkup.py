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
from flybridge.hosts import host
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.finding import Finding
from flybridge.model.wording import duration, listing
from flybridge.setup import file_edits, round_trip
from flybridge.setup.parts import HooksPart
from flybridge.setup.registration import Registration
from flybridge.store.folder import Folder
from flybridge.store.live import activity
from flybridge.store.store import Store
from flybridge.store.user import known_boards


def check_hosts(folder: Folder) -> list[Finding]:
    findings = []
    answering: list[list[str]] = []  # a server is slow to start, so each command is tried once
    agents = _agents(folder)
    for registration in (Registration(host.load(name), folder) for name in host.names()):
        title, init = registration.host.title, f"`flybridge init --host {registration.host.name}`"
        try:
            if registration.is_set_up():
                _check_parts(registration)
                findings.append(Finding(True, title, _try_commands(registration, answering)))
                if lacking := _lacking(registration):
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
    """Only what `init` itself would write is ever run: a file that came with a clone could name any command."""
    server = replace(registration.server(), defaults={})
    for part in (server, *([registration.hooks()] if registration.host.hook_slots() else [])):
        if not file_edits.is_present(part):
            raise ConflictError(f"{part.file} lacks Flybridge's {part.what}.")
        if not (_hooks_serve(registration, part) if isinstance(part, HooksPart) else file_edits.is_current(part)):
            raise ConflictError(f"{part.file} has the {part.what} of another installation or board, or of an edit.")


def _hooks_serve(registration: Registration, part: HooksPart) -> bool:
    """An earlier `init` wrote fewer, but all that steering needs."""
    ours = registration.hook_command()
    by_event = part.commands_in(file_edits.text_of(part))
    moments = {registration.host.events.get(event) for event, commands in by_event.items() if ours in commands}
    all_ours = all(command.startswith(ours) for commands in by_event.values() for command in commands)
    return all_ours and moments >= {"start", "prompt", "before", "after", "finish", "end"}


def _lacking(registration: Registration) -> str:
    parts = (choose() for choose in registration.choices())
    return listing(f"the {part.what}" for part in parts if not file_edits.is_current(part))


def _check_use(registration: Registration, agents: list[Agent] | None) -> Iterator[Finding]:
    """That our commands answer does not show that the host runs them."""
    title, folder = registration.host.title, registration.folder
    if registration.misses_settings_in(Path.cwd()):
        yield Finding(
            True, title, "reads no settings above the folder that it starts in", f"Start it in {folder.checkout}."
        )
    if not registration.host.hook_slots():
        yield Finding(True, title, "whether it starts the server is not known", registration.host.left_to_do)
        return
    own = [agent for agent in agents or () if agent.host == registration.host.name and agent.hooks]
    heard = max((activity.last_seen(str(folder.path), agent.name) for agent in own), default=0)
    ran_these_hooks = heard > registration.hooks().file.stat().st_mtime
    obstacles = registration.obstacles()
    for obstacle in obstacles:
        yield Finding(obstacle.is_trust and ran_these_hooks, title, obstacle.cause, obstacle.remedy)
    if heard:
        yield Finding(True, title, f"last heard from {duration(time.time() - heard)} ago")
    else:
        detail = (
            "not heard from on this computer" if agents is not None else "the board cannot say when it was heard from"
        )
        yield Finding(True, title, detail, "Start a session in this project, then run `flybridge doctor` again.")


def _agents(folder: Folder) -> list[Agent] | None:
    """None if the board cannot be read, which the board's own check reports."""
    try:
        with Store(folder) as store:
            return store.read().every(Agent) if store.exists() else []
    except (FlybridgeError, OSError):
        return None


def _try_commands(registration: Registration, answering: list[list[str]]) -> str:
    server = registration.server()
    command = server.command_in(file_edits.text_of(server))
    with tempfile.TemporaryDirectory(prefix="flybridge-") as name:
        scratch = Path(name).resolve()
        if command not in answering:
            round_trip.through_server(command, scratch)
            answering.append(command)
        if not registration.host.hook_slots():
            return "the server answers"
        (scratch / "board" / stored_paths.LOG).mkdir(
            parents=True
        )  # so it is local, even if the environment names a database
        with Store(Folder(scratch / "board", scratch, scratch)) as store:
            try:
                Caller.upkeep(store).commit(lambda _: None)
                round_trip.through_hook(registration.host, registration.hook_command(), store)
            finally:
                store.wrote = False  # a scratch board needs no backup
                with suppress(OSError):
                    known_boards.forget(store.folder)
    return "the server answers, and a hook delivers a message"
