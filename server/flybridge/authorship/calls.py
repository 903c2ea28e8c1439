"""The record of a tool call, from when it opens until its changes have been seen: a file in `activity/calls/`.

Hooks run this around every tool call, so it imports next to nothing, and its records are plain classes.
"""

from __future__ import annotations

import json
import os
import time

from flybridge import stored_paths, system
from flybridge.edits.rewrite import Write
from flybridge.store.live.signals import file_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Json = dict[str, Any]
    Outcome = Literal["ended", "refused", "abandoned"]
    State = Literal["opened", "asked", "running"] | Outcome

BATCH_SECONDS = 5  # a call that opens this much later than another belongs to a later batch
OUTCOMES = ("ended", "refused", "abandoned")


class Reach:
    """Which files a call can change, and for which agent and tasks those changes count."""

    def __init__(self, author: str, *, is_command: bool) -> None:
        self.author = author  # the agent's name. Empty for a merge, whose lines are git's
        self.is_command = is_command  # an edit tool changes nothing but its `writes`
        self.tasks: dict[str, list[int]] = {}  # by each checkout that it can change: the tasks that get the changes
        self.writes: list[Write] = []
        self.may_write_more = False  # these four are as in `shell.effects.Effects`
        self.brings_from_git = False
        self.writes_at_once = True
        self.goes_on = False

    def writes_to(self, file: str) -> list[Write]:
        return [write for write in self.writes if write.covers(file)]


class Call:
    """One call of one agent.

    It is `opened` once a hook has seen it, `asked` while a permission prompt waits, and `running` if a hook saw that
    allowed. It is `ended` if the host says that it returned, `refused` if it is known not to have run, and `abandoned`
    if its turn was over first, which leaves open whether it ran.
    """

    def __init__(self, agent: str, call_id: str, key: str, reach: Reach | None = None) -> None:
        self.agent = agent  # the host's id of the agent
        self.id = call_id  # the host's id of the call, or a digest of the call if the host gives none
        self.key = key  # matches a permission prompt to its call, since a prompt carries no id
        self.token = os.urandom(6).hex()  # names the call in the journal, since a digest may occur twice
        self.reach = reach  # None if it changes no file
        self.state: State = "opened"
        self.since = time.time()  # when it opened, was asked about or was allowed
        self.step_id = call_id  # the id that the transcript has, which is an earlier call's if this one repeats that
        self.opened_at = self.since
        self.number = 0  # among the calls of its agent that hooks have seen, or 0 if that is not known
        self.turn = ""  # the host's id of the turn, if it gives one
        self.asked_at = 0.0
        self.closed_at = 0.0
        self.expires_at = 0.0  # for a call of Flybridge's own, whose process may be killed
        self.is_held = False  # a hook keeps the host's dialog back, so the call cannot have begun
        self.has_waited = False  # it waited behind a dialog in the host, and no hook saw when that was answered
        self.in_background = False
        self.warning = ""  # what the guard said it would take from others. It then runs only if the person allows it
        self.warned_files: list[str] = []  # the files that the warning is about, and the number of lines in all
        self.warned_lines = 0
        self.has_returned = False  # the host has reported its end, but it may still run in the background

    @property
    def is_closed(self) -> bool:
        return self.state in OUTCOMES

    def close(self, outcome: Outcome) -> None:
        self.state, self.closed_at = outcome, time.time()


def of_agent(board: str, agent: str) -> list[Call]:
    """Return the agent's calls that are not closed, oldest first."""
    return [call for call in _read(board, f"{file_name(agent)}.") if not call.is_closed]


def awaited(board: str, agent: str) -> list[Call]:
    """Return the calls for whose result the agent waits."""
    return [call for call in of_agent(board, agent) if not call.has_returned]


def reaching(board: str, checkout: str) -> list[Call]:
    """Return the calls that can change this checkout, including closed ones whose changes no look has seen yet."""
    return [call for call in _read(board, "") if call.reach and checkout in call.reach.tasks]


def every_call(board: str) -> list[Call]:
    return _read(board, "")


def closed_ones(board: str) -> list[Call]:
    """Return the closed calls whose changes no look has seen yet."""
    return [call for call in _read(board, "") if call.is_closed]


def abandon_all(board: str, agent: str) -> None:
    """Close an agent's calls without looking at any file. The next look takes them into account."""
    if not agent:
        return  # the calls with no agent are Flybridge's own
    for call in of_agent(board, agent):
        call.close("abandoned")
        save(board, call)


def save(board: str, call: Call) -> None:
    """Write a call's record, or delete it if the call is closed and all of its checkouts have been looked at."""
    file = os.path.join(folder_of(board), f"{file_name(call.agent)}.{call.token}")
    if call.is_closed and not (call.reach and call.reach.tasks):
        try:  # noqa: SIM105 (contextlib is too slow to import here)
            os.remove(file)
        except FileNotFoundError:
            pass
        return
    # The board's own folder is never made here, since it may have been deleted on purpose.
    for folder in (os.path.join(board, stored_paths.ACTIVITY), folder_of(board)):
        try:  # noqa: SIM105
            os.mkdir(folder)
        except FileExistsError:
            pass
    draft = os.path.join(folder_of(board), f".{call.token}-{os.getpid()}")
    with open(draft, "wb") as stream:
        stream.write(json.dumps(_document(call)).encode())
    system.replace(draft, file)


def folder_of(board: str) -> str:
    return os.path.join(board, stored_paths.CALLS)


def _read(board: str, prefix: str) -> list[Call]:
    """Return the calls whose file names begin with `prefix`, oldest first."""
    try:
        names = os.listdir(folder_of(board))
    except FileNotFoundError:
        return []
    found = []
    for name in names:
        if name.startswith(prefix) and not name.startswith("."):
            try:
                with open(os.path.join(folder_of(board), name), "rb") as stream:
                    found.append(_from_document(json.loads(stream.read())))
            except (FileNotFoundError, ValueError, LookupError, TypeError):
                continue  # closed meanwhile, or damaged. A change without a call is the person's, and is never undone
    return sorted(found, key=lambda call: call.since)


def _document(call: Call) -> Json:
    if call.reach is None:
        return vars(call)
    return vars(call) | {"reach": vars(call.reach) | {"writes": [write.document() for write in call.reach.writes]}}


def _from_document(document: Json) -> Call:
    call = Call(document["agent"], document["id"], document["key"])
    vars(call).update(document)
    if stored := document["reach"]:
        call.reach = Reach(stored["author"], is_command=stored["is_command"])
        vars(call.reach).update(stored, writes=[Write.from_document(write) for write in stored["writes"]])
    return call
