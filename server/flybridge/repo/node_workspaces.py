"""Having a check in a worktree use the worktree's packages of a Node.js workspace.

Node looks for `node_modules` in every folder above a file. So from a worktree it finds the main checkout's, whose links
lead to the main checkout's packages. Tests would then pass whatever the agent had done to the worktree's packages.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_MODULES = "node_modules"


@contextmanager
def linked(root: Path, checkout: Path) -> Iterator[None]:
    """Add links to the checkout's `node_modules` that lead to its own workspace packages, until the block ends.

    A link is added for each workspace link that `root` has and the checkout lacks.
    """
    with ExitStack() as made:
        for name, package in _workspace_links(root):
            link = checkout / name
            if link.is_symlink() or link.exists():
                continue
            for folder in (checkout / _MODULES, link.parent):
                if not folder.exists():
                    folder.mkdir()
                    made.callback(_remove, folder)
            link.symlink_to(checkout / package, target_is_directory=True)
            made.callback(_remove, link)
        yield


def _workspace_links(root: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each link in `node_modules` that leads to one of the project's own folders, and that folder."""
    for link in (*root.glob(f"{_MODULES}/*"), *root.glob(f"{_MODULES}/@*/*")):
        if link.is_symlink() and (target := link.resolve()).is_relative_to(root.resolve()):
            package = target.relative_to(root.resolve())
            if _MODULES not in package.parts:
                yield link.relative_to(root), package


def _remove(path: Path) -> None:
    """Remove a link or an empty folder. Anything that the check has installed at that path stays."""
    with suppress(OSError):
        if path.is_symlink():
            path.unlink()
        else:
            path.rmdir()
