"""What the last refresh of the evidence had seen, so that the next one does only what is new. It is only a cache."""

import json
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from flybridge import stored_paths
from flybridge.store.disk import replace_file, stamp
from flybridge.store.store import Store


@dataclass
class Memory:
    seq: int = 0  # of the last event
    stamps: dict[str, str] = field(default_factory=dict)  # how each file that may bring news looked
    looked_at: float = 0.0  # when the checkouts were last searched for the person's own edits
    look_seconds: float = 0.0  # how long that took
    to_look_at: list[str] = field(default_factory=list)  # the checkouts where such an edit would make a pass stale
    keys: dict[str, dict[str, str]] = field(default_factory=dict)  # by task: what its costly steps last depended on

    @classmethod
    def of(cls, store: Store) -> "Memory":
        try:
            return cls(**json.loads((store.folder.path / stored_paths.EVIDENCE).read_bytes()))
        except (OSError, ValueError, TypeError):
            return cls()

    def save(self, store: Store) -> None:
        with suppress(OSError):
            replace_file(store.folder.path / stored_paths.EVIDENCE, json.dumps(asdict(self)).encode())

    def is_new(self, task_id: int, step: str, key: str) -> bool:
        """True if a step for a task depends on something else than last time. The new key is kept."""
        keys = self.keys.setdefault(str(task_id), {})
        last, keys[step] = keys.get(step), key
        return last != key

    def watch(self, files: Iterable[Path]) -> None:
        """Have the next change to one of these files bring about a refresh."""
        self.stamps |= {str(file): stamp_of(file) for file in files}

    def keep_only(self, task_ids: set[int]) -> None:
        self.keys = {task_id: keys for task_id, keys in self.keys.items() if int(task_id) in task_ids}


def stamp_of(file: str | Path) -> str:
    try:
        return stamp(os.stat(file))
    except OSError:
        return ""
