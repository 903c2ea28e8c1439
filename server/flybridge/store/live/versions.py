"""The versions of a checkout's files, each with the calls that were open when it was seen.

`activity/lines/<checkout>/` has `journal.jsonl`, a line for each version; `state.json`, the files as they were last
seen and the open calls; and `contents/`. Every call that opens or closes looks first, so the same calls were open for
all of the time between two looks at a file. A version is named "" if there is no file, "git COMMIT" if it is as in that
commit, "unread STAMP" if it was not stored, and else "MODE FILE".

Hooks run this around every call that can change a file, so it imports little.
"""

from __future__ import annotations

import json
import os
import stat
import time
import zlib

from flybridge import system
from flybridge.model import hints
from flybridge.store.file_lock import try_lock
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, Self

    from flybridge.repo.status import Status

    Json = dict[str, Any]

FILE_BYTES = 5 * 1024 * 1024
_LOOK_BYTES, _LOOK_FILES = 64 * 1024 * 1024, 5_000  # that one look stores
_BRIEF_SECONDS = 10  # in a longer call, the person may well have saved a file too
_TICK_NS = 2_000_000_000  # of the coarsest file times
_PATIENCE_SECONDS = 30
_LAG_SECONDS = 0.02  # of file times behind the clock
_RULES = ".gitignore"


def folder_of(board: str, checkout: str) -> str:
    """Named by the way from the board, which holds when the project is moved."""
    way = os.fsencode(os.path.relpath(checkout, board))
    return os.path.join(board, "activity", "lines", f"{zlib.crc32(way):08x}")


def journal_file(board: str, checkout: str) -> str:
    return os.path.join(folder_of(board, checkout), "journal.jsonl")


class Versions:
    """A context manager that holds the checkout's lock.

    A call is its author's fields, and `key`, `began` and `state`. An edit tool has `paths`, `adds` and `removes`, and a
    command `names`. The state is `runs`; `held` while it cannot have begun; `asked` until `settle` tells whether it
    ran; or `lingers` if it may go on in the background.
    """

    def __init__(self, board: str, checkout: str) -> None:
        self.board, self.checkout = os.path.realpath(board), checkout
        self.folder = folder_of(self.board, checkout)
        self._news: list[Json] = []
        self._room = [_LOOK_BYTES, _LOOK_FILES]

    def __enter__(self) -> Self:
        if not os.path.isdir(self.board):  # it may just have been deleted
            raise FileNotFoundError(self.board)
        os.makedirs(os.path.join(self.folder, "contents"), exist_ok=True)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (release := try_lock(os.path.join(self.folder, "lock"))):
            if time.monotonic() > deadline:
                raise TimeoutError(f"{self.folder} stayed locked")
            time.sleep(0.002)
        self._release = release
        states: list[Json] = activity.read_lines(os.path.join(self.folder, "state.json"))
        self._state: Json = states[0] if states else _new_state()
        self.calls: list[Json] = self._state["calls"]
        self.files: dict[str, list[str]] = self._state["files"]  # the stamp and the version
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not failure:
                self.save()
        finally:
            self._release()

    def save(self) -> None:
        """Each line begins anew, so one that a crash cut short takes no other with it."""
        if self._news:
            with open(os.path.join(self.folder, "journal.jsonl"), "ab") as journal:
                journal.write("".join(f"\n{json.dumps(line)}" for line in self._news).encode())
            self._news = []
        with open(draft := os.path.join(self.folder, "state.tmp"), "wb") as state:
            state.write(json.dumps(self._state).encode())
        system.replace(draft, os.path.join(self.folder, "state.json"))

    def note(self, **facts: object) -> None:
        self._news.append({"time": time.time(), **facts})

    def settle(self, call: Json, *, ran: bool) -> None:
        """Tells the answer to the versions that were seen while this call asked."""
        self.note(answered=_asking(call), ran=ran)

    def look(self, paths: Iterable[str] | None = None, **facts: object) -> None:
        """At these files, or at all. `facts` go into each new version's line."""
        if self._state["head"] is None:
            self._look_first()
        if paths is None:
            self._look_at_all()
            return
        for path in paths:
            standing = "changed" if path in self.files else self._status().of_file(path, exactly=bool(self.calls))
            if standing == "same":
                self._see(path, None)
            elif standing == "changed":
                self._see(path, lambda path: {"by": self._suspects(path)} | facts)

    def has_stored(self, path: str) -> bool:
        return self.files.get(path, ["", ""])[1][:1].isdigit()

    def look_for(self, calls: list[Json]) -> None:
        """At whatever these calls can change."""
        paths = {path for call in calls for path in call.get("paths", ())}
        if any("paths" not in call for call in calls) or any(path.endswith(_RULES) for path in paths):
            self.look()
        if paths:
            self.look(sorted(paths))

    def _look_first(self) -> None:
        """A journal that has lost its state says nothing true about the time between."""
        self.note(restart=True)
        self._state["looked"] = time.time()
        self._state["head"], listed, _ = self._status().whole()
        for path in sorted(listed):
            self._see(path, lambda _: {"by": [{"kind": "earlier"}]})

    def _look_at_all(self) -> None:
        now, old, status = time.time(), self._state["head"], self._status()
        head, listed, ignored = status.whole()
        self._forget(ignored)
        moved = status.between(old, head) if head != old else set()
        cause = status.cause_of_move(old, head, self._state["looked"]) if moved else "commits"
        surfaced = self._surfaced(listed - self.files.keys(), listed | self.files.keys())

        def facts(path: str) -> Json:
            suspects = self._suspects(path)
            names = any(call.get("names") for call in suspects)  # so that neither candidate is preferred
            if path in surfaced and path not in moved:
                return {"by": [*([] if self._has_new_rules(path) else suspects), {"kind": "earlier", "names": names}]}
            if path not in moved or cause == "commits":
                return {"by": suspects}
            git = {"kind": "git", "names": names}
            return {
                "by": [git] if cause == "git" and path not in listed else [*(suspects or [{"kind": "person"}]), git]
            }

        for path in sorted(moved - listed - self.files.keys()):
            if self._is_work(path):
                self.note(path=path, old=_as_in(old), new=_as_in(head), **facts(path))
        for path in sorted(listed | self.files.keys()):
            self._see(path, facts)
        self._state |= {"head": head, "looked": now}
        self.calls[:] = [call for call in self.calls if self._may_still_run(call)]

    def _forget(self, ignored: set[str]) -> None:
        folders = tuple(path for path in ignored if path.endswith("/"))
        for path in [path for path in self.files if path in ignored or path.startswith(folders)]:
            del self.files[path]
            self.note(ignored=path)

    def _surfaced(self, new: set[str], known: set[str]) -> set[str]:
        """Older than the last look, which did not list them. They were ignored, unless their folder was moved."""
        old = {path for path in new if 0 < self._changed_at(path) < self._state["looked"] - _LAG_SECONDS}
        gone = {os.path.basename(path) for path in known if not self._changed_at(path)} if old else set()
        return {path for path in old if os.path.basename(path) not in gone or self._has_new_rules(path)}

    def _has_new_rules(self, path: str) -> bool:
        parts = path.split("/")
        rules = ("/".join([*parts[:depth], _RULES]) for depth in range(len(parts)))
        return any(self._changed_at(file) >= self._state["looked"] - _LAG_SECONDS for file in rules)

    def _changed_at(self, path: str) -> float:
        """0 if it is not there."""
        try:
            return os.lstat(os.path.join(self.checkout, path)).st_ctime
        except OSError:
            return 0

    def _see(self, path: str, facts: Callable[[str], Json] | None) -> None:
        """Without `facts`, it is known not to have changed."""
        if not self._is_work(path):
            return
        known_stamp, old = self.files.get(path) or ("", _as_in(self._state["head"]))
        file = os.path.join(self.checkout, path)
        try:
            seen = os.lstat(file)
        except (FileNotFoundError, NotADirectoryError):
            stamp, new = "", ""
        else:
            stamp = f"{seen.st_mtime_ns}:{seen.st_ctime_ns}:{seen.st_size}:{seen.st_ino}"
            if stamp == known_stamp:
                return
            new = self._stored(file, seen, old)
            if time.time_ns() - seen.st_ctime_ns < _TICK_NS:
                stamp = ""  # it may change again within the same tick
        self.files[path] = [stamp, new]
        if new != old and facts:
            self.note(path=path, old=old, new=new, **facts(path))

    def _stored(self, file: str, seen: os.stat_result, old: str) -> str:
        unread = f"unread {seen.st_mtime_ns}:{seen.st_size}"
        is_link, folder = stat.S_ISLNK(seen.st_mode), os.path.dirname(file)
        if stat.S_ISDIR(seen.st_mode) or os.path.realpath(folder) != folder:
            return ""
        if old == unread or not (is_link or stat.S_ISREG(seen.st_mode)) or seen.st_size > FILE_BYTES:
            return unread
        mode = "120000" if is_link else "100755" if seen.st_mode & stat.S_IXUSR else "100644"
        try:
            content = os.fsencode(os.readlink(file)) if is_link else _read(file)
        except FileNotFoundError:
            return ""
        except OSError:
            return unread
        # Named by checksums, which may agree by chance. Then the next name is tried.
        name = f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}"
        while os.path.exists(stored := os.path.join(self.folder, "contents", name)):
            if _read(stored) == content:
                return f"{mode} {name}"
            name += "+"
        self._room = [self._room[0] - len(content), self._room[1] - 1]
        if min(self._room) < 0:
            return unread
        with open(draft := os.path.join(self.folder, "content.tmp"), "wb") as copy:
            copy.write(content)
        system.replace(draft, stored)
        return f"{mode} {name}"

    def _suspects(self, path: str) -> list[Json]:
        """The calls that could have changed it. None means the person."""
        calls = [call for call in self.calls if call["state"] != "held" and path in call.get("paths", (path,))]
        suspects = [_suspect(call, path) for call in calls]
        if len(suspects) > 1 or not all(suspect["sure"] for suspect in suspects):
            for suspect, call in zip(suspects, calls, strict=True):
                suspect |= {key: call[key] for key in ("adds", "removes") if key in call}
        is_explained = any(one["names"] and "asked" not in one for one in suspects)
        if activity.last_gap(self.board) >= self._state["looked"] and not is_explained:
            suspects.append({"kind": "unknown"})
        return suspects

    def _may_still_run(self, call: Json) -> bool:
        """No hook tells of a host that was interrupted or killed, nor of a check whose process was."""
        if "until" in call:
            return bool(time.time() < call["until"])
        signal = signals.read_signal(self.board, call["id"])
        return signal is None or signal["presence"] == "active"

    def _is_work(self, path: str) -> bool:
        board = os.path.join(self.board, "")
        return self.checkout.startswith(board) or not os.path.join(self.checkout, path).startswith(board)

    def _status(self) -> Status:
        from flybridge.repo.status import Status

        return Status(self.board, self.checkout)


def _new_state() -> Json:
    return {"head": None, "looked": 0, "files": {}, "calls": []}


def _suspect(call: Json, path: str) -> Json:
    names = "paths" in call or hints.name_of(path) in call["names"]
    sure = call["state"] == "runs" and time.time() - call["began"] < _BRIEF_SECONDS
    asked = {"asked": _asking(call)} if call["state"] == "asked" else {}
    return {key: call[key] for key in ("kind", "id", "name", "tasks")} | {"sure": sure, "names": names} | asked


def _asking(call: Json) -> str:
    return f"{call['key']} {call['began']}"


def _as_in(commit: str) -> str:
    return f"git {commit}" if commit else ""


def _read(file: str) -> bytes:
    with open(file, "rb") as stream:
        return stream.read()
