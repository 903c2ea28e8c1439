"""Which hosts can be started in a project, and on what terms."""

import shutil
from dataclasses import replace

from flybridge.hosts import registry
from flybridge.hosts.host import Host
from flybridge.model.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from flybridge.model.settings import RunSettings
from flybridge.model.wording import listing, nearest, one_line
from flybridge.setup.registration import Registration
from flybridge.store.folder import Folder
from flybridge.store.settings import FILE_NAME, read_settings
from flybridge.store.user.trust import read_approval


def trusted_settings(folder: Folder) -> RunSettings:
    settings, approved = read_settings(folder.root).run, read_approval(folder.root).commands
    if waiting := [place for place, text in settings.commands.items() if approved.get(place) != text]:
        raise ForbiddenError(f"Not approved in {FILE_NAME}: {listing(waiting)}. `flybridge trust` shows that and asks.")
    return settings


def startable() -> dict[str, Host]:
    """Return the hosts that have a launcher, by name."""
    launchers = registry.launchers()
    return {host.name: host for host in registry.hosts() if host.name in launchers}


def candidates(folder: Folder, *, in_window: bool) -> list[Host]:
    """Return the host that the settings name, or else all that are installed and set up here."""
    if name := trusted_settings(folder).host:
        return [named(name)]
    installed = [host for host in startable().values() if shutil.which(host.program)]
    if not installed:
        programs = listing(host.program for host in startable().values())
        raise NotFoundError(f"No host is installed: none of {programs} is on the PATH.")
    set_up = [host for host in installed if registration(host, folder).is_set_up()] or installed[:1]
    return [host for host in set_up if in_window or _runs_headless(host)] or set_up[:1]


def choose(folder: Folder, name: str | None, *, in_window: bool) -> Host:
    hosts = [named(name)] if name else candidates(folder, in_window=in_window)
    if len(hosts) > 1:
        raise InvalidError(
            f"{listing(host.name for host in hosts)} are set up here. "
            f"Choose one with --host, or as host under [run] in {FILE_NAME}."
        )
    refuse_unready(hosts[0], folder, in_window=in_window)
    return hosts[0]


def named(name: str) -> Host:
    if name not in (hosts := startable()):
        hint = nearest(name, hosts, 0.7)
        raise InvalidError(f"'{one_line(name, 60)}' cannot be started.{hint} The hosts are {listing(hosts)}.")
    return hosts[name]


def refuse_unready(host: Host, folder: Folder, *, in_window: bool) -> None:
    """Raise unless the host is installed and would run our hooks. Without them, nobody would see the agent."""
    settings, setup = trusted_settings(folder), registration(host, folder)
    for name in settings.args if isinstance(settings.args, dict) else ():
        named(name)
    if not shutil.which(host.program):
        raise NotFoundError(f"{host.title} is not installed: there is no `{host.program}` on the PATH.")
    if not in_window and not _runs_headless(host):
        raise ConflictError(f"{host.title} can ask for permission only in a terminal. Run this inside tmux.")
    if not setup.is_set_up():
        raise ConflictError(f"{host.title} is not set up for this project. Run `flybridge init --host {host.name}`.")
    for obstacle in setup.obstacles():
        if not (obstacle.is_trust and settings.args_for(host.name)):  # which may give the trust
            raise ConflictError(f"{host.title} was not started. {obstacle.cause} {obstacle.remedy}")


def registration(host: Host, folder: Folder) -> Registration:
    return Registration(registry.setup_of(host.name), replace(folder, checkout=folder.root))


def _runs_headless(host: Host) -> bool:
    return registry.launchers()[host.name].runs_headless
