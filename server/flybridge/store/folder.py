"""A board's folder: the project that it belongs to, its creation and its format version."""

import json
import os
import re
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from flybridge.model.errors import InvalidError, StorageError
from flybridge.store import location
from flybridge.store.disk import read_json, replace_file, sync_folder

FORMAT = 1
TASK_FILE = re.compile(r"task_(0|[1-9][0-9]{0,14})\.json")
_OWN_FILES = (
    *("/.gitignore", "/board.json", "/lock", "/task_*.json", "/.*.tmp", "/workflows/", "/agents/", "/log/"),
    *("/activity/", "/snapshots/", "/diffs/", "/damaged/", "/cache/", "/worktrees/"),
)


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path  # the project's main checkout
    checkout: Path  # the checkout that this process runs in

    @classmethod
    def find(cls, board: Path | str | None = None, cwd: Path | str = ".") -> "Folder":
        """The board that is named, here or in the environment, or else the board of the project around `cwd`."""
        board = board or location.named_board()
        root = location.project_root(str(cwd))
        if board:
            path = (Path(cwd) / Path(board).expanduser()).resolve()
            if path.exists() and not path.is_dir():
                raise InvalidError(f"{path} is a file, and a board is a folder. To load it, run `flybridge import`.")
            if path.name.startswith(".") or location.checkout_of(str(path.parent)):
                beside = location.project_root(str(path.parent))
                root = root if location.is_no_project(beside) else beside
        elif location.is_no_project(root):
            raise InvalidError(
                f"{root} is not a project folder. Run Flybridge inside a project, "
                "or name a board with --board PATH or FLYBRIDGE_BOARD."
            )
        else:
            path = Path(root, location.BOARD_NAME)
        checkout = location.checkout_of(str(cwd))
        return cls(path, Path(root), Path(checkout if checkout and location.main_checkout(checkout) == root else root))

    def task_file(self, task_id: int) -> Path:
        return self.path / f"task_{task_id}.json"

    def patch_file(self, task_id: int) -> Path:
        return self.path / "diffs" / f"task_{task_id}.patch"

    def exists(self) -> bool:
        """Whether there is a board here, or task files to make one from."""
        if (self.path / "board.json").exists() or (self.path / "log").exists():
            return True
        return self.path.is_dir() and any(map(TASK_FILE.fullmatch, os.listdir(self.path)))

    def identity(self) -> str | None:
        """The id that tells this board from an earlier one in the same place. Refuses a newer format."""
        file = self.path / "board.json"
        try:
            header = read_json(file)
        except FileNotFoundError:
            return None
        except InvalidError as error:
            raise StorageError(f"{error} Run `flybridge doctor --repair`.") from error
        if not isinstance(header, dict) or not isinstance(header.get("format"), int):
            raise StorageError(f"{file} does not give the board's format. Run `flybridge doctor --repair`.")
        if header["format"] > FORMAT:
            raise StorageError(
                f"The board {self.path} has format {header['format']}, and this Flybridge reads up to {FORMAT}. "
                "Upgrade Flybridge; the board was not touched."
            )
        return re.sub(r"\W", "", str(header.get("id", "")))

    def make(self) -> None:
        """Make the folder, private and hidden from git. In a folder that was there before, hide only our files."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.path.mkdir(mode=0o700)
        except FileExistsError:
            ours = self.path.name == location.BOARD_NAME
        else:
            ours = True
        with suppress(FileExistsError), (self.path / ".gitignore").open("x", encoding="utf-8") as file:
            file.write("*\n" if ours else "\n".join(_OWN_FILES) + "\n")

    def write_header(self, identity: str | None = None) -> str:
        """Call with the lock held."""
        ignore = self.path / ".gitignore"
        present = ignore.read_bytes().decode("utf-8", "replace").split()
        if "*" not in present and (missing := [line for line in _OWN_FILES[1:] if line not in present]):
            with ignore.open("a", encoding="utf-8") as file:
                file.write("\n" + "\n".join(missing) + "\n")
        identity = identity or uuid.uuid4().hex
        header = json.dumps({"format": FORMAT, "id": identity}, indent=2) + "\n"
        replace_file(self.path / "board.json", header.encode(), durable=True)
        sync_folder(self.path.parent)
        return identity
