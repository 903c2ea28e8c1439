"""What is typed into a pane for a message, and how a screen is read."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flybridge.hosts import registry
from flybridge.own_words import pane_text
from flybridge.own_words.pane import rows_of
from tests.support.projects import write


def typed(text, host="claude", folder="."):
    box = registry.input_box_of(host)
    return pane_text.pieces(pane_text.without_control_characters(text), lambda line: box.escaped(line, str(folder)))


@pytest.mark.parametrize(
    ("host", "text", "pieces"),
    [
        ("claude", "Yes", ["Yes "]),
        ("claude", " /clear", ["\\/clear "]),
        ("claude", "!rm -rf .", ["\\!rm -rf . "]),
        ("claude", "@a.py and b@c", ["\\@a.py and b\\@c "]),
        ("claude", "Exit", ["Exit. "]),
        ("claude", "a\r\n\n \n\tb\x1b[201~\\", ["a", "\n\n    b[201~\\ "]),
        ("claude", "see /tmp/a.png", ["see `/tmp/a.png` "]),
        ("copilot", "@a.py, not `@b.py`", ["`@a.py,` not `@b.py` "]),
        ("gemini", "tests", ["`tests` "]),
        ("gemini", "tests first", ["tests first "]),
    ],
)
def test_text_stays_text(host, text, pieces, tmp_path):
    write(tmp_path, "tests/a.py", "")
    assert typed(text, host, tmp_path) == pieces


@settings(derandomize=True, max_examples=200)
@given(st.text(st.sampled_from("ab /!@\\\n\r\t\x1b\x03\x7f\u2028語"), max_size=900))
def test_no_piece_could_run_in_a_shell_or_be_folded(text):
    pieces = typed(f"{text}a")
    assert pieces[0][0] not in "/!@\n "
    for piece in pieces:
        line = piece.lstrip("\n")
        assert line and line.isprintable() and len(line) <= 300 and piece.count("\n") <= 2


def test_a_text_shows_however_it_is_wrapped_or_scrolled_but_not_beside_another():
    assert pane_text.shows(["Keep the", " TTL 👍"], "Keep the TTL 👍🏽 ")
    assert pane_text.shows(["c", "d", "e"], "a\nb\nc\nd\ne")
    assert not pane_text.shows(["e"], "a\nb\nc\nd\ne")
    assert not pane_text.shows(["my draft Yes"], "Yes")
    assert not pane_text.shows(["[Pasted text #1]"], "Yes")
    assert not pane_text.shows([" "], "👍")


def test_dim_text_is_told_from_a_colour_and_lasts_into_the_next_line():
    rows = rows_of(["\x1b[38;2;2;2;2m❯ \x1b[7mT\x1b[0;2mry this", "and this\x1b[22m not"])
    assert rows == [("❯ Try this", "❯ T"), ("and this not", " not")]
