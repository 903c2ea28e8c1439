"""Telling an agent's ignored source from dependencies and build output.

A name decides only whether the checks may see a file and whether it is named. To be deleted, a file needs proof.
"""

import filecmp
import os
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from flybridge.repo import hand_written
from flybridge.repo.git import entries, git


class Kind(Enum):
    WORK = auto()  # hidden from the checks, named and kept
    OUTPUT = auto()  # usable by the checks, and kept
    DISPOSABLE = auto()  # usable by the checks, and deleted with the worktree


# Folders in which only one tool writes, each with the file by which that tool marks it.
_CACHES = {
    **dict.fromkeys((".pytest_cache", ".mypy_cache", ".ruff_cache"), "CACHEDIR.TAG"),
    **dict.fromkeys(("deps", "build", "incremental", ".fingerprint"), "../.cargo-lock"),
}
# What an installer writes last, so that a newer file in its folder is somebody's edit.
_NODE_RECEIPTS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_PYTHON_RECEIPTS = ("pyvenv.cfg", "lib/*/site-packages/*.dist-info/RECORD", "Lib/site-packages/*.dist-info/RECORD")
_TOOL_FOLDERS = {
    *("node_modules", "bower_components", ".yarn", ".pnpm-store", ".next", ".nuxt", ".svelte-kit", ".turbo"),
    *(".venv", "venv", ".tox", ".nox", ".hypothesis", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
    *(".cache", ".parcel-cache", ".gradle", ".bundle", ".terraform", ".dart_tool", ".build", "_build", "Pods"),
}
_TOOL_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta", "autoload.php", "modules.txt")
# People choose these names for source too, as in `src/build/`.
_BUILD_FOLDERS = {"dist", "build", "target", "out", "obj", "coverage", "htmlcov", "env", "vendor", "deps"}
_MANIFESTS = (
    *("package.json", "pyproject.toml", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "build.gradle"),
    *("build.gradle.kts", "CMakeLists.txt", "Makefile", "Gemfile", "composer.json", "mix.exs"),
)
_OUTPUT_ENDINGS = (
    *(".pyc", ".pyd", ".o", ".a", ".so", ".dylib", ".dll", ".exe", ".class", ".jar", ".wasm", ".node", ".map"),
    *(".log", ".tsbuildinfo", ".coverage", ".eslintcache", ".DS_Store", ".pnp.cjs"),
)
_SOURCE_ENDINGS = (
    *(".py", ".ts", ".tsx", ".jsx", ".vue", ".rs", ".go", ".java", ".kt", ".swift", ".c", ".cc", ".cpp"),
    *(".rb", ".php", ".sh", ".sql", ".md"),
)


class _Place(NamedTuple):
    """What is known of a folder."""

    is_cache: bool = False
    is_generated: bool = False  # a tool fills it, also with files that look like source
    is_for_builds: bool = False  # only its name says so
    installed_at: int | None = None


def stamp_of(file: Path) -> str:
    """Return a text that differs once the file has been written to."""
    status = file.lstat()
    return f"{status.st_size} {status.st_mtime_ns}"


def is_copy(file: Path, original: Path) -> bool:
    """Return whether both are plain files with the same bytes."""
    if file.is_symlink() or original.is_symlink():
        return False
    filecmp.clear_cache()  # it remembers its answers by size and time
    try:
        return filecmp.cmp(file, original, shallow=False)
    except OSError:
        return False


class Classifier:
    """Gives the kind of each file that git does not track in one worktree."""

    def __init__(self, root: Path, worktree: Path, made: Mapping[str, str]) -> None:
        """`made` has the stamps of the files that Flybridge or `run.setup` wrote."""
        self._root, self._worktree, self._made = root, worktree, made
        self._hand_written = hand_written.paths_in(worktree)
        self._places: dict[PurePosixPath, _Place] = {PurePosixPath(): _Place()}

    def kind_of(self, name: str) -> Kind:
        """Return the kind of a file, or of a whole repository if the name ends with a slash."""
        path = PurePosixPath(name)
        place = self._place_of(path.parent)
        if name.endswith("/"):
            return Kind.OUTPUT if place.is_generated or name in self._made else Kind.WORK
        if name in self._hand_written:
            return Kind.DISPOSABLE if self._is_in_main_checkout(path) else Kind.WORK
        if self._is_disposable(path, place):
            return Kind.DISPOSABLE
        if not self._is_output(path, place):
            return Kind.WORK
        if (self._worktree / path).lstat().st_size == 0 and not (self._worktree / path).is_symlink():
            return Kind.DISPOSABLE  # a build's stamp or lock
        return Kind.OUTPUT

    def _is_output(self, path: PurePosixPath, place: _Place) -> bool:
        if place.is_generated or path.name in _TOOL_FOLDERS or path.name.endswith(_OUTPUT_ENDINGS):
            return True
        return (place.is_for_builds or str(path) in self._made) and not self._looks_like_source(path)

    def _is_disposable(self, path: PurePosixPath, place: _Place) -> bool:
        file = self._worktree / path
        if place.is_cache or (path.parent.name == "__pycache__" and path.suffix == ".pyc"):
            return True
        if self._made.get(str(path)) == stamp_of(file):
            return True
        if place.installed_at is not None and file.lstat().st_mtime_ns <= place.installed_at:
            return True
        return self._is_in_main_checkout(path)

    def _is_in_main_checkout(self, path: PurePosixPath) -> bool:
        file = self._worktree / path
        original = Path(os.path.realpath(self._root / path))
        if original.is_relative_to(os.path.realpath(self._worktree)):
            return False  # the main checkout only has a link to it
        return Path(os.path.realpath(file)) == original or is_copy(file, original)

    def _looks_like_source(self, path: PurePosixPath) -> bool:
        if not path.name.endswith(_SOURCE_ENDINGS) or path.name.endswith(".d.ts"):
            return False
        # Some builds copy the source, as into `build/lib/`.
        namesakes = self._tracked_by_name.get(path.name, [])
        return not any(is_copy(self._worktree / path, self._worktree / other) for other in namesakes)

    @cached_property
    def _tracked_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in entries(git(self._worktree, "ls-files", "-z")):
            found.setdefault(name.rpartition("/")[2], []).append(name)
        return found

    def _place_of(self, path: PurePosixPath) -> _Place:
        if path not in self._places:
            self._places[path] = self._inside(self._place_of(path.parent), path)
        return self._places[path]

    def _inside(self, outer: _Place, path: PurePosixPath) -> _Place:
        """Return what is known of a folder, given what is known of its parent."""
        folder = self._worktree / path
        if path.name in _CACHES and _has_any(folder, [_CACHES[path.name]]):
            return outer._replace(is_cache=True, is_generated=True)
        if outer.installed_at is None and (installed_at := _last_install(folder)):
            return outer._replace(installed_at=installed_at, is_generated=True)
        if outer.is_generated or path.name in _TOOL_FOLDERS or path.suffix == ".egg-info":
            return outer._replace(is_generated=True)
        if _has_any(folder, _TOOL_MARKS):
            return outer._replace(is_generated=True)
        if path.name in _BUILD_FOLDERS and (len(path.parts) == 1 or _has_any(folder.parent, _MANIFESTS)):
            return outer._replace(is_for_builds=True)
        return outer


def _has_any(folder: Path, names: Iterable[str]) -> bool:
    return any(os.path.exists(folder / name) for name in names)


def _last_install(folder: Path) -> int | None:
    """Return when a package manager last finished in the folder, or None if nothing shows that one did."""
    patterns: tuple[str, ...] = ()
    if folder.name == "node_modules":
        patterns = _NODE_RECEIPTS
    elif _has_any(folder, ["pyvenv.cfg"]):
        patterns = _PYTHON_RECEIPTS
    return max((file.lstat().st_mtime_ns for pattern in patterns for file in folder.glob(pattern)), default=None)
