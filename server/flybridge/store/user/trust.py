"""The person's approvals for a project, kept outside it: the commands that may run, and the gates in force."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from flybridge import stored_paths
from flybridge.model.gates import Gates
from flybridge.model.record import Value
from flybridge.store.disk import replace_file
from flybridge.store.user.user_data import data_folder, key_of


class Approval(Value):
    commands: dict[str, str]
    seq: int  # the last event before the approval; `[on]` commands run only for later events


def _file(root: Path, kind: str = "") -> Path:
    return data_folder() / stored_paths.TRUST / f"{key_of(root)}{kind}.json"


def read_approval(root: Path) -> Approval:
    try:
        return Approval.model_validate_json(_file(root).read_bytes())
    except (OSError, ValidationError):
        return Approval(commands={}, seq=0)


def write_approval(root: Path, approval: Approval) -> None:
    _write(_file(root), approval)


def read_gates(root: Path) -> Gates | None:
    with suppress(OSError, ValidationError):
        return _parse_gates(_file(root, ".gates").read_bytes())
    return None


def write_gates(root: Path, gates: Gates) -> None:
    _write(_file(root, ".gates"), gates)


@lru_cache(maxsize=64)
def _parse_gates(content: bytes) -> Gates:
    return Gates.model_validate_json(content)


def _write(file: Path, value: Value) -> None:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(file, value.model_dump_json(indent=2).encode(), durable=True)
