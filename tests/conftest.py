"""Every test gets a scratch home and, when it asks, a scratch git repository with a board and a client."""

import os
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.clients import Client, Clock
from tests.support.projects import make_repository, write

_HERE = Path(__file__).parent
_SLOW = {_HERE / line for line in (_HERE / "slow.txt").read_text(encoding="utf-8").splitlines()[1:]}
_INHERITED = (
    "GIT_",
    "XDG_",
    "CLAUDE",
    "CODEX_",
    "GEMINI_",
    "COPILOT_",
    "FLYBRIDGE_SPLIT",
    "PG",
    "FLYBRIDGE_BOARD",
    "FLYBRIDGE_DATA",
    "NO_COLOR",
    "TMUX",
)


def pytest_itemcollected(item):
    if _SLOW.isdisjoint([item.path, *item.path.parents]) and not item.get_closest_marker("real_host"):
        item.add_marker("quick")


@pytest.fixture(autouse=True, scope="session")
def heeded_signals():
    """A run under `nohup` or in the background ignores signals, and every child would inherit that.

    A handler that does nothing keeps this process as deaf, and is not inherited.
    """
    for each in signal.Signals:
        if each.name in ("SIGHUP", "SIGINT") and signal.getsignal(each) == signal.SIG_IGN:
            signal.signal(each, lambda *_: None)


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_INHERITED):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    return home


@pytest.fixture
def project(tmp_path):
    if not shutil.which("git"):  # under Wine
        return write(tmp_path / "shop", "README.md", "# Shop\n").parent
    return make_repository(tmp_path / "shop")


@pytest.fixture
def clock():
    """Only the test moves it."""
    return Clock()


@pytest.fixture
def connect(project, clock):
    """Each call stands for another server process on the same board."""
    with ExitStack() as clients:
        yield lambda **options: clients.enter_context(Client(project, clock=clock, **options))


@pytest.fixture
def client(connect):
    return connect()
