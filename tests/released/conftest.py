import io
import os
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.released.release import Release
from tests.store.conftest import clone, database, postgres  # noqa: F401


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The release with format 1: its source from git, or the install whose Python FLYBRIDGE_TEST_RELEASED names."""
    if python := os.environ.get("FLYBRIDGE_TEST_RELEASED"):
        return Release(python)
    return release_at("4b0fe28", tmp_path_factory)


@pytest.fixture(scope="session")
def released_2(tmp_path_factory):
    """The release with format 2."""
    return release_at("a65e06e", tmp_path_factory)


def release_at(commit, tmp_path_factory):
    command = ["git", "archive", commit, "server", "tui"]
    archive = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=False)
    if archive.returncode:
        pytest.skip("this checkout lacks the released commit")
    source = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extraction_filter = getattr(tarfile, "data_filter", None)
        tar.extractall(source)
    return Release(paths=[source / "server", source / "tui"])
