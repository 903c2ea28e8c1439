"""Sorting a worktree's git-ignored files into an agent's own work, build output, and files that are safe to delete.

A file's name decides only whether the checks may use the file and whether it is reported to the person. A file is
deleted only if there is proof that it can be made again, or that a copy of it exists.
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
    WORK = auto()  # hidden from the checks, reported to the person, and kept
    OUTPUT = auto()  # usable by the checks, and kept
    DISPOSABLE = auto()  # usable by the checks, and deleted with the worktree


# Folders in which only one tool writes, each with the file by which that tool marks it.
_CACHES = {
    **dict.fromkeys((".pytest_cache", ".mypy_cache", ".ruff_cache"), "CACHEDIR.TAG"),
    **dict.fromkeys(("deps", "build", "incremental", ".fingerprint"), "../.cargo-lock"),
}
# The files that an installer writes last. A newer file in the installed folder must be somebody's edit.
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


class _FolderFacts(NamedTuple):
    """What is known of a folder."""

    is_cache: bool = False
    is_generated: bool = False  # a tool fills it, also with files that look like source
    is_for_builds: bool = False  # it is named like a build folder, which is no proof that it is one
    installed_at: int | None = None  # when a package manager last finished here, in nanoseconds


def stamp_of(file: Path) -> str:
    """Return the file's size and modification time as a text, which changes when the file is written to."""
    status = file.lstat()
    return f"{status.st_size} {status.st_mtime_ns}"


def is_copy(file: Path, original: Path) -> bool:
    """True if both paths are regular files, not links, and have the same bytes."""
    if file.is_symlink() or original.is_symlink():
        return False
    filecmp.clear_cache()  # it remembers its answers by size and time
    try:
        return filecmp.cmp(file, original, shallow=False)
    except OSError:
        return False


class Classifier:
    """Decides the `Kind` of each untracked file in one worktree."""

    def __init__(self, root: Path, worktree: Path, made: Mapping[str, str]) -> None:
        """Prepare to classify. `made` maps each file that Flybridge or `run.setup` wrote to its `stamp_of` then."""
        self._root, self._worktree, self._made = root, worktree, made
        self._hand_written = hand_written.paths_in(worktree)
        self._facts: dict[PurePosixPath, _FolderFacts] = {PurePosixPath(): _FolderFacts()}

    def kind_of(self, name: str) -> Kind:
        """Return the kind of a file, or of a whole repository if the name ends with a slash."""
        path = PurePosixPath(name)
        facts = self._facts_of(path.parent)
        if name.endswith("/"):
            if facts.is_generated or name in self._made:
                return Kind.OUTPUT
            return Kind.WORK
        if name in self._hand_written:
            if self._is_in_main_checkout(path):
                return Kind.DISPOSABLE
            return Kind.WORK
        if self._is_disposable(path, facts):
            return Kind.DISPOSABLE
        if not self._is_output(path, facts):
            return Kind.WORK
        if (self._worktree / path).lstat().st_size == 0 and not (self._worktree / path).is_symlink():
            return Kind.DISPOSABLE  # a build's stamp or lock
        return Kind.OUTPUT

    def _is_output(self, path: PurePosixPath, facts: _FolderFacts) -> bool:
        if facts.is_generated or path.name in _TOOL_FOLDERS or path.name.endswith(_OUTPUT_ENDINGS):
            return True
        return (facts.is_for_builds or str(path) in self._made) and not self._looks_like_source(path)

    def _is_disposable(self, path: PurePosixPath, facts: _FolderFacts) -> bool:
        file = self._worktree / path
        if facts.is_cache or (path.parent.name == "__pycache__" and path.suffix == ".pyc"):
            return True
        if self._made.get(str(path)) == stamp_of(file):
            return True
        if facts.installed_at is not None and file.lstat().st_mtime_ns <= facts.installed_at:
            return True
        return self._is_in_main_checkout(path)

    def _is_in_main_checkout(self, path: PurePosixPath) -> bool:
        """True if the main checkout has the same file at the same path, so that deleting this one loses nothing."""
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

    def _facts_of(self, path: PurePosixPath) -> _FolderFacts:
        if path not in self._facts:
            self._facts[path] = self._examine_folder(self._facts_of(path.parent), path)
        return self._facts[path]

    def _examine_folder(self, outer: _FolderFacts, path: PurePosixPath) -> _FolderFacts:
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
