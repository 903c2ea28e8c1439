"""The patches of the `apply_patch` tool, which OpenAI's models use in more than one host."""

import re


def files_in(patch: str) -> list[str]:
    return re.findall(r"(?m)^\*\*\* (?:Add File|Update File|Delete File|Move to): (.*\S)", patch)


def texts_in(patch: str) -> tuple[list[str], list[str] | None]:
    """As `Host.texts_in` gives them."""
    added, removed = ("".join(re.findall(rf"(?m)^[{sign}](.*\n)", patch + "\n")) for sign in "+-")
    return [added], None if re.search(r"(?m)^\*\*\* (Add File|Delete File|Move to)", patch) else [removed]
