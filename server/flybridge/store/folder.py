"""A board's folder: the project that it belongs to, its creation and its format version."""

import json
import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flybridge import stored_paths, system
from flybridge.model.errors import DamagedError, InvalidError, StorageError
from flybridge.repo import layout
from flybridge.repo.checkout import git_folder_of
from flybridge.store import location
from flybridge.store.disk import read_json, replace_file, stamp, sync_folder

if TYPE_CHECKING:  # a server finds its folder before it loads pydantic
    from flybridge.model.task import Task

FORMAT = 3
URL_VARIABLE = "FLYBRIDGE_DATABASE_URL"  # with it, a folder that does not exist yet may mirror a shared board
TASK_FILE = re.compile(r"task_(0|[1-9][0-9]{0,14})\.json")
PATCH_FILE = re.compile(r"task_([0-9]{1,15})\.patch")
_VARIABLE = re.compile(r"\$\{.+\}|^\$\w+$|^%\w+%$")
_OWN_FOLDERS = (
    stored_paths.WORKFLOWS,
    stored_paths.AGENTS,
    stored_paths.LOG,
    stored_paths.ACTIVITY,
    stored_paths.SNAPSHOTS,
    stored_paths.DIFFS,
    stored_paths.DAMAGED,
    stored_paths.CACHE,
    stored_paths.WORKTREES,
)
_OWN_FILES = (  # as lines of a .gitignore
    "/.gitignore",
    f"/{stored_paths.HEADER}",
    f"/{stored_paths.LOCK}",
    f"/{stored_paths.TASK_PREFIX}*.json",
    "/.*.tmp",
    *(f"/{name}/" for name in _OWN_FOLDERS),
)


class NewerFormatError(StorageError):
    """The board was written by a later Flybridge. No repair may touch such a board."""


class Header(NamedTuple):
    """What `board.json` says."""

    id: str  # tells this board from an earlier one in the same place
    shared_as: str = ""  # its name in the database, if this folder is a mirror
    machine: str = ""  # this mirror's own name
    format: int = FORMAT  # no line in the log has a later format
    upgraded_after: int = 0  # the last commit that may be of an earlier format

    @classmethod
    def new(cls) -> "Header":
        return cls(uuid.uuid4().hex)


def read_header(board: Path) -> Header | None:
    """Return the board's header, or None if it has none. Raises if the header is damaged or of a newer format."""
    file = board / stored_paths.HEADER
    try:
        header = read_json(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except InvalidError as error:
        raise DamagedError(f"{error}") from error
    if not isinstance(header, dict) or not isinstance(header.get("format"), int):
        raise DamagedError(f"{file} does not give the board's format.")
    if header["format"] > FORMAT:
        raise NewerFormatError(
            f"The board {board} has format {header['format']}, and this Flybridge reads up to {FORMAT}. "
            "Upgrade Flybridge; the board was not touched."
        )
    identity, shared_as, machine = (str(header.get(name, "")) for name in ("id", "shared_as", "machine"))
    after = header.get("upgraded_after")
    if type(after) is not int:
        after = 0
    return Header(re.sub(r"\W", "", identity), shared_as, machine, header["format"], after)


def patch_file(board: Path, task_id: int, *, running: bool) -> Path:
    """Return the path of a task's saved patch or, with `running`, of its last published diff on a shared board."""
    if running:
        return board / stored_paths.DIFFS / f"task_{task_id}.running.json"
    return board / stored_paths.DIFFS / f"task_{task_id}.patch"


def _main_of_bare(top: Path, board: Path, here: Path) -> Path | None:
    """Return the checkout that serves as a bare repository's main one, or None if `top` is not bare.

    That is the checkout on the default branch if there is one, and otherwise preferably `here`.
    """
    found = layout.checkouts_of_bare(top)
    own = [path for path in found if not path.is_relative_to(board)]
    return max(own, key=lambda path: (found[path], path == here), default=None)


def _expanded(board: Path | str) -> Path:
    try:
        return Path(board).expanduser()
    except RuntimeError:
        raise InvalidError(f"{board} starts with a home folder that is not known. Give the full path.") from None


def _refuse_unlikely_path(path: Path) -> None:
    """Raise if creating a board at this path, which has none yet, could only be a mistake."""
    if unfilled := [part.name for part in (path, *path.parents) if _VARIABLE.search(part.name) and not part.exists()]:
        raise InvalidError(f"The board's path holds {unfilled[0]}, which nothing filled in. Give the full path.")
    if not path.parent.is_dir():
        raise InvalidError(f"There is no folder {path.parent} to hold the board. Check the path, or make that folder.")
    if location.is_no_project(str(path)):
        raise InvalidError(f"{path} cannot be a board. Name a folder for the board alone.")
    if (path / stored_paths.BOARD / stored_paths.HEADER).exists():
        raise InvalidError(f"{path} is a project, not a board. Its board is {path / stored_paths.BOARD}.")
    if path.name in _OWN_FOLDERS and (path.parent / stored_paths.HEADER).exists():
        raise InvalidError(f"{path} is a part of the board {path.parent}. Name that folder.")


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path  # the project's main checkout
    checkout: Path  # the checkout that this process runs in
    bare: Path | None = None  # the bare repository, or the folder around it, for which `root` stands in

    @classmethod
    def find(cls, board: Path | str | None = None, cwd: Path | str = ".") -> "Folder":
        """Return the folder of the board that `board` or FLYBRIDGE_BOARD names, or else of the project around `cwd`."""
        board = board or location.named_board()
        root = location.project_root(str(cwd))
        if board:
            path = Path(system.real_path(Path(cwd) / _expanded(board)))
            if path.exists() and not path.is_dir():
                raise InvalidError(f"{path} is a file, and a board is a folder. To load it, run `flybridge import`.")
            if not cls(path, path, path).exists():
                _refuse_unlikely_path(path)
            if path.name.startswith(".") or location.checkout_of(str(path.parent)):
                beside = location.project_root(str(path.parent))
                if not location.is_no_project(beside):
                    root = beside
        elif location.is_no_project(root):
            raise InvalidError(
                f"{root} is not a project folder. Run Flybridge inside a project, "
                "or name a board with --board PATH or FLYBRIDGE_BOARD."
            )
        else:
            path = Path(root, stored_paths.BOARD)
        checkout = location.checkout_of(str(cwd))
        here = Path(root)
        if checkout and location.main_checkout(checkout) == root:
            here = Path(checkout)
        if main := _main_of_bare(Path(root), path, here):
            if here == Path(root):
                here = main
            return cls(path, main, here, bare=Path(root))
        return cls(path, Path(root), here)

    @classmethod
    def of_project(cls, root: Path) -> "Folder":
        """Return the folder of the board directly in `root`, ignoring parent folders and the environment."""
        return cls(root / stored_paths.BOARD, root, root)

    @property
    def top(self) -> Path:
        """Return the folder that the project's checkouts belong to: the main checkout, or the bare repository."""
        return self.bare or self.root

    @property
    def worktrees(self) -> Path:
        return self.path / stored_paths.WORKTREES

    @property
    def interrupted(self) -> Path:
        """Return the folder that holds a note for each change to the person's files that is under way."""
        return self.path / stored_paths.INTERRUPTED

    @property
    def erasing(self) -> Path:
        """Return the folder of orders to erase, which exists only while an erasure is under way."""
        return self.path / stored_paths.ERASURES

    @property
    def is_the_projects_own(self) -> bool:
        return self.path == self.top / stored_paths.BOARD

    def board_above(self) -> Path | None:
        """Return the board of an enclosing project, such as a workspace or a superproject, if there is one."""
        if not self.is_the_projects_own:
            return None
        boards = (parent / stored_paths.BOARD for parent in self.top.parents if not location.is_no_project(str(parent)))
        return next((board for board in boards if os.path.exists(board / stored_paths.HEADER)), None)

    def checkout_of(self, task: "Task") -> Path:
        if task.branch and task.worktree:
            return self.worktrees / Path(task.worktree).name
        return self.locate(task.worktree)

    @property
    def spare_copies(self) -> Path:
        """Return the folder in git's own that has the spare copies of stored versions."""
        return Path(git_folder_of(self.root), stored_paths.SPARE_COPIES)

    def locate(self, recorded: str) -> Path:
        """Return where a recorded checkout is now, since the project may have been moved or copied meanwhile."""
        if not recorded:
            return self.root
        path = self.root / recorded
        if path.parts[-3:-1] == self.worktrees.parts[-2:]:
            return self.worktrees / path.name
        if path.is_relative_to(self.top):
            return path
        if twin := layout.moved_worktree(self.top, path):
            return twin
        if location.main_checkout(str(path)) not in (str(self.top), str(path)):
            return self.worktrees / "left-with-the-original" / path.name  # nothing is there, so nothing is touched
        return path

    def name_of(self, checkout: Path) -> str:
        """Return the text that stands for a checkout in a task's `worktree` field: its path, or "" for the main one.

        In a bare layout the main checkout gets its path too, since another checkout may become the main one.
        """
        if checkout == self.root and not self.bare:
            return ""
        return str(checkout)

    def holds(self, checkout: Path) -> bool:
        """True if the folder is one of this project's checkouts."""
        is_ours = location.main_checkout(str(checkout)) == str(self.top) and checkout != self.bare
        return checkout.is_dir() and (is_ours or checkout == self.root or checkout.parent == self.worktrees)

    def reconnect(self, checkout: Path) -> None:
        """Repair git's links for a worktree if the project was moved or copied. Call before git runs there."""
        for path in {self.root, checkout}:
            if path.is_relative_to(self.top) or path.is_relative_to(self.worktrees):
                layout.reconnect(self.top, path)

    def task_file(self, task_id: int) -> Path:
        return self.path / f"{stored_paths.TASK_PREFIX}{task_id}.json"

    def patch_file(self, task_id: int, *, running: bool = False) -> Path:
        return patch_file(self.path, task_id, running=running)

    def exists(self) -> bool:
        """True if there is a board here, or task files to make one from."""
        if (self.path / stored_paths.HEADER).exists() or (self.path / stored_paths.LOG).exists():
            return True
        return self.path.is_dir() and any(map(TASK_FILE.fullmatch, os.listdir(self.path)))

    def header(self) -> Header | None:
        return read_header(self.path)

    def header_stamp(self) -> str:
        """Return a text that changes when the board is repaired, restored, shared or upgraded."""
        try:
            return stamp(os.stat(os.path.join(self.path, stored_paths.HEADER)))
        except OSError:
            return ""

    def make(self) -> None:
        """Create the folder, private and ignored by git.

        In a folder that already existed, only our files are ignored.
        """
        try:
            self.path.mkdir(mode=0o700)
        except FileExistsError:
            ours = self.path.name == stored_paths.BOARD
            if ours and self.path.is_dir() and not self.exists():
                with suppress(PermissionError):  # someone else made it for us
                    self.path.chmod(0o700)
        else:
            ours = True
        with suppress(FileExistsError), (self.path / ".gitignore").open("x", encoding="utf-8") as file:
            if ours:
                file.write("*\n")
            else:
                file.write("\n".join(_OWN_FILES) + "\n")

    def raise_format(self, format: int) -> None:
        """Raise the header's format to at least this one, before lines of that format arrive.

        Call with the lock held.
        """
        with suppress(DamagedError):  # no version opens a board with a damaged header
            if (header := self.header()) and header.format < format:
                self.write_header(header._replace(format=format))

    def write_header(self, header: Header) -> Header:
        """Write `board.json`, and add our files to the folder's `.gitignore`. Call with the lock held."""
        self.make()
        ignore = self.path / ".gitignore"
        present = ignore.read_bytes().decode("utf-8", "replace").split()
        wanted = list(_OWN_FILES)
        if present:
            wanted.remove("/.gitignore")  # it may be the user's own, which git must still see
        if "*" not in present and (missing := [line for line in wanted if line not in present]):
            with ignore.open("a", encoding="utf-8") as file:
                file.write("\n" + "\n".join(missing) + "\n")
        document = {"format": header.format} | {name: value for name, value in header._asdict().items() if value}
        replace_file(self.path / stored_paths.HEADER, json.dumps(document, indent=2).encode() + b"\n", durable=True)
        sync_folder(self.path.parent)
        return header
