"""Reading the small files in which Claude Code keeps what its hook payloads leave out. It documents none of them."""

from __future__ import annotations

import json
import os

from flybridge.hosts.payloads import text_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json

_JOB_VARIABLE = "CLAUDE_JOB_DIR"


def config_folder() -> str:
    return os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude"


def meta_of(payload: Json, sub_agent: str) -> Json:
    """Return a sub-agent's description, parent and team. It is empty until its start hooks have returned."""
    session_folder = text_in(payload, "transcript_path").removesuffix(".jsonl")
    return _object_in(os.path.join(session_folder, "subagents", f"agent-{sub_agent}.meta.json"))


def members_of(team: str) -> list[str]:
    """Return the names in an agent team, its lead's included. The list is empty if it cannot be read."""
    settings = _object_in(os.path.join(os.path.expanduser(config_folder()), "teams", team, "config.json"))
    return [text_in(member, "name") for member in settings.get("members", ())]


def is_in_background() -> bool:
    """True if this hook's session runs under Claude Code's daemon, as after `claude --bg`."""
    return _JOB_VARIABLE in os.environ


def moved_from() -> str:
    """Return the id that this background session had in the terminal from which it was moved, or ""."""
    return text_in(_object_in(os.path.join(os.environ[_JOB_VARIABLE], "state.json")), "movedFromSessionId")


def _object_in(path: str) -> Json:
    try:
        with open(path, "rb") as file:
            return {**json.load(file)}
    except (OSError, ValueError, TypeError):
        return {}
