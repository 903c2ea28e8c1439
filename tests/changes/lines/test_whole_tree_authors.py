"""Whom the whole tree's diff names: for a change that has no line, and after git has moved lines about."""

import pytest

from flybridge.changes.diffs import whole_tree
from flybridge.model.fingerprints import ITSELF
from flybridge_tui.dashboard.state.review.diff_rows import shown_files
from tests.support.crews import changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge


def tree_of(client):
    return whole_tree.diff_of(client.store, client.store.folder.checkout)


@pytest.mark.parametrize(
    "command",
    [
        r"printf 'new\0' > logo.png",
        r"printf 'new\0' > other.png",
        "head -c 6000000 /dev/zero > large.bin",
        "rm logo.png",
        "chmod +x shop.py",
        "chmod +x logo.png",
        "mv shop.py sale.py",
        "git mv logo.png icon.png",
        "touch empty.py",
        "ln -s shop.py link",
    ],
)
def test_a_change_that_has_no_line_has_its_author(project, client, ann, bob, command):
    bob.run(r"printf 'old\0' > logo.png && echo four >> shop.py")
    bob.finish()
    commit_all(project)
    ann.run(command)
    for subject, diff in ((None, tree_of(client)), (ann.task, ann.diff)):
        [file] = shown_files(client.store, subject, diff, [])
        assert (file.authors, file.author_at(ITSELF).tasks) == ((ann.agent.name,), (ann.task.id,))


def test_a_mode_and_a_line_each_have_their_own(client, ann, bob, shop):
    ann.run("chmod +x shop.py")
    bob.edit("shop.py", "one", "bob")
    [file] = shown_files(client.store, None, tree_of(client), [])
    assert (file.author_at(ITSELF).tasks, file.author_at(("+", 1)).tasks) == ((ann.task.id,), (bob.task.id,))


@pytest.mark.parametrize("is_watched", [False, True])
def test_lines_stay_the_agents_through_a_rebase_with_a_stash(project, client, ann, is_watched):
    file = write(project, "long.py", "".join(f"line {letter}\n" for letter in "abcdefghijkl"))
    commit_all(project)
    git(project, "switch", "-c", "upstream")
    replace(file, "line a\n", "upstream\nmore\n")
    commit_all(project)
    git(project, "switch", "-")
    ann.edit("long.py", "line k", "ann")
    ann.finish()
    if is_watched:  # as by a dashboard, which looks between the steps
        for step in ("stash", "rebase upstream", "stash pop"):
            git(project, *step.split())
            tree_of(client)
    else:
        git(project, "rebase", "--autostash", "upstream")
    [entry] = tree_of(client).changes.files
    assert (entry.shared, [span.tasks for span in entry.spans]) == (False, [(ann.task.id,)] * 2)
    assert ann.agent.name in flybridge(project, "why", "long.py:12").stdout
    ann.undo()
    assert changed_lines(tree_of(client).patch) == []
