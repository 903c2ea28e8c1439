"""The files that git ignores and that a command would delete: hosts' settings with our hooks, and any others."""

import os
import re
from collections.abc import Collection

from flybridge.guard.checkout_copy import ask
from flybridge.guard.git_steps import is_below

_EXCLUDED_BY_INIT = r"(?m)^# flybridge init\n/(.+)$"  # as `setup.parts.ExcludePart` writes it
_REMADE = r"cache|^(node_modules|\.?venv|build|dist|target|\.tox|\.next|\.coverage|\.DS_Store)$|\.(py[co]|o|egg-info)$"


def settings_among(top: str, places: Collection[str]) -> list[str]:
    """Return the files of a checkout that `init` wrote for hosts, and that lie in these places."""
    exclude_file = ask(top, "rev-parse", "--git-path", "info/exclude").removesuffix("\n")
    paths = re.findall(_EXCLUDED_BY_INIT, _text_of(os.path.join(top, exclude_file)))
    files = {path: os.path.normpath(os.path.join(top, path)) for path in paths}
    return [path for path, file in files.items() if is_below(file, set(places)) and os.path.exists(file)]


def holds_hooks(file: str) -> bool:
    return "flybridge-hook" in _text_of(file)


def ignored_among(top: str, places: Collection[str]) -> list[str]:
    """Return the ignored files and folders of a checkout that lie in these places. A folder's path ends in a slash.

    Those that tools make again, such as caches, come last.
    """
    status = ask(top, "status", "--porcelain", "-z", "--no-renames", "--ignored=matching", "--untracked-files=normal")
    ignored = [entry[3:] for entry in status.split("\0") if entry.startswith("!! ")]
    deleted = set(places)
    return sorted((path for path in ignored if is_below(os.path.normpath(os.path.join(top, path)), deleted)), key=_rank)


def _rank(path: str) -> tuple[bool, int, str]:
    parts = path.rstrip("/").split("/")
    return any(re.search(_REMADE, part) for part in parts), len(parts), path


def _text_of(file: str) -> str:
    try:
        with open(file, encoding="utf-8", errors="replace") as stream:
            return stream.read()
    except OSError:
        return ""
