import json

import pytest

from flybridge.formats import exporter
from flybridge.formats.importer import import_path
from tests.support.clients import Client
from tests.support.projects import write


class Desk(Client):
    """A board, with short ways to import into it and export from it."""

    def __init__(self, project, name):
        super().__init__(project, board=project / name)
        self.project = project

    def save(self, name, content):
        """A JSON document, or text as it is."""
        return write(self.project, name, content if isinstance(content, str) else json.dumps(content, indent=2))

    def load(self, path, **options):
        return import_path(self.person, path, whole_board=True, **options)

    def load_shrimp(self, *tasks):
        return self.load(self.save("data/tasks.json", {"tasks": tasks}))

    def export(self, format, workflow_id=None):
        return next(iter(exporter.render(self.store, format, workflow_id).values()))

    def export_to(self, format, name):
        return exporter.save(self.store, exporter.render(self.store, format), self.project / name)[0]

    def old(self, old_id):
        [task] = [task for task in self.board.tasks() if task.source and task.source.id == old_id]
        return task


@pytest.fixture
def desk(project):
    with Desk(project, ".flybridge") as desk:
        yield desk


@pytest.fixture
def other(project):
    with Desk(project, ".other") as desk:
        yield desk
