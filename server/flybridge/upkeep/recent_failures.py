"""What `flybridge doctor` says of the board's error log."""

import time

from flybridge.model.finding import Finding
from flybridge.model.wording import counted, one_line
from flybridge.store import error_log
from flybridge.store.folder import Folder

_DAY = 86_400


def check_failures(folder: Folder) -> Finding:
    """Report the failures of the last day, and name the file that has their tracebacks."""
    file = error_log.file_of(folder.path)
    recent = error_log.since(folder.path, time.time() - _DAY)
    if not recent:
        return Finding(True, "errors", f"none in the last day; tracebacks go to {file}")
    latest = f"the latest, in the {one_line(recent[-1].source)}: {one_line(recent[-1].summary, 300)}"
    return Finding(
        False,
        "errors",
        f"{counted(len(recent), 'failure')} in the last day; {latest}",
        f"The tracebacks are in {file}. Delete it once the cause is mended.",
    )
