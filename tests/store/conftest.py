import pytest

from tests.support.boards import open_store


@pytest.fixture
def store(project):
    with open_store(project) as opened:
        yield opened
