"""The person's approval of the commands in a project's settings."""

from pathlib import Path

from pydantic import ValidationError

from flybridge.model.record import Value
from flybridge.store.disk import replace_file
from flybridge.store.user_data import data_folder, key_of


class Approval(Value):
    commands: dict[str, str]
    seq: int  # the last event before it was given; `[on]` commands run for later ones


def _file(root: Path) -> Path:
    return data_folder() / "trust" / f"{key_of(root)}.json"


def read_approval(root: Path) -> Approval:
    try:
        return Approval.model_validate_json(_file(root).read_bytes())
    except (OSError, ValidationError):
        return Approval(commands={}, seq=0)


def write_approval(root: Path, approval: Approval) -> None:
    _file(root).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(_file(root), approval.model_dump_json(indent=2).encode(), durable=True)
