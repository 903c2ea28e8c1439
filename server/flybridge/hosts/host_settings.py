"""Reading a host's settings files, which may be missing, broken or of any shape."""

import tomllib
from pathlib import Path
from typing import Any

from flybridge.hosts import json_text


class HostSettings:
    """Settings from several files. The first file that sets a value decides it, and an unreadable one sets nothing."""

    def __init__(self, *files: Path) -> None:
        self.files = files
        self.unreadable: list[Path] = []
        self._documents = {file: self._read(file) for file in files}

    def each(self) -> list["HostSettings"]:
        """Return the settings of each file by itself."""
        return [HostSettings(file) for file in self.files]

    def get(self, *keys: str) -> Any:
        """Return the value at this path of keys, or None if no file sets it."""
        return next(iter(self._values_by_file(keys).values()), None)

    def names(self, *keys: str) -> list[str]:
        """Return the strings in the list at this path of keys. A value that is no list has none."""
        value = self.get(*keys)
        if not isinstance(value, list):
            return []
        return [name for name in value if isinstance(name, str)]

    def table(self, *keys: str) -> dict[str, Any]:
        """Return the table at this path of keys, or an empty one if something else is there."""
        value = self.get(*keys)
        return value if isinstance(value, dict) else {}

    def file_that_sets(self, value: bool, *keys: str) -> Path | None:
        """Return the file that decides a switch, or None if the switch does not have this value."""
        if self.get(*keys) is not value:
            return None
        return next(iter(self._values_by_file(keys)))

    def file_that_lists(self, name: str, *keys: str) -> Path | None:
        """Return the first file that has the name in the list at this path of keys, or None."""
        for file, names in self._values_by_file(keys).items():
            if isinstance(names, list) and name in names:
                return file
        return None

    def _values_by_file(self, keys: tuple[str, ...]) -> dict[Path, Any]:
        values = self._documents
        for key in keys:
            values = {file: table[key] for file, table in values.items() if isinstance(table, dict) and key in table}
        return values

    def _read(self, file: Path) -> Any:
        try:
            text = file.read_text(encoding="utf-8-sig")
            return tomllib.loads(text) if file.suffix == ".toml" else json_text.parse(text)
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, RecursionError):
            self.unreadable.append(file)
            return {}
