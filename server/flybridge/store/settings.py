"""Reading and editing `flybridge.toml`."""

from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from flybridge.model.errors import InvalidError
from flybridge.model.settings import Settings
from flybridge.model.wording import explain
from flybridge.store.disk import replace_file

FILE_NAME = "flybridge.toml"


def read_settings(root: Path) -> Settings:
    file = root / FILE_NAME
    try:
        content = file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        if file.is_symlink():  # read as no settings, it would skip the checks and the review
            raise InvalidError(f"{file} is a link to a file that is missing. Mend the link, or delete it.") from None
        content = b""
    except OSError as error:
        raise InvalidError(f"{file} cannot be read: {error.strerror}.") from error
    return _parse(file, content)


@lru_cache(maxsize=64)
def _parse(file: Path, content: bytes) -> Settings:
    if not content:
        return Settings()
    import tomllib

    try:
        return Settings.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except UnicodeDecodeError as error:
        raise InvalidError(f"{file} is not UTF-8 text. Save it as UTF-8.") from error
    except ValidationError as error:
        raise InvalidError(f"{file}: {explain(error)}") from error
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{file} is not valid TOML: {error}.") from error


def write_budget(root: Path, name: str, value: int | list[str]) -> None:
    """Keeps the file's comments and layout."""
    import tomlkit

    read_settings(root)  # a file that does not parse is refused, not replaced
    file = (root / FILE_NAME).resolve()
    document = tomlkit.parse(file.read_bytes().decode("utf-8-sig") if file.exists() else "")
    document.setdefault("budgets", tomlkit.table())[name] = value
    replace_file(file, tomlkit.dumps(document).encode())
