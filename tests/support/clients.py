"""A connection in this process with the interface of `Server`: the real tools, store and git, without the start-up."""

import json
import time

from flybridge.board.caller import Caller
from flybridge.store.folder import Folder
from flybridge.store.store import Store
from flybridge.tools.catalog import TOOL_SETS
from flybridge.tools.connection import Connection
from tests.support.servers import Server


class Clock:
    """Stands still until it is advanced. Several clients may share one."""

    def __init__(self, now=None):
        self.now = float(int(time.time())) if now is None else now

    def __call__(self):
        return self.now

    def advance(self, *, seconds=0, minutes=0, days=0):
        self.now += seconds + minutes * 60 + days * 86_400


class Client(Server):
    """`with Client(project) as client: client.list_tasks()`. Closing it is the end of its server process.

    No upkeep runs, so the board changes only through calls.
    """

    def __init__(self, project, *, board=None, tools="all", clock=None, has_process=True):
        self.store = Store(Folder.find(board, cwd=project), clock)
        self.person = Caller.person(self.store)
        self.connection = Connection(self.store, TOOL_SETS[tools], has_process=has_process)

    @property
    def board(self):
        return self.store.read()

    def add(self, *tasks, **arguments):
        """Create tasks, each given as a name or as split_tasks takes it, and return their ids."""
        drafts = [{"name": task} if isinstance(task, str) else task for task in tasks]
        return [task["id"] for task in self.split_tasks(tasks=drafts, **arguments)["tasks"]]

    def events(self, *types):
        return self.board.history.events(types=types)

    def request(self, method, params=None):
        assert method == "tools/call", "only a real server answers the rest of the protocol"
        params = json.loads(json.dumps(params))
        reply = self.connection.call(params["name"], params["arguments"], params.get("_meta"))
        return {"content": [{"text": text} for text in reply.blocks], "isError": reply.is_error}

    def kill(self):
        self.close()

    def close(self):
        self.connection.close()
        self.store.close()
