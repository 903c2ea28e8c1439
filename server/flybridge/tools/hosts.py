"""Finding out which of a host's agents makes an MCP call."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from flybridge.board.agents.registration import HostIdentity
from flybridge.hosts import registry
from flybridge.hosts.host_hooks import HostHooks
from flybridge.hosts.step import STAMP
from flybridge.model.record import Document


def host_identity(board: Path, meta: Mapping[str, Any], arguments: Document) -> HostIdentity | None:
    """Return the agent that the call's `_meta` or a hook's stamp names, or None. Removes the stamp from `arguments`."""
    stamp = arguments.pop(STAMP, None)
    if meta:  # a call from the shell has none, and need not wait for every host's hooks to load
        for hooks in _all_hooks():
            if caller := hooks.mcp_caller(meta, str(board)):
                return HostIdentity(hooks.host.name, *caller)
    if isinstance(stamp, str):
        host, _, agent = stamp.partition(":")
        if agent and host in registry.names():
            return HostIdentity(host, agent)
    return None


@cache
def _all_hooks() -> list[HostHooks]:
    return [hooks for name in registry.names() if (hooks := registry.hooks_of(name))]
