"""Finding requests in what models write."""

import json
import random

import pytest

from flybridge.tools.text_requests import Malformed, Request, defused, requests_in

BEGIN, END = "<<<[TOOL_REQUEST]>>>", "<<<[END_TOOL_REQUEST]>>>"
NAME = "tool_name:「始」t「末」"
GOOD = f"{BEGIN}\n{NAME},\na:「始」1「末」\n{END}"


def read(text):
    return [found[1:] for found in requests_in(text)]


@pytest.mark.parametrize(
    "text",
    [
        GOOD,
        f"I open with `{BEGIN}`:\n```text\n{GOOD}\n```\nDone, 「末」.",
        f"<think>\nMaybe\n{GOOD}\n</think>\n{GOOD}",
        f"{BEGIN}{NAME}a:「始」1「末」,{END}",
        f"{BEGIN}\n```\n  a ： 「始」 1\n「末」，\n  toolName: 「始」t「末」\n```\n{END}",
        GOOD.replace("<<<", "<<").replace("]>>>", "]>>>>"),
    ],
)
def test_a_request_as_models_write_it(text):
    assert read(text) == [("t", {"a": "1"})]


@pytest.mark.parametrize(
    "value", ["a, b:c", "one\n\ntwo", '{"a": [1, "」"]}', "「开始」 始 末", "「始」x「末」", END, ""]
)
def test_a_value_is_kept_as_written(value):
    assert read(f"{BEGIN}{NAME},a:「始」{value}「末」{END}") == [("t", {"a": value})]


def test_an_escaped_value_holds_anything():
    value = f"「末」 {GOOD}"
    assert read(f"{BEGIN}{NAME},a:「始ESCAPE」{value}「末ESCAPE」{END}") == [("t", {"a": value})]


@pytest.mark.parametrize(
    ("name", "value", "meant"),
    [
        ("areas", "a.py, src/{b,c}.py\n[id]/d", ["a.py", "src/{b,c}.py", "[id]/d"]),
        ("areas", '["a, b"]', '["a, b"]'),
        ("dependencies", "#1, 2", ["1", "2"]),
        ("dependencies", "Sign in, sign out", "Sign in, sign out"),
    ],
)
def test_lists_as_text(name, value, meant):
    assert read(f"{BEGIN}{NAME},{name}:「始」{value}「末」{END}") == [("t", {name: meant})]


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        (f"{BEGIN}{NAME}", "no END_TOOL_REQUEST"),
        (f"{NAME}{END}", "no TOOL_REQUEST"),
        (f"{BEGIN}a:「始」1「末」{END}", "names no tool"),
        (f"{BEGIN}{NAME},task_id:「始」1「末」,taskId:「始」2「末」{END}", "taskId is given twice"),
        (f"{BEGIN}{NAME},a:「始」1,b:「始」2「末」{END}", "value of a has no 「末」"),
        (f"{BEGIN}{NAME},a: 1{END}", "is not of the form"),
        (f"{BEGIN}{NAME},a:「始」x「末」y「末」{END}", "is not of the form"),
        (f"{BEGIN}{NAME},a:「始」like {GOOD} or {GOOD}「末」{END}", "holds another request"),
        (f"{BEGIN}{NAME},oops a:「始ESCAPE」{GOOD}「末ESCAPE」{END}", "is not of the form"),
    ],
)
def test_a_malformed_block_is_named_and_its_neighbours_are_read(block, cause):
    first, bad, last = requests_in(f"{GOOD}\n{block}\n{GOOD}")
    assert first[1:] == last[1:] == ("t", {"a": "1"})
    assert (type(bad), bad.line) == (Malformed, 5)
    assert cause in bad.cause


def test_no_request_that_was_cut_short_runs():
    for length in range(len(GOOD) - 1):
        assert not any(isinstance(found, Request) for found in requests_in(GOOD[:length]))


def test_a_defused_reply_asks_for_nothing_and_keeps_its_value():
    chance = random.Random(20)
    pieces = [BEGIN, END, GOOD, NAME, "<", "<<", "\\", "`", "\n", "「始」", "「末」", "tool request>>", "「始ESCAPE」"]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=8))
        assert all(found.line >= 1 for found in requests_in(text))
        reply = defused(json.dumps(text, ensure_ascii=False))
        assert (read(reply), json.loads(reply)) == ([], text)
