"""Reading the file in which a running host says whether it is busy, waiting or idle."""

import os
from contextlib import suppress
from pathlib import Path

from flybridge.hosts import registry
from flybridge.hosts.step import HostStatus
from flybridge.model.agent import Agent


def status_of(root: Agent) -> HostStatus | None:
    """Return the status of a root agent's session, or None if its host keeps none or the file cannot be understood."""
    if not (root.process and root.process.status_file and os.path.isfile(root.process.status_file)):
        return None
    if hooks := registry.hooks_of(root.host):
        with suppress(OSError, ValueError, LookupError, TypeError):
            return hooks.parse_status(Path(root.process.status_file).read_bytes(), root.host_id)
    return None
