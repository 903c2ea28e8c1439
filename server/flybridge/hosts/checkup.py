"""The hosts' part of `flybridge doctor`."""

import time

from flybridge.hosts import faults
from flybridge.model.finding import Finding
from flybridge.store.folder import Folder

_DAY = 86_400


def check_hosts(folder: Folder) -> list[Finding]:
    return [_check_faults(folder)]


def _check_faults(folder: Folder) -> Finding:
    recent = faults.since(str(folder.path), time.time() - _DAY)
    if not recent:
        return Finding(True, "hooks", "no fault in the last day")
    detail = f"{len(recent)} failed in the last day; the latest, in {recent[-1].host}: {recent[-1].text}"
    return Finding(False, "hooks", detail, f"Mend that cause, then delete {faults.faults_file(str(folder.path))}.")
