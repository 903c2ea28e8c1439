"""Telling the person's own terminal from an agent's shell or a script, which can run `flybridge` too."""

import os

from flybridge.hosts import registry
from flybridge.hosts.host_input import NoWayInError
from flybridge.store.live import processes
from flybridge.store.location import TOKEN_VARIABLE


def check_is_the_person() -> None:
    """Raise NoWayInError unless this process has a terminal, and no agent's host has started it."""
    if not (os.isatty(0) or os.isatty(1)):
        raise NoWayInError("it was not sent from a terminal")
    every_hooks = [hooks for name in registry.names() if (hooks := registry.hooks_of(name))]
    marks = [TOKEN_VARIABLE, *(hooks.shell_variable for hooks in every_hooks)]
    is_marked = any(mark in os.environ for mark in marks)
    if is_marked or any(hooks.is_host_process(*above) for above in processes.ancestors() for hooks in every_hooks):
        raise NoWayInError("it was sent from inside an agent's host")
