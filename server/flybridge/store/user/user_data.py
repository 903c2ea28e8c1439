"""The user's data folder, which neither `git clean` nor a cloned repository can reach."""

import hashlib
import os
from pathlib import Path


def data_folder() -> Path:
    if named := os.environ.get("FLYBRIDGE_DATA_HOME"):
        return Path(named)
    from platformdirs import user_data_path

    return user_data_path("flybridge", appauthor=False)


def key_of(path: Path) -> str:
    """Return a short digest of a path, which names that project's or board's files in the data folder."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]
