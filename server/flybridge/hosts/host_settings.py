"""Reading a host's settings files, which may be missing, broken or of any shape."""

import tomllib
from pathlib import Path
from typing import Any

from flybridge.hosts import json_text


class HostSettings:
    """Of several files, the first that sets a value decides it. One that cannot be read sets nothing."""

    def __init__(self, *files: Path) -> None:
        self.files = files
        self.unreadable: list[Path] = []
        self._documents = {file: self._read(file) for file in files}

    def each(self) -> list["HostSettings"]:
        return [HostSettings(file) for file in self.files]

    def get(self, *keys: str) -> Any:
        """None if it is not set."""
        return next(iter(self._values(keys).values()), None)

    def names(self, *keys: str) -> list[str]:
        value = self.get(*keys)
        return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []

    def deciding(self, value: bool, *keys: str) -> Path | None:
        """The file that decides a switch, if it stands at this value."""
        return next(iter(self._values(keys))) if self.get(*keys) is value else None

    def listing(self, name: str, *keys: str) -> Path | None:
        """A file that has the name in this list."""
        lists = self._values(keys).items()
        return next((file for file, names in lists if isinstance(names, list) and name in names), None)

    def _values(self, keys: tuple[str, ...]) -> dict[Path, Any]:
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
