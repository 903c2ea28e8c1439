"""The JSON files that mirror the log for people and other programs. Only task files are ever read back."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic_core import from_json, to_json

from flybridge import stored_paths
from flybridge.model.agent import Agent
from flybridge.model.message import Message
from flybridge.model.record import Document, Key, Record
from flybridge.model.rule import Rule
from flybridge.model.task import Task
from flybridge.model.workflow import Workflow
from flybridge.store import progress
from flybridge.store.board import Board
from flybridge.store.disk import replace_file, stamp
from flybridge.store.folder import TASK_FILE, Folder
from flybridge.store.live import servers, signals
from flybridge.store.transaction import Versions

_BEHIND = " behind"  # appended to a stamp: the file is as we left it, but a later write of it failed
_STAMPS_AFTER = "SELECT id, stamp FROM tasks NOT INDEXED WHERE id > ? AND removed_in IS NULL ORDER BY id LIMIT 2000"


def content_of(record: Record) -> bytes:
    if isinstance(record, Task):
        return _task_content(record.document())
    return to_json(record.file_document(), indent=2) + b"\n"


def _task_content(document: Document) -> bytes:
    return to_json(_blank_task_file() | document, indent=2) + b"\n"


@cache
def _blank_task_file() -> Document:
    """Return the keys that every task file has, in their order and with their defaults."""
    return Task(id=0, subject="blank").file_document()


def file_of(folder: Folder, table: str, key: Key) -> Path | None:
    """Return the path of a record's JSON file, or None if records of its kind have none."""
    if table == Task.table:
        return folder.task_file(int(key))
    if table == Workflow.table:
        return folder.path / stored_paths.WORKFLOWS / f"workflow_{int(key)}.json"
    if table == Agent.table and os.path.basename(str(key)) == key:
        return folder.path / stored_paths.AGENTS / f"{key}.json"
    return None


class Files:
    """Writes the records' JSON files, and detects edits to task files by the stamp that the index keeps for each."""

    def __init__(self, folder: Folder, board: Board) -> None:
        self._folder = folder
        self._board = board
        self._prefix = os.path.join(folder.path, stored_paths.TASK_PREFIX)

    def unseen(self, task_ids: Iterable[int]) -> list[int]:
        """Return those of the task ids whose file exists and has changed since Flybridge last wrote or read it."""
        stamps = ((task_id, self._stamp_on_disk(task_id)) for task_id in task_ids)
        return [task_id for task_id, found in stamps if found and found != self._stamp(task_id).removesuffix(_BEHIND)]

    def is_behind(self, task_id: int) -> bool:
        """True if the last write of the task's file failed, so that the file is out of date."""
        return self._stamp(task_id).endswith(_BEHIND)

    def scan(self) -> list[int]:
        """Return the ids of all tasks whose file someone else has added, edited or deleted."""
        with os.scandir(self._folder.path) as entries:
            added = {int(name[1]) for entry in entries if (name := TASK_FILE.fullmatch(entry.name))}
        differing = []
        for task_id, known in self._known_stamps():
            if task_id not in added or self._stamp_on_disk(task_id) != known:
                differing.append(task_id)
            added.discard(task_id)
        return sorted({*differing, *added})

    def recognise(self, task: Task) -> bool:
        """True if the task's file has exactly the bytes that we would write, in which case its stamp is recorded.

        Such a file may have an unknown stamp because it was copied, or because a crash lost the stamp.
        """
        seen = task.removed_in is None and self._stamp_if_holding(task.id, content_of(task))
        if seen:
            self._set_stamp(task.id, seen)
        return bool(seen)

    def stamp_if_same(self, task_id: int, document: str) -> str | None:
        """Return the stamp of the task's file if it has the bytes that we would write for this JSON, or else None."""
        return self._stamp_if_holding(task_id, _task_content(from_json(document)))

    def mirrors(self, workflow: Workflow) -> bool:
        """True if the workflow's file has exactly the bytes that we would write."""
        with suppress(OSError):
            file = file_of(self._folder, workflow.table, workflow.id)
            return file is not None and file.read_bytes() == content_of(workflow)
        return False

    def set_stamps(self, stamps: Mapping[int, str]) -> None:
        self._board.index.run_many("UPDATE tasks SET stamp = ?2 WHERE id = ?1", stamps.items())

    def accept(self, stamps: dict[int, str]) -> None:
        """Note that these files have been read, so that they may be overwritten."""
        for task_id, seen in stamps.items():
            self._set_stamp(task_id, seen)
            self._board.index.run("DELETE FROM strays WHERE id = ?", task_id)
            if seen and not self._board.index.value("SELECT 1 FROM tasks WHERE id = ?", task_id):
                self._board.index.run("INSERT INTO strays VALUES (?, ?)", task_id, seen)

    def write(self, records: Versions) -> None:
        """Update these records' files, and the signal files of the agents that they concern.

        The log already has the change, so a file that cannot be written is left for the next scan.
        """
        to_signal: set[str] = set()
        for (table, key), record in records.items():
            with suppress(OSError):
                self._write(table, key, record)
            if isinstance(record, Agent):
                to_signal.add(record.name)
            elif isinstance(record, Message):
                to_signal.update(record.receipts)
            elif isinstance(record, Rule):
                to_signal.update(agent.name for agent in self._board.agents())
        for name in to_signal:
            if (agent := self._board.get(Agent, name)) and agent.host_id:
                self.write_signal(agent)

    def write_added(self, task_ids: Sequence[int]) -> None:
        """Write the files of new tasks, straight from their JSON in the index."""
        stamps = {}
        documents = self._board.task_documents(task_ids)
        for task_id, document in progress.each("Writing task files", documents, "files", len(task_ids)):
            if not os.access(file := self._file(task_id), os.F_OK):  # leave a file that was just added by hand
                try:
                    stamps[task_id] = stamp(replace_file(file, _task_content(from_json(document))))
                except OSError:
                    stamps[task_id] = _BEHIND
        if stamps:
            self.set_stamps(stamps)

    def write_signal(self, agent: Agent) -> None:
        """Write the agent's signal file, from which its hooks learn whether there is anything to do."""
        mail = self._board.inbox(agent.name)
        # If no server here follows a shared board, mail may be waiting unnoticed, so the hook must ask the board.
        unknown = bool(agent.machine) and not servers.any_alive(self._folder.path)
        signal = {
            "name": agent.name,
            "presence": agent.presence,
            "control": agent.control or "",
            "checkout": agent.checkout,
            "hooks": agent.hooks,
            "taskless": agent.taskless,
            "holds": agent.holds,
            "held_up": bool(agent.waits or agent.turn),
            "mail": unknown or bool(mail) or self._board.has_news_for(agent),
            "redirect": unknown or any(message.kind == "redirect" for message in mail),
            "urgent": any(message.urgent_for(agent.name) for message in mail),
        }
        file = Path(signals.signal_file(str(self._folder.path), agent.host_id))
        try:
            replace_file(file, to_json(signal))
        except OSError:
            with suppress(OSError):
                file.unlink()  # a hook that finds no signal asks the board itself

    def _write(self, table: str, key: Key, record: Record | None) -> None:
        if isinstance(record, Task):
            self._write_task(record)
        elif file := file_of(self._folder, table, key):
            if record:
                replace_file(file, content_of(record))
            else:
                file.unlink()

    def _write_task(self, task: Task) -> None:
        if self.unseen([task.id]):
            self.recognise(task)  # it may be our own file; if not, it is left for its edits to be adopted
            return
        try:
            if task.removed_in is None:
                self._set_stamp(task.id, stamp(replace_file(self._file(task.id), content_of(task))))
            else:
                self._folder.task_file(task.id).unlink(missing_ok=True)
        except OSError:
            self._set_stamp(task.id, self._stamp(task.id).removesuffix(_BEHIND) + _BEHIND)

    def _known_stamps(self) -> Iterator[tuple[int, str]]:
        """Yield each task id with the stamp on record for its file. They are read a page at a time, to save memory."""
        yield from self._board.index.run("SELECT id, stamp FROM strays")
        last = -1
        while page := self._board.index.run(_STAMPS_AFTER, last):
            yield from page
            last = page[-1][0]

    def _stamp(self, task_id: int) -> str:
        return self._board.index.value("SELECT stamp FROM tasks WHERE id = ?", task_id) or ""

    def _set_stamp(self, task_id: int, seen: str) -> None:
        self._board.index.run("UPDATE tasks SET stamp = ? WHERE id = ?", seen, task_id)

    def _stamp_on_disk(self, task_id: int) -> str | None:
        try:
            return stamp(os.stat(self._file(task_id)))
        except OSError:
            return None

    def _stamp_if_holding(self, task_id: int, content: bytes) -> str | None:
        with suppress(OSError):
            status = os.stat(file := self._file(task_id))
            if status.st_size == len(content):
                with open(file, "rb", buffering=0) as stream:
                    return stamp(status) if stream.read(len(content) + 1) == content else None
        return None

    def _file(self, task_id: int) -> str:
        """Return the path of a task's file as a string, since making a `Path` takes longer than a `stat` does."""
        return f"{self._prefix}{task_id}.json"
