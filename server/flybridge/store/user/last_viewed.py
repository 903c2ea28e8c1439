"""Where the person last looked at a board. It is theirs alone, so it is kept outside the project and its log."""

from pathlib import Path

from pydantic import ValidationError

from flybridge import stored_paths
from flybridge.model.look import Looks
from flybridge.store.disk import replace_file
from flybridge.store.user.user_data import data_folder, key_of


def _file(board: Path) -> Path:
    return data_folder() / stored_paths.LAST_VIEWED / f"{key_of(board.resolve())}.json"


def read_looks(board: Path) -> Looks | None:
    try:
        return Looks.model_validate_json(_file(board).read_bytes())
    except (OSError, ValidationError):
        return None


def write_looks(board: Path, looks: Looks) -> None:
    _file(board).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(_file(board), looks.model_dump_json().encode())
