"""What is kept for a project outside it, where neither `git clean` nor a cloned repository can reach."""

import hashlib
import os
from pathlib import Path


def data_folder() -> Path:
    if named := os.environ.get("FLYBRIDGE_DATA_HOME"):
        return Path(named)
    from platformdirs import user_data_path

    return user_data_path("flybridge", appauthor=False)


def key_of(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
