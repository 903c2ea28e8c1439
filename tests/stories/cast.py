"""A Claude Code agent as Flybridge meets it: hooks around every tool, and MCP calls on the host's one connection."""

from tests.support.projects import write
from tests.support.sessions import context


class Agent:
    def __init__(self, session, server, host_id=None):
        self._session, self._server, self._id = session, server, host_id
        self.heard = []

    def spawn(self, name):
        self._session.before(self._id, "Agent", description=name)
        self._session.start(f"id-{name}", self._id)
        return Agent(self._session, self._server, f"id-{name}")

    def call(self, tool, **arguments):
        assert not self._session.before(self._id, f"mcp__flybridge__{tool}", **arguments)
        reply = self._server.call(tool, {"claudecode/toolUseId": self._session.call_id}, **arguments)
        assert not reply.is_error, reply
        self._listen()
        return reply

    def read(self, path):
        self._session.before(self._id, "Read", file_path=str(self._session.project / path))
        self._listen()

    def edit(self, path, text):
        self._session.before(self._id, "Edit", file_path=str(self._session.project / path))
        write(self._session.project, path, text)
        self._listen()

    def finish(self):
        assert not self._session.fire("SubagentStop" if self._id else "Stop", self._id)

    def _listen(self):
        if answer := self._session.after(self._id):
            self.heard.append(context(answer))
