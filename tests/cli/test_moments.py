from datetime import datetime

import pytest

from flybridge.model.errors import InvalidError
from flybridge_tui.cli.moments import moment_of

NOW = datetime(2026, 12, 29, 9, 30).timestamp()


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2h", "2026-12-29 07:30"),
        ("90m", "2026-12-29 08:00"),
        ("1h30m", "2026-12-29 08:00"),
        ("1.5 Hours ago", "2026-12-29 08:00"),
        ("3d", "2026-12-26 09:30"),
        ("2026-12-28", "2026-12-28 00:00"),
        ("2026-12-28 14:00", "2026-12-28 14:00"),
        ("2026-12-28T14:00:00Z", "2026-12-28 14:00+00:00"),
        ("today", "2026-12-29 00:00"),
        ("yesterday", "2026-12-28 00:00"),
        ("yesterday 8:15", "2026-12-28 08:15"),
        ("9:00", "2026-12-29 09:00"),
        ("18:00", "2026-12-28 18:00"),
    ],
)
def test_durations_and_dates_are_local(text, moment):
    assert moment_of(text, NOW) == datetime.fromisoformat(moment).timestamp()


@pytest.mark.parametrize("text", ["", "2", "2x", "-2h", "25:00", "2026-13-01", "last night", "9" * 400 + "d"])
def test_anything_else_is_refused_with_the_forms(text):
    with pytest.raises(InvalidError, match=r"neither a duration nor a date\. Give a duration"):
        moment_of(text, NOW)


def test_the_future_is_refused():
    with pytest.raises(InvalidError, match="in the future: it is 2026-12-29 09:30 now"):
        moment_of("2026-12-30", NOW)
