"""A seen mark belongs to the content: it lasts while lines move, and lapses when they change."""

import random

import pytest

from flybridge.changes.diffs import whole_tree
from flybridge.line_review.notebook import Notebook
from flybridge.line_review.progress import seen_part, unseen_part
from flybridge.model.fingerprints import fingerprints_of
from flybridge.model.hunks import changed_lines, hunks_of
from flybridge.store.user import review_files
from tests.support.clients import Client
from tests.support.crews import changed_lines as signed_lines
from tests.support.crews import replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge

LINES = [f"line {number}\n" for number in range(60)]


class Review:
    def __init__(self, client):
        self.store, self.root = client.store, client.store.folder.root

    @property
    def diff(self):
        return whole_tree.diff_of(self.store, self.root)

    @property
    def notebook(self):
        """As a new process finds it."""
        notebook = Notebook(self.store.folder.path)
        notebook.refresh()
        return notebook

    def see_all(self):
        prints = (one for file in self.diff.files for one in fingerprints_of(file, hunks_of(file)).values())
        self.notebook.mark([digest for one in prints for digest in one.digests], is_seen=True)

    def unseen_lines(self):
        seen, found = self.notebook.seen, []
        for file in self.diff.files:
            prints = fingerprints_of(file, hunks_of(file))
            found += [line for line in changed_lines(file) if not prints[line.place].is_in(seen)]
        return [line.sign + line.text for line in found]

    def unseen_files(self):
        return [file.path for file in unseen_part(self.diff, self.notebook.seen).files]

    def change(self, old, new):
        replace(self.root / "a.txt", old, new)


@pytest.fixture
def review(project):
    write(project, "a.txt", "".join(LINES))
    commit_all(project)
    with Client(project) as client:
        client.person.commit(lambda _: None)
        yield Review(client)


def test_a_mark_outlasts_lines_that_move_a_commit_and_a_rebase(review, project):
    review.change("line 40\n", "forty\nand more\n")
    review.see_all()
    review.change("line 2\n", "line 2\nnew\nnewer\n")
    assert review.unseen_lines() == ["+new", "+newer"]

    git(project, "stash")
    review.change("line 20\n", "")
    review.change("line 38\n", "upstream's\n")
    commit_all(project)
    git(project, "stash", "pop")
    assert review.unseen_lines() == ["+new", "+newer"]

    commit_all(project)
    git(project, "reset", "HEAD~")
    assert review.unseen_lines() == ["+new", "+newer"]


def test_one_changed_line_of_a_long_new_file_leaves_the_rest_seen(review, project):
    write(project, "new.txt", "".join(LINES))
    review.see_all()
    replace(project / "new.txt", "line 30\n", "thirty\n")
    assert review.unseen_lines() == ["+line 29", "+thirty", "+line 31"]


@pytest.mark.parametrize("gone", ["first\n", "check\n", "last\n"])
def test_a_seen_line_that_goes_leaves_its_neighbour_unseen(review, gone):
    review.change("line 9\n", "line 9\nfirst\ncheck\nlast\n")
    review.see_all()
    review.change(gone, "")
    assert review.unseen_lines()


def test_a_replacement_that_becomes_a_plain_removal_is_unseen(review):
    review.change("line 9\n", "nine\n")
    review.see_all()
    review.change("nine\n", "")
    assert review.unseen_lines() == ["-line 9"]


def test_the_twin_of_a_seen_change_is_not_seen(review):
    review.change("line 40\n", "line 40\nDEBUG = True\nrun()\n")
    review.see_all()
    review.change("line 9\n", "line 9\nDEBUG = True\nrun()\n")
    [file] = unseen_part(review.diff, review.notebook.seen).files
    assert [line.number for line in changed_lines(file)] == [11, 12]


def test_a_binary_file_and_a_mode_are_unseen_again_when_they_change(review, project):
    write(project, "logo.png", "\0one")
    review.change("line 9\n", "nine\n")
    review.see_all()
    assert review.unseen_files() == []
    write(project, "logo.png", "\0two")
    (project / "a.txt").chmod(0o755)
    assert review.unseen_files() == ["a.txt", "logo.png"]
    assert seen_part(review.diff, review.notebook.seen) == []


def test_only_hunks_that_are_seen_whole_count_as_the_seen_part(review):
    review.change("line 9\n", "nine\n")
    review.change("line 40\n", "forty\n")
    review.see_all()
    review.change("line 42\n", "forty-two\n")
    [picked] = seen_part(review.diff, review.notebook.seen)
    assert picked.lines == {("-", 10), ("+", 10)}


@pytest.mark.parametrize("seed", range(12))
def test_no_new_line_ever_passes_for_seen(review, project, seed):
    dice, lines = random.Random(seed), list(LINES)

    def edit(text):
        start = dice.randrange(len(lines))
        lines[start : start + dice.randrange(3)] = [text, *dice.choices(["}\n", "\n", "pass\n"], k=dice.randrange(3))]
        write(project, "a.txt", "".join(lines))

    for _ in range(8):
        edit(dice.choice(["}\n", "pass\n", "return\n"]))
    review.see_all()
    assert review.unseen_lines() == []
    edit("fresh\n")
    assert "+fresh" in review.unseen_lines()


def test_a_torn_file_of_marks_loses_only_its_last_mark(review):
    board = review.store.folder.path
    review.notebook.mark(["aaaa", "bbbb"], is_seen=True)
    file = review_files._marks_file(board)
    file.write_bytes(file.read_bytes()[:-2])
    review.notebook.mark(["cccc"], is_seen=True)
    assert {"aaaa", "cccc"} <= review.notebook.seen


def test_the_command_line_prints_what_is_unseen_and_commits_what_is_seen(review, project):
    review.change("line 9\n", "nine\n")
    assert "No hunk there is marked" in flybridge(project, "commit", "--seen", exit_code=1).stderr
    review.see_all()
    assert "You have seen all" in flybridge(project, "diff", "--unseen").stderr
    review.change("line 40\n", "forty\n")
    unseen = flybridge(project, "diff", "--unseen").stdout
    assert signed_lines(unseen) == ["-line 40", "+forty"]
    flybridge(project, "commit", "--seen", "-m", "Spell nine")
    assert signed_lines(git(project, "show")) == ["-line 9", "+nine"]
    assert signed_lines(git(project, "diff")) == signed_lines(unseen)
