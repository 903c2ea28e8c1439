"""Finding a comment's lines again, and the messages that carry comments."""

import pytest

from flybridge.line_review import letters
from flybridge.line_review.notebook import Notebook
from flybridge.model.comment import Comment, anchor_at, anchor_of_file, find
from flybridge.model.hunks import PatchLine
from flybridge.model.limits import MESSAGE_CHARACTERS
from flybridge.store.user import review_files
from flybridge.upkeep.forget import erasures, forget
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.secrets import KEY

BEFORE = " a| b| c|+one|+two|+three| d| e| f"


def lines_of(text):
    lines, number = [], 1
    for line in text.split("|"):
        lines.append(PatchLine(line[0], number, line[1:], number))
        number += line[0] != "-"
    return lines


@pytest.mark.parametrize(
    ("now", "fate", "below"),
    [
        (BEFORE, "unchanged", "two"),
        ("+x|+y|" + BEFORE, "unchanged", "two"),
        ("+two| z|" + BEFORE, "unchanged", "two"),
        (BEFORE.replace("+", " "), "unchanged", "two"),
        (BEFORE.replace("+two", "+two|+a check"), "changed_nearby", "two"),
        (BEFORE.replace("+two", "+TWO|+and more"), "changed", "and more"),
        (BEFORE.replace("|+two", ""), "changed", "one"),
        (" a| b| c|+all|+new| d| e| f", "changed", "new"),
        ("+two| z| a| b| c| d| e| f".replace("+two", "+2"), "changed", "c"),
        (" p|+q| r", "gone", None),
    ],
)
def test_a_comment_stands_beside_what_became_of_its_lines(now, fate, below):
    lines = lines_of(now)
    found = find(anchor_at("a.py", lines_of(BEFORE), 4, 4), lines)
    assert (found.fate, None if found.below is None else lines[found.below].text) == (fate, below)
    assert found.below != 0


@pytest.mark.parametrize(
    ("now", "fate", "below"),
    [
        (" a| b|-old|+new| c", "unchanged", "old"),
        (" a| b| new| c", "unchanged", "b"),
        (" a| b|-old|+newer| c", "changed", "newer"),
        (" a| b| old| c", "changed", "b"),
    ],
)
def test_a_comment_on_a_removed_line_follows_what_took_its_place(now, fate, below):
    lines = lines_of(now)
    found = find(anchor_at("a.py", lines_of(" a| b|-old|+new| c"), 2, 2), lines)
    assert (found.fate, lines[found.below].text) == (fate, below)


def test_a_comment_on_a_file_tells_whether_any_of_it_has_changed():
    anchor = anchor_of_file("a.py", lines_of(BEFORE))
    assert [find(anchor, lines_of(now)).fate for now in (BEFORE, BEFORE + "|+g")] == ["unchanged", "changed"]


def test_a_long_quote_is_shortened_and_holds_no_secret():
    lines = lines_of("|".join([f'+key = "{KEY}"', *(f"+line {number}" for number in range(30))]))
    anchor = anchor_at("a.py", lines, 0, 30)
    assert anchor.where == "a.py:1-31"
    assert anchor.quote[0] == '+key = "[masked]"'
    assert anchor.quote[-3:] == ("+line 4", "… 24 more lines", "+line 29")


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


def comment_for(author, text, number=0):
    return Comment(id=str(number), anchor=anchor_at("a.py", lines_of(BEFORE), 3, 4), text=text, author=author)


def test_comments_that_outgrow_one_message_go_whole_in_several(client):
    Member(client, "ann")
    comments = [comment_for("ann", str(number) * letters.LONGEST_COMMENT, number) for number in range(3)]
    sent = letters.letters_for(client.board, comments)
    assert [letter.comments for letter in sent] == [[one] for one in comments]
    assert max(len(letter.text) for letter in sent) <= MESSAGE_CHARACTERS


def test_forget_reaches_a_draft(client):
    notebook = Notebook(client.store.folder.path)
    notebook.keep(comment_for("ann", "Do not name Project Bluebird here"))
    erasure = erasures.of_text(client.store, "Project Bluebird")
    assert forget.extent_of(client.store, erasure).files["comments"] == 1
    forget.forget(client.person, erasure)
    notebook.refresh()
    assert [one.text for one in notebook.drafts] == ["Do not name [erased] here"]


def test_a_damaged_comment_is_named_and_spoils_no_other(client):
    notebook = Notebook(client.store.folder.path)
    for number in range(2):
        notebook.keep(comment_for("ann", "Why?", number))
    first, _ = review_files.comment_files(client.store.folder.path)
    first.write_bytes(first.read_bytes()[:40])
    notebook.refresh()
    assert ([one.id for one in notebook.comments], notebook.damaged) == (["1"], [first])
