"""How paths are spelled on a disk that ignores case, as a Mac's does. There `a.js` opens the file `A.js`."""

import os


class Spelling:
    """Looks up the letter case of paths on disk. It caches folder listings, so make a new one for each look."""

    def __init__(self, checkout: str | os.PathLike[str]) -> None:
        self._top = os.fspath(checkout)
        self._names: dict[str, set[str]] = {}
        names = self._names_in("")
        probe = next((name.swapcase() for name in names if name.isascii() and name.swapcase() not in names), None)
        self._ignores_case = probe is not None and os.path.lexists(os.path.join(self._top, probe))

    def on_disk(self, path: str) -> str:
        """Return the path with each part that exists spelled as its folder lists it."""
        if not self._ignores_case:
            return path
        parts: list[str] = []
        for part in path.split("/"):
            names = self._names_in("/".join(parts))
            if part not in names:
                part = next((name for name in names if name.casefold() == part.casefold()), part)
            parts.append(part)
        return "/".join(parts)

    def is_exact(self, path: str) -> bool:
        """True unless the path would open a file whose name has another letter case."""
        return self.on_disk(path) == path

    def _names_in(self, folder: str) -> set[str]:
        if folder not in self._names:
            try:
                self._names[folder] = set(os.listdir(os.path.join(self._top, folder)))
            except OSError:
                self._names[folder] = set()
        return self._names[folder]
