"""Whether a folder is worth a store, which takes pydantic and the whole core to load."""

import os

from flybridge.store.folder import URL_VARIABLE, Folder
from flybridge.store.recovery import deletion


def of_a_board(folder: Folder) -> bool:
    """With none, there is no board and there never was. With one, only a `Store` can tell."""
    return folder.exists() or bool(os.environ.get(URL_VARIABLE)) or deletion.had_a_log(folder, None)
