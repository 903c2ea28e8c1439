"""With hooks, a diff holds its own lines only."""

import shutil
import time

import pytest

from flybridge.authorship import cleanup, journal, suspects, versions
from flybridge.changes.diffs import version_sync, whole_tree
from flybridge.hooks import failures
from tests.support.clients import Client
from tests.support.crews import Member, changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.work import diff_of, files, finish, start, trust_settings


def lines(member):
    assert changed_lines(member.own_diff.patch) == changed_lines(member.diff.patch)
    return changed_lines(member.diff.patch)


def authors(client):
    diff = whole_tree.diff_of(client.store, client.store.folder.root)
    return {file.path: [("+-"[one.removed], one.first, one.by) for one in file.spans] for file in diff.changes.files}


def test_neighbouring_lines_of_a_dirty_file(client, shop, ann, bob):
    replace(shop, "three", "dirty")
    ann.edit("shop.py", "one", "ann")
    bob.run("sed -i s/two/bob/ shop.py")
    replace(shop, "dirty\n", "dirty\nmine\n")
    for _ in range(2):
        assert (lines(ann), lines(bob)) == (["-one", "+ann"], ["-two", "+bob"])
        assert ann.diff.changes.shared == bob.diff.changes.shared == []
        ann.finish()
        bob.finish()
    by = ["ann #1001", "bob #1002", "earlier work", "you"]
    removed, added = ([(sign, number + 1, name) for number, name in enumerate(by)] for sign in "-+")
    assert authors(client) == {"shop.py": removed[:3] + added}


def test_the_persons_file_is_left_out(project, ann):
    ann.edit("shop.py", "one", "ann")
    write(project, "notes.md", "mine\n")
    assert (ann.diff.changes.by_kind(), ann.diff.changes.left_out) == (files(modified=["shop.py"]), ("notes.md",))


def test_two_edits_that_are_open_at_once_are_told_by_their_text(shop, ann, bob):
    with ann.editing("shop.py", "one", "ann\n"), bob.editing("shop.py", "two", "two, by bob"):
        replace(shop, "one", "ann\n")
        replace(shop, "two", "two, by bob")
    assert (lines(ann), lines(bob)) == (["-one", "+ann", "+"], ["-two", "+two, by bob"])


def test_two_commands_are_told_by_the_files_that_they_name(project, ann, bob):
    with ann.calling("Bash", command="echo a > a.py && pytest b.py"), bob.calling("Bash", command="./make > b.py"):
        for name in "abc":
            write(project, f"{name}.py", f"{name}\n")
    assert (lines(ann), lines(bob)) == (["+a", "+c"], ["+b", "+c"])
    [_, doubtful] = ann.diff.changes.files
    assert (doubtful.shared, doubtful.author_of(1, removed=False)) == (True, "ann #1001 or bob #1002")


def test_the_person_may_have_saved_during_a_long_command(shop, ann, monkeypatch):
    monkeypatch.setattr(suspects, "BRIEF_SECONDS", 0)
    with ann.calling("Bash", command="pytest shop.py"):
        replace(shop, "one", "mine")
    assert [span.by for span in ann.diff.changes.files[0].spans] == ["ann #1001 or you"] * 2


def test_a_command_in_the_background_is_suspected_until_the_turn_ends(project, client, ann):
    with ann.calling("Bash", command="make", run_in_background=True):
        pass
    write(project, "built", "1\n")
    ann.finish()
    write(project, "mine", "2\n")
    assert authors(client) == {"built": [("+", 1, "ann #1001 or you")], "mine": [("+", 1, "you")]}


def test_a_formatter_owns_what_it_rewrote_and_the_first_author_keeps_its_diff(shop, ann, bob):
    ann.edit("shop.py", "one", "x=1")
    with bob.calling("Bash", command="ruff format ."):
        replace(shop, "x=1", "x = 1")
    assert (lines(ann), lines(bob)) == (["-one", "+x=1"], ["-x=1", "+x = 1"])
    assert ann.diff.changes.files[0].changed_by == ("bob #1002",)


@pytest.mark.parametrize("meanwhile", [False, True])
def test_a_stash_and_its_return_change_no_author(shop, ann, bob, meanwhile):
    ann.edit("shop.py", "one", "ann")
    bob.run("git stash")
    stashed = shop.read_text(encoding="utf-8")
    if meanwhile:
        shop.write_text(stashed + "mine\n", encoding="utf-8")
    with bob.calling("Bash", command="git stash pop"):
        replace(shop, "one", "ann")
    assert (lines(ann), lines(bob)) == (["-one", "+ann"], [])


def test_commits_in_mid_task(project, ann, bob):
    ann.edit("shop.py", "one", "ann")
    bob.run("sed -i s/two/bob/ shop.py && echo b > b.py && git add -A && git commit -qm Both")
    ann.edit("shop.py", "three", "more")
    commit_all(project)
    assert (lines(ann), lines(bob)) == (["-one", "+ann", "-three", "+more"], ["+b", "-two", "+bob"])


def test_a_branch_switch_brings_nobodys_lines(project, ann, monkeypatch):
    git(project, "switch", "-qc", "other")
    write(project, "theirs.py", "theirs\n")
    with monkeypatch.context() as earlier:
        for name in ("AUTHOR", "COMMITTER"):
            earlier.setenv(f"GIT_{name}_DATE", "2020-01-01T00:00:00")
        commit_all(project)
    git(project, "switch", "-q", "main")
    ann.edit("shop.py", "one", "ann")
    ann.run("git switch -q other")
    assert (lines(ann), ann.diff.changes.left_out) == (["-one", "+ann"], ("theirs.py",))


def test_an_amended_commit_changes_no_author(ann):
    ann.run("sed -i s/one/ann/ shop.py && git commit -qa --amend -m Again")
    assert (lines(ann), ann.diff.changes.shared) == (["-one", "+ann"], [])


def test_renames_deletions_and_binary_files(project, ann, bob):
    ann.run("mv shop.py store.py && printf 'a\\0' > logo.png")
    bob.edit("store.py", "three\n", "three\nbob\n")
    bob.run("rm README.md")
    assert [(file.kind, file.path) for file in ann.diff.files] == [("added", "logo.png"), ("renamed", "store.py")]
    assert (lines(ann), lines(bob)) == ([], ["-# Shop", "+bob"])


@pytest.mark.parametrize("attributes", ["", "* text=auto", "*.py eol=crlf"])
def test_carriage_returns(project, shop, ann, bob, attributes):
    write(project, ".gitattributes", attributes)
    shop.write_bytes(b"one\r\ntwo\r\nthree")
    commit_all(project)
    ann.run("sed -i s/one/ann/ shop.py")
    bob.edit("shop.py", "two", "bob")
    assert [[line.rstrip() for line in lines(one)] for one in (ann, bob)] == [["-one", "+ann"], ["-two", "+bob"]]
    bob.commit()
    assert git(project, "show", "--format=", "--numstat") == "1\t1\tshop.py"
    ann.undo()
    assert shop.read_bytes() == b"one\r\nbob\r\nthree"


def test_an_ignored_file_is_never_stored(project, ann):
    write(project, ".gitignore", ".env\n")
    with ann.calling("Write", file_path=str(project / ".env"), content="SECRET"):
        write(project, ".env", "SECRET")
    ann.edit(".env", "SECRET", "SECRET2")
    assert not any(b"SECRET" in file.read_bytes() for file in (project / ".flybridge").rglob("*") if file.is_file())


def test_a_file_too_large_to_store_is_uncertain_once_two_have_changed_it(shop, ann, bob, monkeypatch):
    monkeypatch.setattr(versions, "FILE_BYTES", 5)
    ann.edit("shop.py", "one", "ann!")
    assert ann.diff.changes.shared == []
    bob.edit("shop.py", "two", "bob!")
    assert ann.diff.changes.shared == ann.own_diff.changes.shared == ["shop.py"]


@pytest.mark.parametrize("loss", ["journal", "state", "line", "hook"])
def test_what_is_lost_clears_nobody(project, shop, client, ann, bob, loss):
    ann.edit("shop.py", "one", "ann")
    bob.edit("shop.py", "two", "bob")
    folder = journal.read(client.store.folder.path, project).folder
    if loss == "journal":
        shutil.rmtree(folder)
    elif loss == "state":
        (folder / "state.json").write_bytes(b"")
    elif loss == "line":
        replace(folder / "journal.jsonl", '"path"', '"pa')
    else:
        failures.record(str(client.store.folder.path), "claude", ValueError("meant"))
        replace(shop, "three", "unseen")
    assert "+ann" in lines(ann)
    assert ann.diff.changes.shared == ["shop.py"]


def test_a_project_with_no_repository(tmp_path):
    write(tmp_path / "plain", "shop.py", "one\ntwo\n")
    with Client(tmp_path / "plain") as client:
        client.register_agent(name="lead")
        ann, bob = Member(client, "ann"), Member(client, "bob")
        ann.edit("shop.py", "one", "ann")
        bob.run("sed -i s/two/bob/ shop.py")
        assert (lines(ann), lines(bob)) == (["-one", "+ann"], ["-two", "+bob"])


def test_a_declared_task_has_its_sub_agents_lines_and_its_checks(project, client, ann, bob):
    trust_settings(client, '[checks.note]\nrun = "echo checked >> shop.py"\nrequired = true')
    task = start(client, "ann")
    ann.start("id-helper")
    ann.write("id-helper", "helper.py", "helper\n")
    ann.edit("shop.py", "one", "ann")
    bob.edit("shop.py", "two", "bob")
    assert changed_lines(ann.own_diff.patch) == ["-one", "+ann"]
    assert finish(client, task)["verification"]["shared_files"] == []
    assert changed_lines(diff_of(client, task).patch) == ["+helper", "-one", "+ann", "+checked"]


def test_an_agent_that_holds_two_tasks_leaves_open_which_one_a_line_is_for(client, ann):
    tasks = [start(client, "ann") for _ in range(2)]
    ann.edit("shop.py", "one", "ann")
    assert [diff_of(client, task).changes.shared for task in tasks] == [["shop.py"]] * 2
    assert ann.own_diff.changes.shared == []


def test_an_agent_without_hooks_beside_one_with_them(project, shop, client, ann):
    task = start(client, "cy")
    ann.run("echo a > a.py")
    ann.edit("shop.py", "one", "ann")
    replace(shop, "two", "cy")
    write(project, "c.py", "c\n")
    assert lines(ann) == ["+a", "-one", "+ann"]
    assert authors(client)["c.py"] == [("+", 1, f"you or cy #{task}")]
    reply = finish(client, task)
    assert (reply["files_changed"], reply["verification"]["shared_files"]) == (
        files(["c.py"], ["shop.py"]),
        ["shop.py"],
    )


def test_versions_are_pruned_with_their_tasks(project, client, ann, bob, monkeypatch):
    def stored():
        version_sync.prune(client.store)
        return {file.read_bytes() for file in (project / ".flybridge/activity/lines").glob("*/contents/*")}

    ann.edit("shop.py", "one", "ann")
    ann.finish()
    bob.edit("shop.py", "two", "bob")
    assert len(stored()) == 3
    monkeypatch.setattr(version_sync, "KEPT_DAYS", 0)
    time.sleep(0.01)
    assert stored() == {b"ann\ntwo\nthree\n", b"ann\nbob\nthree\n"}
    assert lines(bob) == ["-two", "+bob"]
    monkeypatch.setattr(cleanup, "CAP_BYTES", 0)
    assert stored() == {b"ann\nbob\nthree\n"}
    assert changed_lines(bob.diff.patch) == ["-two", "+bob"]
