"""Notices that a transcript begins with a copy of another that the board knows, so that no request counts twice.

Some hosts mark what a fork has copied, and their readers leave it out. Others keep the requests' ids and times.
"""

from contextlib import closing, suppress
from pathlib import Path

from flybridge.hosts.transcript_entries import Usage
from flybridge.hosts.transcript_reader import Reader
from flybridge.model.agent import Agent
from flybridge.sessions.transcripts.ledger import Cursor
from flybridge.store.store import Store

_MOST_SEARCHED = 100  # transcripts, the latest first


class CopyFinder:
    def __init__(self, store: Store, agent: Agent, reader: type[Reader]) -> None:
        self._store, self._agent, self._reader = store, agent, reader
        self._request_ids: dict[str, set[str]] = {}  # by transcript

    def follow(self, cursor: Cursor, usage: Usage, when: float) -> None:
        """Keep `cursor.originals` filled for as long as the transcript's requests are copies."""
        if not usage.request_id:
            return
        if cursor.originals is None:
            candidates = self._earlier_transcripts(cursor, when)
            cursor.originals = [file for file in candidates if self._mentions(file, usage.request_id)]
        cursor.originals = [file for file in cursor.originals if usage.request_id in self._requests_in(file)]
        cursor.has_copied |= bool(cursor.originals)

    def _earlier_transcripts(self, cursor: Cursor, first_request: float) -> list[str]:
        """Return the agent's own earlier transcripts and, if the request is older than the agent, other agents' too."""
        agent = self._agent
        files: list[str] = []
        if cursor.file in agent.transcripts:
            files += agent.transcripts[: agent.transcripts.index(cursor.file)]
        if first_request < agent.created_at:
            for other in sorted(self._store.read().every(Agent), key=lambda other: -other.created_at):
                is_earlier = other.created_at < agent.created_at and other.seen_at >= first_request - 86_400
                if is_earlier and other.host == agent.host and other.name != agent.name:
                    files += other.transcripts
        return [file for file in files[:_MOST_SEARCHED] if file != cursor.file]

    def _mentions(self, file: str, request_id: str) -> bool:
        wanted = request_id.encode()
        with suppress(OSError), closing(self._reader.open(Path(file))) as transcript:
            return any(wanted in line for line, _ in transcript.lines(0))
        return False

    def _requests_in(self, file: str) -> set[str]:
        if file not in self._request_ids:
            found = self._request_ids[file] = set()
            reader = self._reader.of(Path(file), "", {})
            with suppress(OSError), closing(reader.open(Path(file))) as transcript:
                for line, _ in transcript.lines(0):
                    found.update(entry.request_id for entry in reader.read(line) if isinstance(entry, Usage))
        return self._request_ids[file]
