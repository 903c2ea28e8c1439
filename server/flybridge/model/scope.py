"""Whether a path lies in a task's areas."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache

from flybridge.model.globs import Glob, verdict
from flybridge.model.wording import listing, one_line

_MOST_PAIRS = 20_000
_MOST_TRIES = 100_000
_BRACKETS = re.compile(r"\[.*\]")
_EVERYTHING = (".", "./", "/")
_PATTERN_SIGNS = re.compile(r"[/*?\[]")
_WILDCARD = re.compile(r"(?<!\\)[*?\[]")
_BREAK = re.compile(r"[\W_]+")
_BREAK_OR_HUMP = re.compile(r"[\W_]+|(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def in_areas(path: str, areas: Sequence[str]) -> bool:
    """True if the path lies in any of the areas.

    An area with `/` or a wildcard is a gitignore-style pattern. Any other area matches whole words of the path.
    """
    return _matcher(tuple(areas))(path)


def as_area(path: str) -> str:
    """Return the area that matches exactly this file or folder."""
    return "/" + re.sub(r"([*?\[\]])", r"\\\1", path.replace("\\", "/").removeprefix("./").lstrip("/"))


def relative_area(area: str, folders: Sequence[str]) -> str:
    """Return the area relative to the first of `folders` that contains it, or else unchanged.

    Agents often give absolute paths.
    """
    for folder in folders:
        for prefix in (as_area(folder), folder):
            if area == prefix or area.startswith(f"{prefix}/"):
                return area.removeprefix(prefix) or "/"
    return area


def unmatched(areas: Iterable[str], paths: Sequence[str]) -> list[str]:
    """Return the areas that match none of the paths, except those that seem to name a file yet to be created.

    For speed, an area is tried only against the paths that contain all of its words.
    """
    folded = [path.casefold() for path in paths]
    occurrences = cache("\n".join(folded).count)
    tries = 0

    def matches_a_path(area: str) -> bool:
        nonlocal tries
        words = [word.casefold() for word in _BREAK_OR_HUMP.split(_BRACKETS.sub(" ", area))]
        if not occurrences(rarest := min(words, key=occurrences)):
            return False
        for path, text in zip(paths, folded, strict=True):
            if rarest in text:
                tries += 1
                # After too many tries, give the area the benefit of the doubt.
                if tries > _MOST_TRIES or (all(word in text for word in words) and in_areas(path, [area])):
                    return True
        return False

    kinds = cache(lambda: {_folder_and_extension(path) for path in paths})
    wanted = (area for area in dict.fromkeys(areas) if not area.startswith("!"))
    return [area for area in wanted if not (matches_a_path(area) or _folder_and_extension(area) in kinds())]


def _folder_and_extension(path: str) -> tuple[str, str]:
    """Return a path's folder and extension.

    An area that shares both with an existing file is taken to name a file that is to be created.
    """
    folder, _, name = path.removeprefix("./").lstrip("/").rpartition("/")
    return folder, name.rpartition(".")[2]


def no_match(areas: Sequence[str]) -> str:
    """Return the warning for areas that match no path."""
    named = listing(f"'{one_line(area, 60)}'" for area in areas)
    return (
        f"No path matches {named}. Areas are paths, patterns or words of a path, not names in the code. "
        "Unless the work creates such a file, correct the areas, or its scope cannot be judged."
    )


def areas_overlap(some: Sequence[str], others: Sequence[str]) -> bool:
    """Guess whether two lists of areas overlap, without looking at any files.

    True if an area of one list, read as a path, lies in an area of the other.
    """
    return _any_lies_in(some, others) or _any_lies_in(others, some)


def _any_lies_in(areas: Sequence[str], others: Sequence[str]) -> bool:
    """True if any of `areas`, read as a path, lies in `others`.

    Of very many areas only the first are tried, since this runs under the board's lock.
    """
    tried = areas[: _MOST_PAIRS // (len(others) or 1) + 1]
    return any(map(_matcher(tuple(others)), map(_as_sample_path, tried)))


def _as_sample_path(area: str) -> str:
    return _WILDCARD.sub("x", area).replace("\\", "").lstrip("/")


def _spellings(text: str) -> set[str]:
    """Return the text's words, joined and surrounded by spaces, both with and without splitting camel case.

    The unsplit form lets `oauth` match `OAuth.ts`.
    """
    return {f" {' '.join(filter(None, breaks.split(text))).casefold()} " for breaks in (_BREAK, _BREAK_OR_HUMP)}


def _patterns(area: str) -> list[str]:
    """Return the gitignore patterns for an area.

    Brackets are also matched literally, since web frameworks have folders with names such as `[id]`.
    """
    if area in _EVERYTHING:
        return ["*"]
    pattern = area.removeprefix("./")
    return list(dict.fromkeys([pattern, re.sub(r"(?<!\\)[\[\]]", r"\\\g<0>", pattern)]))


def _is_pattern(area: str) -> bool:
    return area in _EVERYTHING or _PATTERN_SIGNS.search(area) is not None


@lru_cache(maxsize=256)
def _matcher(areas: tuple[str, ...]) -> Callable[[str], bool]:
    globs = [Glob.parse(pattern) for area in areas if _is_pattern(area) for pattern in _patterns(area)]
    words = {word for area in areas if not _is_pattern(area) for word in _spellings(area)}

    def matches(path: str) -> bool:
        if (included := verdict(globs, path)) is not None:
            return included
        return any(word in spelling for spelling in _spellings(path) for word in words)

    return matches
