"""Of two versions of the settings, the stricter part of each holds."""

import tomllib

import pytest

from flybridge.model.gates import Gates, loosenings, strictest
from flybridge.model.settings import Settings

REQUIRED, OPTIONAL = 'checks.t = { run = "x", required = true }', 'checks.t = { run = "x" }'


def gates(text):
    return Gates.of(Settings.model_validate(tomllib.loads(text)))


@pytest.mark.parametrize(
    ("strict", "loose", "words"),
    [
        ('review = "human"', 'review = "agent"', 'review goes from "human" to "agent"'),
        ('review = "agent"', "", 'review goes from "agent" to "auto"'),
        (REQUIRED, OPTIONAL, "the check t is no longer required"),
        (REQUIRED, "", "the required check t is dropped"),
        (OPTIONAL, "", "the check t is dropped"),
        ("budgets.tokens = 1000", "budgets.tokens = 2000", "the tokens budget goes from 1,000 to 2,000"),
        ("budgets.tokens = 1000", "", "the tokens budget goes from 1,000 to no limit"),
        ("", "budgets.messages = 501", "the messages budget goes from its default of 500 to 501"),
        ("budgets.agents = 20", "", "the agents budget goes from 20 to its default of 20"),
        ('budgets.roles = ["worker"]', "", "the roles budget also allows coordinator and verifier"),
    ],
)
def test_the_stricter_holds_whichever_came_first(strict, loose, words):
    strict, loose = gates(strict), gates(loose)
    assert strictest(strict, loose) == strictest(loose, strict) == strict
    assert (loosenings(strict, loose), loosenings(loose, strict)) == ([words], [])


def test_an_edit_that_goes_both_ways_holds_in_its_stricter_part():
    earlier, written = gates(f"{REQUIRED}\nbudgets.depth = 2"), gates('review = "human"\nbudgets.depth = 1')
    assert strictest(earlier, written) == gates(f'review = "human"\n{REQUIRED}\nbudgets.depth = 1')
