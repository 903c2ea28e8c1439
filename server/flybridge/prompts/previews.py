"""What an edit that waits for permission would do to the file as it is now."""

import difflib
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from flybridge.model.waits import Request
from flybridge.model.wording import counted

_MOST_BYTES = 200_000


def previewed(request: Request) -> Request:
    """A copy to show, with a diff in place of the texts. Where that cannot be made, the request itself."""
    with suppress(OSError, ValueError):
        match request.tool, request.arguments:
            case "Write", {"file_path": str(name), "content": str(new), **rest}:
                path = Path(request.cwd, name)
                old, effect = (_text_of(path), "replaces the file") if path.exists() else ("", "makes a new file")
            case "Edit", {"file_path": str(name), "old_string": str(gone), "new_string": str(come), **rest} if gone:
                old = _text_of(Path(request.cwd, name))
                if (places := old.count(gone)) != 1 and not (places and rest.get("replace_all") is True):
                    return request
                new, effect = old.replace(gone, come), f"changes {counted(places, 'place')}"
            case _:
                return request
        if not rest.keys() & {"it", "diff"} and (diff := _diff(old, new)):
            return request.model_copy(update={"arguments": {"file_path": name, "it": effect, "diff": diff} | rest})
    return request


def _text_of(path: Path) -> str:
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ValueError(path)
    return path.read_text(encoding="utf-8")


@lru_cache(maxsize=32)
def _diff(old: str, new: str) -> str:
    sides = (text.removesuffix("\n").split("\n") if text else [] for text in (old, new))
    return "\n".join(list(difflib.unified_diff(next(sides), next(sides), lineterm=""))[2:])
