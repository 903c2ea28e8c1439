"""The demo's throwaway surroundings: a folder, an environment cut off from the user's, and a git repository."""

import os
import signal
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from flybridge.repo import repository
from flybridge_tui.demo import shop

_GIT_CONFIG = """\
[user]
    name = Flybridge demo
    email = demo@example.com
[core]
    excludesFile =
    attributesFile =
"""
_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder, in which this process and its children keep all user data and sockets meanwhile."""
    place = "/tmp" if sys.platform == "darwin" else None  # the usual one is too long for a socket's path
    with _signals_as_exit(), tempfile.TemporaryDirectory(prefix="flybridge-demo-", dir=place) as name:
        folder = Path(name).resolve()
        (folder / "gitconfig").write_text(_GIT_CONFIG, encoding="utf-8")
        with _environment(
            FLYBRIDGE_DATA_HOME=str(folder / "data"),
            XDG_RUNTIME_DIR=str(folder),
            CLAUDE_CONFIG_DIR=str(folder),
            GIT_CONFIG_GLOBAL=str(folder / "gitconfig"),
            GIT_CONFIG_NOSYSTEM="1",
        ):
            yield folder


def make_repository(root: Path, release: Path) -> None:
    """Make the shop's repository, with a worktree of its last release in the folder `release`."""
    _write_files(root, shop.RELEASED_FILES)
    repository.create(root, "main", "Add tax to prices")
    _write_files(root, shop.FILES)
    with repository.opened(root) as repo:
        repo.git.worktree("add", "-b", shop.RELEASE_BRANCH, str(release))
        repo.git.add(all=True)
        repo.git.commit(message="Sign in with a password")


def _write_files(root: Path, files: Mapping[str, str]) -> None:
    for path, text in files.items():
        write_file(root / path, text)


def write_file(file: Path, text: str) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def _environment(**variables: str) -> Iterator[None]:
    ours = ("GIT_", "FLYBRIDGE_", "CLAUDE", *variables)
    users = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith(ours)}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(users)


@contextmanager
def _signals_as_exit() -> Iterator[None]:
    """Turn the signals that would kill this process into an exit, so that its clean-up runs."""

    def leave(number: int, _: object) -> None:
        for ending in _ENDINGS:
            signal.signal(ending, signal.SIG_IGN)  # a closed terminal sends several
        raise SystemExit(128 + number)

    endings = _ENDINGS if threading.current_thread() is threading.main_thread() else []
    handlers = {ending: signal.signal(ending, leave) for ending in endings}
    try:
        yield
    finally:
        for ending, handler in handlers.items():
            signal.signal(ending, handler)
