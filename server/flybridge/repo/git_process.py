"""The settings, environment and time-out of every git call. Hooks use this, so it imports only the standard library."""

from __future__ import annotations

import os
import subprocess

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

TIMEOUT_SECONDS = 300
SETTINGS = ("-c", "core.fsmonitor=false", "-c", "core.quotePath=false", "-c", "gc.auto=0")
# Without optional locks, we never get in the way of the person's own git.
ENVIRONMENT = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
# Git sets these variables for its hooks. If a hook runs Flybridge, they would point every call at its repository.
INHERITED = (
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_PREFIX"),
    "GIT_LITERAL_PATHSPECS",
)


def run(
    cwd: str | os.PathLike[str],
    arguments: Sequence[str],
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = TIMEOUT_SECONDS,
) -> subprocess.CompletedProcess[bytes]:
    inherited = {name: os.environ.get(name, "") for name in os.environ if name not in INHERITED}
    return subprocess.run(
        ["git", *SETTINGS, *arguments],
        cwd=cwd,
        env={**inherited, **ENVIRONMENT, **(env or {})},
        input=stdin,
        capture_output=True,
        timeout=timeout,
        check=False,
    )
