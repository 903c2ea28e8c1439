"""Reading a host's settings, which may be missing, broken or of any shape."""

from pathlib import Path
from typing import Any

from tomlkit.exceptions import TOMLKitError

from flybridge.hosts.setup.parts import parse


class HostSettings:
    def __init__(self, file: Path) -> None:
        self.file = file
        self.is_unreadable = False
        self._document: Any = {}
        try:
            document = parse(file, file.read_text(encoding="utf-8-sig"))
            self._document = document.unwrap() if file.suffix == ".toml" else document
        except FileNotFoundError:
            pass
        except (OSError, ValueError, RecursionError, TOMLKitError):
            self.is_unreadable = True

    def get(self, *keys: str) -> Any:
        """None if it is not set."""
        value = self._document
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def names(self, *keys: str) -> list[str]:
        value = self.get(*keys)
        return [name for name in value if isinstance(name, str)] if isinstance(value, list) else []
