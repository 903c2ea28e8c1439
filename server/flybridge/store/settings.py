"""Reading and editing `flybridge.toml`."""

from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from pydantic import ValidationError

from flybridge import stored_paths
from flybridge.model.errors import InvalidError
from flybridge.model.gates import Gates, strictest
from flybridge.model.settings import Settings
from flybridge.model.wording import explain
from flybridge.store.disk import replace_file
from flybridge.store.user.trust import read_gates, write_gates

FILE_NAME = "flybridge.toml"


def read_settings(root: Path) -> Settings:
    """Return the settings in force. Raises InvalidError if the file is not valid.

    Where the file has loosened a gate, the earlier, stricter value applies until the person runs `flybridge trust`.
    """
    written, earlier = written_settings(root), read_gates(root)
    gates = Gates.of(written)
    if gates == earlier:
        return written
    held = gates
    if earlier:
        held = strictest(earlier, gates)
    is_in_use = held != Gates() or (root / stored_paths.BOARD).exists()
    if held != earlier and is_in_use:
        with suppress(OSError):  # the backup, in the same folder, fails too, and that is reported
            write_gates(root, held)
    return held.put_into(written)


def settings_while_broken(root: Path) -> Settings:
    """Return cautious settings for while the file cannot be read: the earlier gates, and `observe = "activity"`."""
    return (read_gates(root) or Gates()).put_into(Settings(observe="activity"))


def written_settings(root: Path) -> Settings:
    """Return the settings as the file has them, whether or not the person has approved them."""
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
    """Set a budget on the person's behalf, so that it applies at once. The file keeps its comments and layout."""
    import tomlkit

    held = Gates.of(read_settings(root))  # a file that does not parse is refused, not replaced
    file = (root / FILE_NAME).resolve()
    text = ""
    if file.exists():
        text = file.read_bytes().decode("utf-8-sig")
    document = tomlkit.parse(text)
    document.setdefault("budgets", tomlkit.table())[name] = value
    replace_file(file, tomlkit.dumps(document).encode())
    write_gates(root, held.model_copy(update={"budgets": held.budgets | {name: value}}))
