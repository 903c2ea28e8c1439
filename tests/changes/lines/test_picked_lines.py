"""Dropping and committing the lines that the person picks from a diff."""

import pytest

from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import agent_diffs, task_diffs, whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.evidence import refresh
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.picked_lines import Pick, PickedFile
from flybridge.model.picked_text import rows_of
from flybridge.model.task import Task
from flybridge.review.merge import merges
from flybridge.sessions import pieces
from flybridge.upkeep import interrupted
from tests.support.crews import changed_lines, replace
from tests.support.killing import needs_fork, run_until
from tests.support.projects import commit_all, git, write
from tests.support.work import finish, start, worktree_of


def shown(client, subject):
    if subject is None:
        return whole_tree.diff_of(client.store, client.store.folder.checkout)
    if isinstance(subject, Task):
        return task_diffs.for_the_person(client.store, client.board.task(subject.id))
    return agent_diffs.diff_of(client.store, subject)


def pick(client, subject, *wanted):
    """Pick the lines with these signs and texts, and the whole files with these paths."""
    files = []
    for file in shown(client, subject).files:
        rows = (row for row in rows_of(file) if row.sign + row.text.decode("latin-1") in wanted)
        if file.path in wanted:
            files.append(PickedFile(file, None))
        elif keys := frozenset(row.key for row in rows):
            files.append(PickedFile(file, keys))
    return Pick(subject, files)


def drop(client, picked):
    return undo_plan.carry_out(client.person, undo_plan.plan_drop(client.store, picked))


def put_back(client):
    return undo_plan.carry_out(client.person, undo_plan.plan_redo_of_drop(client.store))


def lines(client, subject):
    return changed_lines(shown(client, subject).patch)


def piece_of(client, member):
    pieces.settle_all(client.store)
    return client.board.task(member.task.parent_task_id)


@pytest.fixture(params=["turn", "piece", "agent", "tree"])
def seen_in(request, client):
    """Return a function that gives the subject in whose diff the person sees a member's lines."""
    subjects = {
        "turn": lambda member: member.task,
        "piece": lambda member: piece_of(client, member),
        "agent": lambda member: member.agent,
        "tree": lambda _: None,
    }
    return subjects[request.param]


@pytest.mark.parametrize("has_finished", [True, False])
def test_one_line_of_an_edit_goes_and_the_rest_stays_its_authors(client, ann, bob, shop, seen_in, has_finished):
    ann.edit("shop.py", "two\n", "TWO\nDEBUG = True\nmore\n")
    bob.edit("shop.py", "three\n", "bob\nthree\n")
    if has_finished:
        ann.finish()
    status, messages = ann.task.status, client.board.history.events(types=["message.sent"])

    assert drop(client, pick(client, seen_in(ann), "+DEBUG = True")).endswith("in shop.py: 1 file, +0 −1.")

    assert shop.read_text() == "one\nTWO\nmore\nbob\nthree\n"
    assert lines(client, ann.task) == lines(client, ann.agent) == ["-two", "+TWO", "+more"]
    assert not shown(client, ann.task).changes.files[0].changed_by
    assert (ann.task.status, client.board.history.events(types=["message.sent"])) == (status, messages)
    if has_finished:
        assert str(piece_of(client, ann).piece.size) == "+2 −1 in 1 file"
    ann.undo()
    assert shop.read_text() == "one\ntwo\nbob\nthree\n"
    with pytest.raises(ConflictError, match="is undone"):
        put_back(client)
    ann.redo()
    put_back(client)
    assert shop.read_text() == "one\nTWO\nDEBUG = True\nmore\nbob\nthree\n"
    assert lines(client, ann.task) == ["-two", "+TWO", "+DEBUG = True", "+more"]
    with pytest.raises(NotFoundError):
        put_back(client)


def test_a_removed_line_comes_back_and_the_rest_is_committed(client, project, ann, shop, seen_in):
    ann.edit("shop.py", "one\ntwo\n", "1\n2\n")
    ann.finish()
    drop(client, pick(client, seen_in(ann), "-two"))
    assert shop.read_text() == "two\n1\n2\nthree\n"
    assert lines(client, ann.task) == ["-one", "+1", "+2"]
    ann.commit()
    assert git(project, "status", "--porcelain").strip() == ""
    assert piece_of(client, ann).piece.fate == "committed"
    put_back(client)
    assert piece_of(client, ann).piece.fate == "partly_committed"


def test_lines_that_moved_are_dropped_and_lines_that_changed_are_not(client, ann, bob, shop, seen_in):
    ann.edit("shop.py", "two\n", "two\nfirst\nsecond\n")
    ann.finish()
    first, second = (pick(client, seen_in(ann), line) for line in ("+first", "+second"))
    bob.edit("shop.py", "one\n", "top\nfirst\none\n")
    replace(shop, "second", "mine")
    with pytest.raises(ConflictError, match=r"changed .*in shop\.py|shop\.py have changed"):
        drop(client, second)
    drop(client, first)
    assert shop.read_text() == "top\nfirst\none\ntwo\nmine\nthree\n"
    with pytest.raises(ConflictError, match="have changed since they were shown"):
        drop(client, first)


@pytest.mark.parametrize(
    ("old", "new", "picked", "left"),
    [
        (b"a\r\nb\r\n", b"a\r\nx\r\ny\r\n", ("-b", "+x"), b"a\r\nb\r\ny\r\n"),
        (b"a\nb", b"a\nb\nx\ny", ("+x",), b"a\nb\ny"),
        (b"a\nb", b"a\nb\nx\n", ("-b", "+b", "+x"), b"a\nb"),
        (b"a\nb", b"a\nx", ("-b",), b"a\nb\nx"),
        (b"caf\xe9\nb\n", b"x\xe9\ny\nb\n", ("-caf\xe9", "+x\xe9"), b"caf\xe9\ny\nb\n"),
    ],
)
def test_bytes_and_permissions_are_exact(client, project, ann, seen_in, old, new, picked, left):
    file = project / "odd.txt"
    file.write_bytes(old)
    file.chmod(0o600)
    commit_all(project)
    with ann.calling("Bash", command="cat > odd.txt"):
        file.write_bytes(new)
    ann.finish()
    drop(client, pick(client, seen_in(ann), *picked))
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (left, 0o600)
    put_back(client)
    assert file.read_bytes() == new


def test_whole_files_go_with_their_names_modes_and_binary_content(client, project, ann, shop, seen_in):
    write(project, "gone.py", "keep me\n").chmod(0o600)
    write(project, "run.sh", "true\n")
    (project / "logo.png").write_bytes(b"\0old")
    commit_all(project)
    ann.run("mv shop.py store.py")
    ann.run("rm gone.py")
    ann.run("chmod +x run.sh")
    ann.run("printf '\\0new' > logo.png")
    ann.run("echo new > new.py")
    ann.finish()
    before, patch = git(project, "status", "--porcelain"), lines(client, ann.task)
    drop(client, pick(client, seen_in(ann), "store.py", "gone.py", "run.sh", "logo.png", "+new"))
    assert git(project, "status", "--porcelain").strip() == ""
    assert (project / "gone.py").stat().st_mode & 0o777 == 0o600
    assert shown(client, ann.task).files == []
    put_back(client)
    assert (git(project, "status", "--porcelain"), lines(client, ann.task)) == (before, patch)
    assert len(shown(client, ann.task).files) == 5


def test_a_line_comes_back_into_a_renamed_file(client, project, ann, shop, seen_in):
    ann.run("mv shop.py store.py")
    ann.edit("store.py", "two\n", "")
    ann.finish()
    drop(client, pick(client, seen_in(ann), "-two"))
    assert (project / "store.py").read_text() == "one\ntwo\nthree\n"
    assert lines(client, ann.task) == []
    ann.undo()
    assert git(project, "status", "--porcelain").strip() == ""


def test_a_new_file_stays_for_the_lines_that_others_added(client, project, ann, bob):
    ann.run("echo ann > new.py")
    ann.finish()
    bob.run("echo bob >> new.py")
    drop(client, pick(client, ann.task, "new.py"))
    assert (project / "new.py").read_text() == "bob\n"


def test_one_drop_takes_lines_of_several_authors_and_of_the_person(client, ann, bob, shop):
    ann.edit("shop.py", "one\n", "one\na1\na2\n")
    bob.edit("shop.py", "two\n", "b1\nb2\n")
    replace(shop, "three\n", "three\nm1\nm2\n")
    ann.finish()
    bob.finish()
    drop(client, pick(client, None, "+a2", "-two", "+b1", "+m1"))
    assert shop.read_text() == "one\na1\ntwo\nb2\nthree\nm2\n"
    assert (lines(client, ann.task), lines(client, bob.task)) == (["+a1"], ["+b2"])
    [entry] = shown(client, None).changes.files
    assert [entry.author_of(number, removed=False) for number in (2, 4, 6)] == [
        f"{ann.agent.name} #{ann.task.id}",
        f"{bob.agent.name} #{bob.task.id}",
        "you",
    ]


def test_the_flag_of_a_dropped_line_goes(client, project, ann):
    write(project, "test_shop.py", "def test_it():\n    assert total() == 3\n")
    commit_all(project)
    ann.edit("test_shop.py", "def test_it", "@pytest.mark.skip\ndef test_it")
    ann.edit("shop.py", "one", "1")
    ann.finish()
    assert [flag.kind for flag in refresh.of_task(client.store, piece_of(client, ann)).flags] == ["test_weakened"]
    drop(client, pick(client, None, "+@pytest.mark.skip"))
    assert refresh.of_task(client.store, piece_of(client, ann)).flags == ()
    assert refresh.of_task(client.store, ann.task).flags == ()


def test_what_a_filter_hides_is_never_dropped(client, project):
    write(project, ".gitattributes", "*.nb filter=strip\n")
    git(project, "config", "filter.strip.clean", "sed /^OUT/d")
    notes = write(project, "notes.nb", "OUT of a long run\ncell\n")
    commit_all(project)
    write(project, "notes.nb", "OUT of a long run\ncell\nx\ny\n")
    for wanted in ("notes.nb", "+x"):
        with pytest.raises(ConflictError, match="filter hides"):
            drop(client, pick(client, None, wanted))
    assert notes.read_text() == "OUT of a long run\ncell\nx\ny\n"


@pytest.mark.parametrize("in_the_whole_tree", [True, False])
def test_a_task_without_hooks_loses_the_lines_from_its_saved_patch(client, shop, in_the_whole_tree):
    task = client.board.task(start(client, "lead"))
    replace(shop, "two\n", "TWO\nDEBUG\n")
    finish(client, task.id)
    drop(client, pick(client, None if in_the_whole_tree else task, "+DEBUG"))
    assert (shop.read_text(), lines(client, task)) == ("one\nTWO\nthree\n", ["-two", "+TWO"])
    put_back(client)
    assert lines(client, task) == ["-two", "+TWO", "+DEBUG"]


def test_lines_are_dropped_in_an_unmerged_worktree_and_the_rest_is_merged(client, shop):
    task = client.board.task(client.add("Edit the shop")[0])
    client.execute_task(task_id=task.id, isolate=True)
    replace(worktree_of(client, task.id) / "shop.py", "two\n", "TWO\nDEBUG\nmore\n")
    finish(client, task.id)
    drop(client, pick(client, client.board.task(task.id), "+DEBUG"))
    drop(client, pick(client, client.board.task(task.id), "+more"))
    put_back(client)
    assert lines(client, task) == ["-two", "+TWO", "+more"]
    merges.merge(client.person, task.id)
    assert shop.read_text() == "one\nTWO\nmore\nthree\n"


def test_picked_lines_are_committed_and_the_piece_only_with_its_last(client, project, ann, bob, shop, seen_in):
    ann.edit("shop.py", "two\n", "a1\na2\n")
    bob.edit("shop.py", "three\n", "bob\nthree\n")
    ann.finish()
    bob.finish()
    commit_plan.commit(client.person, pick(client, seen_in(ann), "+a2"))
    assert git(project, "show", "HEAD:shop.py").split() == ["one", "two", "a2", "three"]
    assert shop.read_text() == "one\na1\na2\nbob\nthree\n"
    assert (piece_of(client, ann).piece.fate, piece_of(client, bob).piece.fate) == ("partly_committed", "uncommitted")
    assert not refresh.of_task(client.store, piece_of(client, ann)).tests.frozen_at
    [entry] = shown(client, None).changes.files
    assert entry.author_of(2, removed=True) == f"{ann.agent.name} #{ann.task.id}"
    bob.commit()
    assert git(project, "show", "HEAD:shop.py").split() == ["one", "two", "a2", "bob", "three"]
    ann.commit()
    assert git(project, "status", "--porcelain").strip() == ""
    assert piece_of(client, ann).piece.fate == "committed"


def test_a_commit_from_the_whole_tree_takes_the_persons_lines_and_keeps_their_index(client, project, ann, shop):
    replace(shop, "one\n", "staged\none\n")
    git(project, "add", "shop.py")
    ann.fire("UserPromptSubmit", prompt="Add a cache to the shop")
    ann.edit("shop.py", "two\n", "two\ncache\nDEBUG\n")
    ann.run("printf 'x\\ny\\n' > new.py")
    ann.finish("Added a cache to the shop.")
    replace(shop, "three\n", "three\nmine\n")
    picked = pick(client, None, "+cache", "+mine", "+y")
    assert commit_plan.suggestion(client.store, picked, None) == (
        "Add a cache to the shop",
        "The chosen changes in new.py and shop.py.",
    )
    commit_plan.commit(client.person, picked)
    assert changed_lines(git(project, "show")) == ["+y", "+cache", "+mine"]
    assert changed_lines(git(project, "diff", "--cached")) == ["+staged"]
    with pytest.raises(ConflictError, match="have changed since they were shown"):
        commit_plan.commit(client.person, picked)


def test_the_persons_changes_are_dropped_and_put_back_where_no_agent_has_worked(client, project, shop):
    replace(shop, "two\n", "mine\nDEBUG\n")
    large = write(project, "data.csv", "1,2,3\n" * 1_000_000)
    (project / "link").symlink_to("shop.py")
    drop(client, pick(client, None, "+DEBUG", "data.csv", "link"))
    assert (shop.read_text(), git(project, "status", "--porcelain").split()) == ("one\nmine\nthree\n", ["M", "shop.py"])
    put_back(client)
    assert (shop.read_text(), large.stat().st_size) == ("one\nmine\nDEBUG\nthree\n", 6_000_000)
    assert (project / "link").is_symlink()


def test_a_pick_still_serves_after_another_drop_has_emptied_a_file_of_its_diff(client, project, ann, shop):
    ann.edit("shop.py", "two", "TWO")
    ann.run("echo new > new.py")
    ann.finish()
    first, second = pick(client, ann.task, "new.py"), pick(client, ann.task, "shop.py")
    drop(client, first)
    drop(client, second)
    assert (git(project, "status", "--porcelain"), ann.task.status) == ("", "completed")


def test_an_equal_line_elsewhere_is_not_taken_for_one_that_is_gone(client, project, ann):
    file = write(project, "long.py", "".join(f"line {number}\n" for number in range(30)))
    commit_all(project)
    ann.edit("long.py", "line 3\n", "line 3\nlog()\n")
    ann.edit("long.py", "line 25\n", "line 25\nlog()\n")
    [diff] = shown(client, None).files
    ann.edit("long.py", "line 3\nlog()\n", "line 3\n")
    with pytest.raises(ConflictError, match="have changed since they were shown"):
        drop(client, Pick(None, [PickedFile(diff, frozenset([("+", 5)]))]))
    drop(client, Pick(None, [PickedFile(diff, frozenset([("+", 28)]))]))
    assert "log()" not in file.read_text()


@needs_fork
@pytest.mark.parametrize("writes", range(0, 36, 3))
def test_a_drop_that_is_killed_leaves_the_file_and_the_saved_diff_in_step(client, project, ann, shop, writes):
    ann.edit("shop.py", "two", "TWO")
    ann.run("echo new > new.py")
    ann.finish()
    run_until(writes, project, "undo", ann.task.id, "--yes", "--", "new.py", counting_from="interrupted")
    interrupted.finish(client.store)
    if not (project / "new.py").exists():
        assert lines(client, ann.task) == ["-two", "+TWO"]
        put_back(client)
    assert lines(client, ann.task) == ["+new", "-two", "+TWO"]


@pytest.mark.parametrize("act", [drop, lambda client, picked: commit_plan.commit(client.person, picked, "Logo", None)])
def test_a_binary_file_that_has_changed_since_it_was_shown_is_not_taken(client, project, ann, act):
    ann.run("printf '\\0seen' > logo.png")
    picked = pick(client, None, "logo.png")
    ann.run("printf '\\0unseen' > logo.png")
    with pytest.raises(ConflictError, match="changed since they were shown"):
        act(client, picked)
    assert (project / "logo.png").read_bytes() == b"\0unseen"
