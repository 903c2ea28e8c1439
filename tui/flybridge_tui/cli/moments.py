"""A moment in the past as a person types it, in local time."""

import re
from datetime import datetime, time, timedelta

from flybridge.model.errors import InvalidError
from flybridge.model.wording import one_line

_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3_600),
    **dict.fromkeys(("d", "day", "days"), 86_400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86_400),
}
_PART = r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]+) ?"
_NEAR = re.compile(r"(today|yesterday)? ?(?:([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?)?")
_FORMS = 'Give a duration (90m, 2h, 3d), a date (2026-12-28, "2026-12-28 14:00"), a time (14:00), today or yesterday.'


def moment_of(text: str, now: float) -> float:
    """Return the timestamp that a text such as "2h", "yesterday" or "2026-12-28 14:00" means. Refuses the future."""
    words, named = " ".join(text.lower().split()), f"'{one_line(text, 60)}'"
    span = words.removesuffix(" ago")
    parts = re.findall(_PART, span)
    if re.fullmatch(f"(?:{_PART})+", span) and all(unit in _UNITS for _, unit in parts):
        return max(0.0, now - sum(float(number) * _UNITS[unit] for number, unit in parts))
    try:
        moment = _parse_date(words, datetime.fromtimestamp(now)).timestamp()
    except (ValueError, OverflowError, OSError) as error:
        raise InvalidError(f"{named} is neither a duration nor a date. {_FORMS}") from error
    if moment > now:
        raise InvalidError(f"{named} is in the future: it is {datetime.fromtimestamp(now):%Y-%m-%d %H:%M} now.")
    return max(0.0, moment)


def _parse_date(words: str, now: datetime) -> datetime:
    """Parse a date, a time of day, or both. A time without a day means the last time that the clock showed it."""
    if not (words and (near := _NEAR.fullmatch(words))):
        return datetime.fromisoformat(words.upper())
    day, hour, minute, second = near.groups()
    moment = datetime.combine(now.date(), time(int(hour or 0), int(minute or 0), int(second or 0)))
    if day == "yesterday" or (not day and moment > now):
        return moment - timedelta(days=1)
    return moment
