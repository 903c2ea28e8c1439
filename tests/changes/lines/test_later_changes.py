"""What happens to a task's lines, and to files around them, after it wrote them."""

import time

import pytest

from flybridge.authorship import suspects
from flybridge.changes.commit import commit_plan
from flybridge.changes.diffs import collisions, task_diffs, whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from tests.support.crews import changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.servers import flybridge
from tests.support.sessions import Session
from tests.support.work import finish, start


def commit(client, task):
    return commit_plan.commit(client.person, client.board.task(task))


def undo(client, task):
    return undo_plan.carry_out(client.person, undo_plan.plan_undo(client.store, client.board.task(task), "take"))


def paths(diff):
    return [file.path for file in diff.files]


class TestIgnoredFiles:
    @pytest.fixture
    def secret(self, project, client):
        write(project, ".gitignore", ".env\n")
        commit_all(project)
        file = write(project, ".env", "mine\n")
        time.sleep(0.05)  # file times are coarser than the clock
        return file

    def test_one_that_a_command_uncovers_is_not_the_agents(self, ann, secret):
        ann.run("echo build/ > .gitignore")
        assert paths(ann.diff) == paths(ann.own_diff) == [".gitignore"]
        ann.undo()
        assert secret.exists()

    def test_nor_is_it_the_tasks_without_hooks(self, project, client, secret):
        task = start(client, "cy")
        write(project, ".gitignore", "build/\n")
        finish(client, task)
        undo(client, task)
        assert secret.exists()

    def test_one_that_is_added_by_force_is_uncertain(self, ann, secret):
        ann.run("git add -f .env")
        assert ann.diff.changes.shared == [".env"]

    def test_a_moved_folder_is_still_the_movers(self, project, ann):
        write(project, "old/a.py", "a\n")
        commit_all(project)
        time.sleep(0.05)
        ann.run("mv old new")
        assert (paths(ann.diff), ann.diff.changes.shared) == (["new/a.py"], [])

    @pytest.mark.parametrize("by_shell", [True, False])
    def test_one_that_becomes_ignored_is_neither_committed_nor_stored_again(self, project, client, ann, by_shell):
        ann.run("echo first > .env; echo build/ > .gitignore")
        ann.run("echo .env >> .gitignore") if by_shell else ann.edit(".gitignore", "build/", ".env")
        ann.edit(".env", "first", "second")
        assert paths(ann.diff) == [".gitignore"]
        ann.commit()
        assert git(project, "show", "--name-only", "--format=") == ".gitignore"
        stored = client.store.folder.path.glob("activity/lines/*/contents/*")
        assert b"second\n" not in [file.read_bytes() for file in stored]


class TestCommit:
    def test_the_persons_corrections_go_with_it(self, project, shop, ann):
        ann.run("sed -i s/one/SECRET/ shop.py && echo debug > debug.txt")
        ann.finish()
        replace(shop, "SECRET", "env")
        (project / "debug.txt").unlink()
        assert ann.commit().endswith(
            "1 file. Its lines in debug.txt are no longer in the working tree, and are left out. "
            "Your own later changes to its lines in shop.py go with them."
        )
        assert changed_lines(git(project, "show")) == ["-one", "+env"]

    def test_the_persons_rename_of_its_file_is_not_committed_as_a_deletion(self, project, ann):
        ann.edit("shop.py", "one", "ann")
        git(project, "mv", "shop.py", "store.py")
        ann.commit()
        assert changed_lines(git(project, "show")) == ["-one", "+ann"]

    def test_a_file_whose_lines_are_stashed_is_named(self, project, ann):
        ann.run("sed -i s/one/ann/ shop.py && echo a > a.py")
        git(project, "stash")
        assert "Its lines in shop.py are no longer in the working tree" in ann.commit()

    def test_a_rename_counts_as_one_file(self, ann):
        ann.run("git mv shop.py store.py")
        assert ann.commit().endswith(": 1 file.")

    def test_lines_that_the_person_threw_away_are_not_committed(self, project, ann):
        ann.edit("shop.py", "two\n", "")
        ann.finish()
        git(project, "checkout", "shop.py")
        with pytest.raises(NotFoundError, match="no lines in the working tree"):
            ann.commit()

    def test_a_hook_that_formats_and_fails_is_heeded_on_the_retry(self, project, ann):
        script = "#!/bin/sh\ngrep -q messy shop.py || exit 0\nsed -i s/messy/tidy/ shop.py\nexit 1\n"
        write(project, ".git/hooks/pre-commit", script).chmod(0o755)
        ann.edit("shop.py", "one", "messy")
        with pytest.raises(GitError, match="Nothing was committed"):
            ann.commit()
        ann.commit()
        assert changed_lines(git(project, "show")) == ["-one", "+tidy"]

    def test_another_agents_later_change_is_named(self, client, ann, bob):
        ann.edit("shop.py", "one", "bug")
        ann.finish()
        bob.edit("shop.py", "bug", "fixed")
        later = f"{bob.agent.name} #{bob.task.id}"
        assert task_diffs.for_the_person(client.store, ann.task).changes.files[0].changed_by == (later,)
        assert ann.commit().endswith(f"were since changed by {later}, and go in as it wrote them.")


class TestWithoutHooks:
    def test_undone_work_is_not_committed(self, project, client):
        task = start(client, "cy")
        write(project, "lib.py", "lib\n")
        finish(client, task)
        undo(client, task)
        with pytest.raises(ConflictError, match="is undone"):
            commit(client, task)

    def test_a_binary_file_is_the_tasks_only_until_it_is_written_again(self, project, client):
        task = start(client, "cy")
        (project / "logo.png").write_bytes(b"\0task")
        finish(client, task)
        [deletion] = undo_plan.plan_undo(client.store, client.board.task(task), "take").replacements
        assert (deletion.path, deletion.after) == ("logo.png", None)
        time.sleep(0.05)
        (project / "logo.png").write_bytes(b"\0mine")
        for action in (commit, undo):
            with pytest.raises(ConflictError, match="written again"):
                action(client, task)

    def test_a_second_commit_takes_what_was_written_since(self, project, client, shop):
        task = start(client, "cy")
        replace(shop, "one", "ONE")
        write(project, "new.py", "first\n")
        commit(client, task)
        replace(shop, "three", "THREE")
        write(project, "new.py", "first\nsecond\n")
        commit(client, task)
        assert changed_lines(git(project, "show")) == ["+second", "-three", "+THREE"]


class TestUndo:
    def test_a_file_of_its_own_that_is_gone_already_is_not_in_the_way(self, project, shop, ann):
        ann.run("sed -i s/one/ann/ shop.py && echo debug > debug.txt")
        ann.run("echo more >> debug.txt")
        (project / "debug.txt").unlink()
        ann.undo()
        assert git(project, "status", "--porcelain") == ""

    def test_the_person_pops_an_agents_stash(self, project, shop, ann, bob):
        ann.edit("shop.py", "one", "ann")
        bob.edit("shop.py", "three", "bob")
        bob.run("git stash")
        git(project, "stash", "pop")
        assert changed_lines(bob.diff.patch) == ["-three", "+bob"]
        ann.undo()
        assert shop.read_text(encoding="utf-8") == "one\ntwo\nbob\n"

    def test_it_says_what_stays_staged(self, ann):
        ann.run("sed -i s/one/bad/ shop.py && git add -A")
        assert "What is staged of shop.py stays staged" in ann.undo()

    def test_it_names_the_tasks_that_built_on_it(self, project, client):
        first, second = client.add("First", {"name": "Second", "dependencies": ["First"]})
        for task in (first, second):
            client.execute_task(task_id=task, agent="cy")
            write(project, f"{task}.py", "code\n")
            finish(client, task)
        assert undo(client, first).endswith("The work of #1 counts as not done. #2 built on it, and that work stays.")

    def test_redo_names_the_undone_work_that_it_needs(self, ann, bob):
        ann.edit("shop.py", "one", "ann")
        bob.edit("shop.py", "ann", "bob")
        bob.undo()
        ann.undo()
        with pytest.raises(ConflictError, match=f"#{ann.task.id}, which is undone. Redo that first"):
            bob.redo()


@pytest.mark.parametrize("command", ["python shop.py", "sed -i 2d shop.py && pytest", "ruff format . && pytest"])
def test_a_save_late_in_a_command_is_uncertain_although_it_names_the_file(
    client, project, shop, ann, monkeypatch, command
):
    monkeypatch.setattr(suspects, "BRIEF_SECONDS", -1)
    with ann.calling("Bash", command=command):
        replace(shop, "one", "mine")
    assert ann.diff.changes.shared == whole_tree.diff_of(client.store, project).changes.shared == ["shop.py"]


def test_a_new_file_is_no_collision_with_a_command_that_runs_meanwhile(client, project, ann, bob):
    ann.edit("README.md", "Shop", "Store")
    with bob.calling("Bash", command="make"), ann.calling("Write", file_path=str(project / "new.py"), content="new\n"):
        write(project, "new.py", "new\n")
    collisions.flag_edited(client.store)
    assert client.events("files.collided") == []


def test_a_pull_of_commits_from_this_second_is_not_the_agents(project, tmp_path, ann):
    git(tmp_path, "clone", "-q", str(project), "mate")
    ann.edit("shop.py", "one", "ann")
    with ann.calling("Bash", command="git pull"):
        write(tmp_path / "mate", "theirs.py", "theirs\n")
        git(tmp_path / "mate", "add", "-A")
        git(tmp_path / "mate", "-c", "user.name=Mate", "-c", "user.email=mate@example.com", "commit", "-qm", "Theirs")
        git(project, "pull", "-q", "--ff-only", str(tmp_path / "mate"))
    assert (paths(ann.diff), ann.diff.changes.left_out) == (["shop.py"], ("theirs.py",))


@pytest.mark.parametrize("made", ["def double(x):\n    return 2 * x\n", "def double(x):\n    return 2 * x"])
def test_lines_that_the_person_adds_to_a_file_that_the_task_made_are_not_committed(client, project, made):
    claude = Session("claude", project)
    claude.fire("UserPromptSubmit", prompt="Add double")
    claude.write(None, "double.py", made)
    claude.fire("Stop", last_assistant_message="Done.")
    mine = "def double(x):\n    return 2 * x\n\n\ndef mine():\n    pass\n"
    write(project, "double.py", mine)
    assert "later changes" not in flybridge(project, "commit", 1001).stdout
    assert git(project, "show", "HEAD:double.py").strip() == made.strip()
    assert (project / "double.py").read_text(encoding="utf-8") == mine
