"""One line of `flybridge doctor`: what was checked, how it stands, and how to mend it."""

from typing import NamedTuple


class Finding(NamedTuple):
    ok: bool
    subject: str
    detail: str
    remedy: str = ""
