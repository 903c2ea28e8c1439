import pytest

from tests.support.boards import open_store
from tests.support.postgres import running_postgres, why_unavailable
from tests.support.projects import git


@pytest.fixture
def store(project):
    with open_store(project) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    if reason := why_unavailable():
        pytest.skip(reason)
    with running_postgres(durable=False) as server:
        yield server


@pytest.fixture
def database(postgres, monkeypatch):
    """An empty database, which the environment names."""
    if not postgres.running:
        postgres.start()
    postgres.run("DROP TABLE IF EXISTS flybridge_lines, flybridge_patches, flybridge_boards")
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", postgres.url)
    return postgres


@pytest.fixture
def clone(project, tmp_path):
    """The project as another machine has it."""
    git(tmp_path, "clone", "-q", project, "clone")
    return tmp_path / "clone"
