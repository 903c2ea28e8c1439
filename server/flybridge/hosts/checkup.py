"""The hosts' part of `flybridge doctor`: registrations, a round trip through each, and the faults that hooks left."""

import subprocess
import tempfile
import time
from pathlib import Path

from flybridge.actions.caller import Caller
from flybridge.hosts import faults, host
from flybridge.hosts.setup import editing, round_trip
from flybridge.hosts.setup.registration import Registration
from flybridge.model.errors import ConflictError, FlybridgeError
from flybridge.model.finding import Finding
from flybridge.store.folder import Folder
from flybridge.store.recovery import deletion
from flybridge.store.store import Store

_DAY = 86_400


def check_hosts(folder: Folder) -> list[Finding]:
    findings = []
    answering: list[list[str]] = []  # a server is slow to start, so each command is tried once
    for registration in (Registration(host.load(name), folder) for name in host.names()):
        title, init = registration.host.title, f"`flybridge init --host {registration.host.name}`"
        try:
            if registration.is_set_up():
                _check_parts(registration)
                findings.append(Finding(True, title, _try_commands(registration, answering)))
            elif registration.host_is_installed():
                findings.append(Finding(True, title, "installed, but not set up for this project", f"Run {init}."))
        except (FlybridgeError, OSError, subprocess.TimeoutExpired) as problem:
            findings.append(Finding(False, title, str(problem), f"Mend what is named, and run {init}."))
    if not findings:
        findings.append(Finding(True, "hosts", "none found", "To set one up, run `flybridge init --host NAME`."))
    return [*findings, _check_faults(folder)]


def _check_parts(registration: Registration) -> None:
    """Only what `init` itself would write is ever run: a file that came with a clone could name any command."""
    for part in (registration.server(), *([registration.hooks()] if registration.host.hook_slots() else [])):
        if not editing.is_present(part):
            raise ConflictError(f"{part.file} lacks Flybridge's {part.what}.")
        if not editing.is_current(part):
            raise ConflictError(f"{part.file} has the {part.what} of another installation or board, or of an edit.")


def _try_commands(registration: Registration, answering: list[list[str]]) -> str:
    server = registration.server()
    command = server.command_in(editing.text_of(server))
    with tempfile.TemporaryDirectory(prefix="flybridge-") as name:
        scratch = Path(name).resolve()
        if command not in answering:
            round_trip.through_server(command, scratch)
            answering.append(command)
        if not registration.host.hook_slots():
            return "the server answers"
        with Store(Folder(scratch / "board", scratch, scratch)) as store:
            try:
                Caller.upkeep(store).commit(lambda _: None)
                round_trip.through_hook(registration.host, registration.hook_command(), store)
            finally:
                store.wrote = False  # a scratch board needs no backup
                deletion.forget(store.folder)
    return "the server answers, and a hook delivers a message"


def _check_faults(folder: Folder) -> Finding:
    recent = faults.since(str(folder.path), time.time() - _DAY)
    if not recent:
        return Finding(True, "hooks", "no fault in the last day")
    detail = f"{len(recent)} failed in the last day; the latest, in {recent[-1].host}: {recent[-1].text}"
    return Finding(False, "hooks", detail, f"Mend that cause, then delete {faults.faults_file(str(folder.path))}.")
