"""Which of a host's agents is making an MCP call."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flybridge.board.agents.registration import HostIdentity
from flybridge.model.record import Document
from flybridge.store.live.signals import STAMP, take_caller


def host_identity(board: Path, meta: Mapping[str, Any], arguments: Document) -> HostIdentity | None:
    """Takes a hook's stamp out of the arguments."""
    stamp = arguments.pop(STAMP, None)
    if isinstance(call_id := meta.get("claudecode/toolUseId"), str) and (noted := take_caller(str(board), call_id)):
        return HostIdentity("claude", noted)
    turn = meta.get("x-codex-turn-metadata")
    if isinstance(thread := meta.get("threadId"), str) and isinstance(turn, dict):
        parent = turn.get("parent_thread_id")
        return HostIdentity("codex", thread, parent if isinstance(parent, str) else None)
    return HostIdentity("gemini", stamp) if isinstance(stamp, str) else None
