"""Having a check in a worktree import the worktree's code.

`pip install -e .` ties a virtual environment to the main checkout. Tests that run in a worktree would then import the
main checkout's package, and pass whatever the agent had done.
"""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_SITE_PACKAGES = ("lib/python*/site-packages", "Lib/site-packages")
_MAPPED_PACKAGE = re.compile(r"'[\w.]+': '([^']+)'")  # in the module that setuptools writes for a flat layout


def variables_for(root: Path, checkout: Path) -> dict[str, str]:
    """Return the environment variables that make Python import the checkout's code in place of the main checkout's.

    That is a PYTHONPATH with the checkout's own copy of each folder of `root` that is installed as editable.
    """
    if checkout == root:
        return {}
    installed = (folder for folder in _installed_folders(root) if folder.is_relative_to(root))
    twins = (checkout / folder.relative_to(root) for folder in installed if not folder.is_relative_to(checkout))
    if not (paths := [str(twin) for twin in dict.fromkeys(twins) if twin.is_dir()]):
        return {}
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*paths, os.environ.get("PYTHONPATH")]))}


def _installed_folders(root: Path) -> Iterator[Path]:
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    environments = [*map(Path, filter(None, active)), *(marker.parent for marker in root.glob("*/pyvenv.cfg"))]
    for site in (site for environment in environments for name in _SITE_PACKAGES for site in environment.glob(name)):
        for file in site.glob("*.pth"):
            lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
            yield from (Path(line).resolve() for line in lines if os.path.isabs(line))
        for file in site.glob("__editable___*_finder.py"):
            packages = _MAPPED_PACKAGE.findall(file.read_text(encoding="utf-8", errors="replace"))
            yield from (Path(package).resolve().parent for package in packages if os.path.isabs(package))
