"""Reviewing in the Diff panel: seen marks, comments, dropping, committing and finding one's way."""

from contextlib import asynccontextmanager

import pytest

from flybridge.store.user import review_files
from tests.dashboard.review_scene import set_review_scene
from tests.support.clients import Client
from tests.support.crews import Member, changed_lines, replace
from tests.support.dashboards import NARROW, WIDE, dashboard
from tests.support.projects import git, write
from tests.support.sessions import context

pytestmark = pytest.mark.anyio


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield client


@pytest.fixture
def crew(client, project):
    return set_review_scene(client, project)


@asynccontextmanager
async def review(client, size=WIDE):
    async with dashboard(client, size) as shown:
        await shown.press("B", "z")
        await shown.see("working tree ·")
        yield shown


async def find(shown, text):
    await shown.press("/")
    await shown.type(text)
    await shown.press("enter", "escape")
    assert text in shown.board.diff.current.text


async def comment(shown, line, text):
    await find(shown, line)
    await shown.press("c")
    await shown.type(text)
    await shown.press("enter")
    await shown.see(f"┃ {text}")


async def send(shown):
    await shown.press("m")
    await shown.see("enter send")
    await shown.press("enter")
    await shown.see("Sent ")


async def see_all(shown):
    for _ in range(12):
        if shown.board.diff.sheet.unseen_hunks:
            await shown.press("space")
    await shown.see("all seen")


def mail(client, name):
    return [message.text for message in client.board.inbox(name) if message.sender == "human"]


async def test_the_list_has_each_files_authors_in_the_order_in_which_to_read(client, crew):
    async with review(client) as shown:
        listed = [line.partition("│")[0].split()[-4:] for line in shown.panel("diff").splitlines()[:4]]
        assert [words[:2] for words in (listed[0], listed[2])] == [["shop/cart.py", "ann+1"], ["docs/cart.md", "bob"]]
        assert listed[1][1:] == ["tests/test_cart.py", "tester", "+62"]
        await shown.press("G")
        await shown.see("generated", "dependency change")
        assert "v2 h1:b" not in shown.text
        await shown.press("enter")
        await shown.see("v2 h1:b")


async def test_a_piece_of_work_names_its_sub_agent_on_that_ones_lines(client, crew):
    ann, _ = crew
    ann.edit("tests/test_cart.py", "rule_3(FULL)", "rule_3(EMPTY)")
    async with dashboard(client) as shown:
        await shown.select(ann.task.parent_task_id)
        await shown.press("5", "z")
        await find(shown, "EMPTY")
        rows = [line.partition("│")[2].rstrip("▐").split() for line in shown.panel("diff").splitlines()]
    assert {row[-1]: row[0].lstrip("▌▏") for row in rows if row and row[-1] in ("rule_3(EMPTY)", "rule_4(FULL)")} == {
        "rule_3(EMPTY)": "ann",
        "rule_4(FULL)": "tester",
    }


async def test_the_second_round_shows_only_what_is_new_even_after_a_restart(client, crew):
    async with review(client) as shown:
        await shown.see("6 hunks unseen")
        await shown.press("space")
        await shown.see("5 of 6 hunks unseen")
        assert "cart.size >= 5" in shown.board.diff.current.text
        await see_all(shown)
    crew[0].edit("tests/test_cart.py", "rule_8(FULL)", "rule_8(EMPTY)")
    async with review(client) as shown:
        await shown.see("1 of 6 hunks unseen", "rule_8(EMPTY)", "lines that you have seen")
        assert "rule_2" not in shown.text
        assert "EMPTY" in shown.board.diff.current.text
        await shown.press(".")
        await shown.see("rule_2(FULL)")


async def test_lines_that_were_never_on_the_screen_are_not_marked(client, crew):
    async with review(client, NARROW) as shown:
        await find(shown, "test_rule_0")
        await shown.press("space")
        assert "rule_4" in shown.board.diff.current.text or "rule_3" in shown.text
        assert "rule_15" not in shown.text
        [progress] = [one for one in shown.board.diff.sheet.files if one.file.path.startswith("tests/")]
        assert (("+", 1) in progress.unseen, ("+", 62) in progress.unseen) == (False, True)


async def test_in_the_list_a_key_marks_a_whole_file_and_takes_that_back(client, crew):
    async with review(client) as shown:
        await shown.press("h", "space")
        await shown.see("✔ shop/cart.py", "3 of 6 hunks unseen")
        await shown.press("k", "space")
        await shown.see("○ shop/cart.py", " 6 hunks unseen")


async def test_lines_that_change_under_the_cursor_are_not_marked_by_a_key_on_its_way(client, crew):
    async with review(client) as shown:
        crew[0].edit("shop/cart.py", "not asked for", "not wished for")
        await shown.until(lambda: shown.board.diff.changed_at > 0)
        shown.board.diff.changed_at += 60  # however slow this machine is, the key comes right after the change
        await shown.burst("space")
        await shown.see("have just changed", " 6 hunks unseen")


async def test_comments_wait_as_a_draft_and_each_author_gets_its_own_once(client, crew):
    _ann, bob = crew
    async with review(client) as shown:
        await comment(shown, "size >= 5", "Why five?")
        await comment(shown, "DEBUG", "Remove this.")
        await find(shown, "test_rule_0")
        await shown.press("V", "j", "c")
        await shown.see("tester has finished, so ann gets it")
        await shown.type("Test an empty cart.")
        await shown.press("enter")
    assert mail(client, "ann") == mail(client, "bob") == []
    async with review(client) as shown:
        await shown.see("3 unsent")
        await send(shown)
        await shown.lose("unsent")
    assert mail(client, "bob") == [
        "I have reviewed your changes. Please address 1 comment:\n\n1. shop/cart.py:64\n> +DEBUG = True\nRemove this."
    ]
    [to_ann] = mail(client, "ann")
    assert "1. shop/cart.py:37\n> +    return cart.size >= 5\nWhy five?" in to_ann
    assert "2. tests/test_cart.py:1-2, by your sub-agent tester, which has finished\n> +def test_rule_0():" in to_ann
    assert "Remove this." in context(bob.after())


async def test_a_review_is_not_sent_before_all_of_it_was_shown(client, crew):
    async with review(client, NARROW) as shown:
        for line in ("rule_1(FULL", "rule_2(FULL", "rule_3(FULL", "rule_4(FULL", "rule_5(FULL", "rule_6(FULL"):
            await comment(shown, line, f"About {line}")
        await shown.press("m")
        await shown.see("enter read on")
        await shown.press("enter")
        await shown.see("About rule_6", "enter send")
        assert mail(client, "ann") == []


async def test_a_comment_for_a_session_that_has_ended_arrives_when_it_is_resumed(client, crew):
    ann, _ = crew
    ann.finish()
    ann.fire("SessionEnd", reason="prompt_input_exit")
    async with review(client) as shown:
        await comment(shown, "test_rule_0", "Test an empty cart.")
        await send(shown)
    answers = [ann.fire("SessionStart", source="resume"), ann.fire("UserPromptSubmit", prompt="Go on"), ann.after()]
    assert str(answers).count("Test an empty cart.") == 1


async def test_in_the_next_round_each_comment_stands_beside_what_became_of_its_lines(client, crew):
    ann, bob = crew
    async with review(client) as shown:
        await comment(shown, "size >= 5", "Why five?")
        await comment(shown, "DEBUG", "Remove this.")
        await comment(shown, "prices, in cents", "Say which currency.")
        await comment(shown, "asked for", "Reword this.")
        await see_all(shown)
        await send(shown)
        ann.edit("shop/cart.py", "size >= 5", "size >= LIMIT")
        bob.edit("shop/cart.py", "\n\nDEBUG = True\n", "")
        bob.edit("docs/cart.md", "prices, in cents.", "prices.")
        write(client.store.folder.root, "other.txt", "")
        git(client.store.folder.root, "add", "other.txt")
        git(client.store.folder.root, "commit", "-m", "Another file")
        await shown.see("4 open", "Comments on files that are no longer changed", "size >= LIMIT", "was +DEBUG = True")
        await shown.press("g")
        text = " ".join(shown.panel("diff").split())
        for words in ("these lines are unchanged", "size >= LIMIT", "the lines have changed since", "Why five?"):
            text = text[text.index(words) :]
        await find(shown, "LIMIT")
        await shown.press("space", "space", "space")
        await shown.see("1 comment still open")
        assert [one.text for one in shown.board.diff.diff_rows.notebook.comments] == ["Reword this."]
        await shown.press("S")
        await shown.see("Still open on these files: 1")
        await shown.type("Tidy")
        await shown.press("enter")
        await shown.see("Nothing is uncommitted")
    assert git(client.store.folder.root, "log", "-1", "--format=%B") == "Tidy"


async def test_a_comment_is_on_disk_while_it_is_typed_and_leaves_if_it_is_given_up(client, crew):
    def stored():
        return [one.text for one in review_files.read_comments(client.store.folder.path)[0]]

    async with review(client) as shown:
        await shown.press("j", "j", "c")
        await shown.type("Half a")
        await shown.until(lambda: stored() == ["Half a"])
        await shown.press("escape")
        assert stored() == []


async def test_a_key_in_the_queue_reviews_a_finished_turns_piece_of_work_with_its_sub_agents(client, crew):
    crew[0].finish()
    async with dashboard(client) as shown:
        await shown.press("n", "j")
        await shown.see("r review")
        await shown.press("r")
        await shown.see("Diff · #5001 · 2 files", "○ tests/test_cart.py")


async def test_a_draft_can_be_edited_and_deleted(client, crew):
    async with review(client) as shown:
        await comment(shown, "DEBUG", "Remove")
        await shown.press("j", "c")
        await shown.type(" this.")
        await shown.press("enter")
        await shown.see("┃ Remove this.", "1 unsent")
        await shown.press("d", "y")
        await shown.lose("unsent")


async def test_the_person_chooses_who_gets_a_comment_on_their_own_line(client, project, crew):
    write(project, "notes.txt", "mine\n")
    async with review(client) as shown:
        await find(shown, "mine")
        await shown.press("c")
        await shown.see("No agent is known to have written these lines")
        await shown.type("bob")
        await shown.press("enter")
        await shown.see("Comment to bob on notes.txt:1")


async def test_dropping_a_hunk_tells_its_author_why_and_can_be_taken_back(client, project, crew):
    _, bob = crew
    before = (project / "shop/cart.py").read_text(encoding="utf-8")
    async with review(client) as shown:
        await find(shown, "DEBUG")
        await shown.press("d")
        await shown.see("Drop 3 changed lines of shop/cart.py?", "bob will be told")
        await shown.type("Not in production.")
        await shown.press("enter")
        await shown.see("5 hunks unseen")
        assert (project / "shop/cart.py").read_text(encoding="utf-8") == before.replace("\n\nDEBUG = True\n", "")
        told = context(bob.after())
        assert "Their reason: Not in production." in told
        assert "+DEBUG = True" in told
        await shown.press("u")
        await shown.see("Bring back what you dropped?")
        await shown.press("y")
        await shown.see("6 hunks unseen")
    assert (project / "shop/cart.py").read_text(encoding="utf-8") == before


async def test_a_range_or_a_file_can_be_dropped(client, project, crew):
    async with review(client) as shown:
        await find(shown, "test_rule_1(")
        await shown.press("V", *"jjj", "d")
        await shown.see("Drop 4 changed lines")
        await shown.press("enter")
        await shown.see("+58")
        await shown.press("h", "j", "d")
        await shown.see("Drop all changes to docs/cart.md?")
        await shown.press("enter")
        await shown.see("3 files")
    tests = (project / "tests/test_cart.py").read_text(encoding="utf-8")
    assert "rule_0(FULL)\n\n\ndef test_rule_2" in tests
    assert git(project, "diff", "docs") == ""


async def test_a_commit_of_what_was_seen_takes_nothing_else(client, project, crew):
    async with review(client) as shown:
        await shown.press("space", "space", "S")
        await shown.see("2 hunks in 1 file")
        await shown.press("enter")
        await shown.see("Commit what you have seen")
        replace(project / "docs/cart.md", "# The cart", "# A cart")
        await shown.press("enter")
        await shown.see("Committed", " 4 hunks unseen")
    assert [line[0] for line in changed_lines(git(project, "show"))] == list("-+-+")
    assert "DEBUG" in git(project, "diff")


async def test_marked_pieces_of_work_are_committed_together(client, project, crew):
    Member(client, "cy").edit("README.md", "Shop", "Store")
    async with dashboard(client) as shown:
        for member in crew:
            await shown.select(member.task.parent_task_id)
            await shown.press("V")
        await shown.see("2 marked")
        await shown.press("S")
        await shown.see("Commit #5001 and #5002")
        await shown.press("enter")
        await shown.see("Committed")
        await shown.lose("2 marked")
    assert git(project, "diff", "HEAD", "--name-only") == "README.md"


async def test_enter_on_a_line_opens_the_step_that_wrote_it(client, crew):
    async with review(client) as shown:
        await find(shown, "DEBUG")
        await shown.press("enter")
        await shown.see("shop/cart.py:64 · Written by bob")
        await shown.press("escape")
        await shown.see("working tree ·")
        assert "DEBUG" in shown.board.diff.current.text


async def test_enter_on_a_hunks_header_shows_more_around_it(client, crew):
    async with review(client) as shown:
        assert "def rule_2(" not in shown.text
        await shown.press("J", "enter")
        await shown.see("The cart.", "def rule_2(")


async def test_a_search_finds_lines_that_are_folded_and_goes_around(client, crew):
    async with review(client) as shown:
        await see_all(shown)
        await shown.press("/")
        await shown.type("rule_11")
        await shown.press("enter")
        await shown.see("Match 1 of 3", "def rule_11")
        await shown.press("N")
        await shown.see("Match 3 of 3", "rule_11(FULL)")
        await shown.press("n")
        await shown.see("Match 1 of 3")


async def test_a_string_of_several_lines_is_coloured_as_one(client, crew):
    async with review(client) as shown:
        await shown.settle()
        [line] = [line for line in shown.board.diff.lines if "It may be zero" in "".join(text for text, _ in line)]
    assert [role.split()[-1] for text, role in line if "for a gift" in text] == ["good"]


async def test_a_long_line_is_wrapped_so_that_none_of_it_is_hidden(client, project, crew):
    write(project, "a.py", "words = '" + "漢字 and more " * 20 + "the end'\n")
    async with review(client, NARROW) as shown:
        await find(shown, "words = ")
        assert shown.panel("diff").count("漢字") == 20
        await shown.see("end'")
