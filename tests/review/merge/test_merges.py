"""Tasks in worktrees: isolating, merging and discarding."""

import shutil

import pytest

from flybridge.board.queue import queue_items
from flybridge.changes.diffs import task_diffs
from flybridge.model.errors import ConflictError, GitError
from flybridge.review.merge import merges
from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.servers import flybridge
from tests.support.work import diff_of, files, finish, start, worktree_of


@pytest.fixture
def client(project):
    with Client(project) as client:
        client.add("Isolated", {"name": "Dependent", "dependencies": ["Isolated"]})
        yield client


@pytest.fixture
def worktree(client):
    """Of task 1, with an edit that is not committed."""
    client.execute_task(task_id=1, isolate=True)
    write(worktree_of(client, 1), "README.md", "# By the task\n")
    return worktree_of(client, 1)


def text_of(file):
    return file.read_text(encoding="utf-8")


def hook(project, name, script):
    write(project, f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def refused_merge(client, error=ConflictError):
    with pytest.raises(error) as refusal:
        merges.merge(client.person, 1)
    assert client.board.task(1).branch
    assert not client.board.task(2).ready
    return str(refusal.value)


class TestIsolating:
    def test_gives_a_worktree_and_a_branch_on_the_same_board(self, project, client, worktree):
        assert git(worktree, "branch", "--show-current") == "flybridge/task-1"
        assert git(project, "status", "--porcelain") == ""
        assert f"Work in {worktree}." in client.execute_task(task_id=1)["guidance"]
        with Client(worktree) as inside:
            assert inside.get_task_detail(task_id=1)["task"]["worktree"] == str(worktree)
        write(project, "main.py", "the person's\n")
        assert finish(client, 1)["files_changed"] == files(modified=["README.md"])

    def test_names_left_by_an_earlier_board_are_not_reused(self, project, client):
        git(project, "branch", "flybridge/task-1")
        write(project, ".flybridge/worktrees/task_1/kept.txt", "kept\n")
        task = client.execute_task(task_id=1, isolate=True)["task"]
        assert (task["branch"], worktree_of(client, 1).name) == ("flybridge/task-1-2", "task_1-2")

    def test_a_failure_leaves_the_task_as_it_was(self, project, client):
        git(project, "branch", "flybridge")  # so no branch can be named flybridge/...
        before = client.board.task(1)
        assert "no worktree" in client.refused("GIT_ERROR", "execute_task", task_id=1, isolate=True)
        assert client.board.task(1).model_copy(update={"rev": before.rev, "updated_at": before.updated_at}) == before

    def test_a_failing_post_checkout_hook_is_named_and_leaves_nothing(self, project, client):
        hook(project, "post-checkout", "touch litter; exit 3")
        refusal = client.refused("GIT_ERROR", "execute_task", task_id=1, isolate=True)
        assert "post-checkout" in refusal
        assert "exit status" in refusal
        assert git(project, "branch", "--list", "flybridge/*") == ""
        assert "task_1" not in git(project, "worktree", "list")
        assert not (project / ".flybridge/worktrees/task_1").exists()

    def test_needs_a_commit(self, tmp_path):
        git(tmp_path, "init", "-q")
        with Client(tmp_path) as client:
            assert "a commit" in client.refused("GIT_ERROR", "start_task", name="A", goal="B", isolate=True)
            assert client.board.count() == 0

    def test_a_task_moves_only_while_it_has_changed_nothing(self, project, client):
        client.execute_task(task_id=1)
        assert client.execute_task(task_id=1, isolate=True)["task"]["branch"]
        begun = start(client)
        write(project, "a.py", "a\n")
        reply = client.execute_task(task_id=begun, isolate=True, agent="ann")
        assert reply["task"]["worktree"] == ""
        assert f"Work in {project}. The work has begun there" in reply["guidance"]

    def test_subtasks_work_in_their_parents_worktree(self, client, worktree):
        subtask = start(client, parent_task_id=1)
        write(worktree_of(client, subtask), "a.py", "a\n")
        assert finish(client, subtask)["files_changed"] == files(["a.py"])
        assert finish(client, 1)["files_changed"] == files(["a.py"], ["README.md"])

    def test_an_agent_names_the_worktree_that_it_works_in(self, project, client, tmp_path):
        git(project, "worktree", "add", "-q", str(tmp_path / "side"))
        for wrong in (str(tmp_path), "nowhere", "a\0b"):
            client.refused("VALIDATION_ERROR", "execute_task", task_id=1, worktree=wrong)
        client.refused("VALIDATION_ERROR", "execute_task", task_id=1, worktree="../side", isolate=True)
        client.execute_task(task_id=1, worktree=str(tmp_path / "side"))
        client.execute_task(task_id=1)
        write(tmp_path / "side", "side.py", "side\n")
        write(project, "main.py", "main\n")
        reply = finish(client, 1)
        assert (reply["files_changed"], reply["unblocked"]) == (files(["side.py"]), [2])

    def test_a_server_in_a_worktree_gives_that_worktrees_diff(self, project, client, tmp_path):
        git(project, "worktree", "add", "-q", str(tmp_path / "side"))
        with Client(tmp_path / "side") as inside:
            inside.execute_task(task_id=1)
            write(tmp_path / "side", "side.py", "side\n")
            assert diff_of(client, 1).changes.by_kind() == files(["side.py"])


class TestMerging:
    def test_unblocks_the_dependents(self, project, client, worktree):
        assert "Wait for it" in refused_merge(client)
        assert finish(client, 1)["unblocked"] == []
        assert "merge" in client.execute_task()["reason"]
        assert merges.merge(client.person, 1).unblocked == [2]
        assert text_of(project / "README.md") == "# By the task\n"
        assert git(project, "status", "--porcelain") == git(project, "branch", "--list", "flybridge/*") == ""
        assert not worktree.exists()
        assert "+# By the task" in diff_of(client, 1).patch
        with pytest.raises(ConflictError, match="already merged"):
            merges.merge(client.person, 1)

    def test_the_persons_unsaved_work_is_not_overwritten(self, project, client, worktree):
        finish(client, 1)
        git(project, "config", "merge.autoStash", "true")
        write(project, "README.md", "# Unsaved\n")
        assert "README.md" in refused_merge(client)
        assert text_of(project / "README.md") == "# Unsaved\n"

    def test_unsaved_work_from_after_the_finish_is_reported(self, project, client, worktree):
        finish(client, 1)
        write(worktree, "late/idea.py", "never judged\n")
        assert "late/idea.py" in refused_merge(client)
        commit_all(worktree)
        merges.merge(client.person, 1)
        assert (project / "late/idea.py").exists()

    @pytest.mark.parametrize("patch_is_empty", [False, True])
    def test_a_commit_that_nobody_judged_is_named(self, project, client, worktree, patch_is_empty):
        if patch_is_empty:
            git(worktree, "restore", ".")
        finish(client, 1)
        write(worktree, "late.py", "never judged\n")
        commit_all(worktree)
        write(project, "yours.py", "the person's\n")
        commit_all(project)
        git(worktree, "merge", "--no-edit", "main")
        assert task_diffs.changed_since_finish(client.store, client.board.task(1)).paths == ["late.py"]
        assert "Changed since its patch was saved: late.py." in flybridge(project, "merge", 1).stdout

    def test_no_work_is_not_called_merged(self, client, worktree):
        git(worktree, "restore", ".")
        [warning] = finish(client, 1)["verification"]["warnings"]
        assert warning.startswith("Nothing changed in the task's worktree")
        assert merges.merge(client.person, 1).report() == "#1 had nothing to merge. Now ready: #2."
        assert not worktree.exists()

    def test_a_worktree_that_stays_is_named(self, project, client, worktree):
        finish(client, 1)
        git(project, "worktree", "lock", str(worktree))
        assert f"`git worktree remove {worktree}` says why" in merges.merge(client.person, 1).report()

    def test_the_queue_names_a_task_without_a_summary_once(self, client, worktree):
        client.complete_task(task_id=1)
        [need] = queue_items.needs(client.board)
        assert need.text.count("Isolated") == client.board.task(1).summary.count("Isolated")

    def test_unsaved_work_in_a_submodule_is_reported(self, client, worktree):
        write(make_repository(worktree / "lib"), "new.py", "not committed\n")
        finish(client, 1)
        assert "submodule lib" in refused_merge(client)

    @pytest.mark.parametrize("switch", [["--detach"], ["-c", "its-own"]])
    def test_work_that_left_the_branch_is_merged(self, project, client, worktree, switch):
        git(worktree, "switch", "-q", *switch)
        commit_all(worktree)
        finish(client, 1)
        merges.merge(client.person, 1)
        assert text_of(project / "README.md") == "# By the task\n"

    def test_nothing_is_merged_into_a_detached_head(self, project, client, worktree):
        finish(client, 1)
        git(project, "switch", "-q", "--detach")
        assert "no branch" in refused_merge(client)

    def test_a_commit_hook_that_refuses_is_reported(self, project, client, worktree):
        finish(client, 1)
        write(project, ".git/hooks/pre-commit", "#!/bin/sh\necho lint failed >&2\nexit 1\n").chmod(0o755)
        assert "lint failed" in refused_merge(client, GitError)
        assert text_of(worktree / "README.md") == "# By the task\n"

    def test_work_merged_by_hand_is_accepted(self, project, client, worktree):
        finish(client, 1)
        commit_all(worktree)
        git(project, "merge", "-q", "flybridge/task-1")
        git(project, "worktree", "remove", str(worktree))
        git(project, "branch", "-d", "flybridge/task-1")
        assert merges.merge(client.person, 1).unblocked == [2]

    def test_work_deleted_with_its_worktree_comes_back_from_the_patch(self, project, client, worktree):
        finish(client, 1)
        shutil.rmtree(worktree)
        assert "git apply" in refused_merge(client)
        git(project, "apply", str(client.store.folder.patch_file(1)))
        assert "commit it" in refused_merge(client)
        commit_all(project)
        assert merges.merge(client.person, 1).unblocked == [2]

    def test_work_that_was_undone_after_the_finish_is_not_called_merged(self, client, worktree):
        finish(client, 1)
        git(worktree, "restore", ".")
        assert "no longer holds its work" in refused_merge(client)

    def test_a_branch_with_half_of_a_deleted_worktrees_work_is_not_merged(self, client, worktree):
        commit_all(worktree)
        write(worktree, "rest.py", "not committed\n")
        finish(client, 1)
        shutil.rmtree(worktree)
        assert "is gone" in refused_merge(client)

    def test_a_branch_with_all_of_it_is(self, project, client, worktree):
        commit_all(worktree)
        finish(client, 1)
        shutil.rmtree(worktree)
        merges.merge(client.person, 1)
        assert git(project, "show", "main:README.md") == "# By the task"

    def test_a_worktree_that_was_lost_before_the_finish_is_not_called_merged(self, client, worktree):
        shutil.rmtree(worktree)
        finish(client, 1)
        assert "nothing shows" in refused_merge(client)

    @pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
    def test_an_edit_that_git_overlooks_is_not_deleted_with_the_worktree(self, client, worktree, flag):
        commit_all(worktree)
        finish(client, 1)
        git(worktree, "update-index", flag, "README.md")
        write(worktree, "README.md", "# Overlooked\n")
        assert "README.md" in refused_merge(client)

    def test_merged_files_are_not_blamed_on_a_task_in_the_main_checkout(self, project, client, worktree):
        finish(client, 1)
        running = start(client, "bob", areas=["b"])
        write(project, "b.py", "b\n")
        merges.merge(client.person, 1)
        assert finish(client, running)["files_changed"] == files(["b.py"])


class TestThePersonsGitSettings:
    @pytest.fixture(autouse=True)
    def diverged(self, project, client, worktree):
        finish(client, 1)
        write(project, "main.py", "the person's\n")
        commit_all(project)

    @pytest.mark.parametrize(
        "setting",
        [
            ("merge.ff", "only"),
            ("pull.twohead", "ours"),
            *(("branch.main.mergeOptions", option) for option in ("--no-commit", "--squash", "--ff-only", "-s ours")),
        ],
        ids=" ".join,
    )
    def test_the_work_is_committed_whatever_they_say(self, project, client, setting):
        git(project, "config", *setting)
        merges.merge(client.person, 1)
        assert git(project, "show", "main:README.md") == "# By the task"
        assert git(project, "status", "--porcelain") == git(project, "branch", "--list", "flybridge/*") == ""

    def test_options_that_shape_the_commit_apply(self, project, client):
        git(project, "config", "branch.main.mergeOptions", "--no-commit --signoff")
        merges.merge(client.person, 1)
        assert "Signed-off-by" in git(project, "log", "-1", "--format=%B")

    @pytest.mark.parametrize("committed", [False, True])
    def test_a_hook_that_refuses_the_message_takes_the_persons(self, project, client, worktree, committed):
        if committed:
            commit_all(worktree)
        hook(project, "commit-msg", 'grep -q ^feat: "$1" || { echo not conventional >&2; exit 1; }')
        refusal = refused_merge(client, (GitError, ConflictError))
        assert "not conventional" in refusal
        assert "-m MESSAGE" in refusal
        assert git(project, "status", "--porcelain") == ""
        assert flybridge(project, "merge", 1, "-m", "feat: a title").stdout.startswith("Merged #1.")
        assert git(project, "log", "-1", "--format=%s") == "feat: a title"

    def test_a_merge_that_a_hook_undoes_is_not_reported(self, project, client):
        hook(project, "post-merge", "git reset -q --hard ORIG_HEAD")
        assert "is not in main" in refused_merge(client)


class TestDiscarding:
    @pytest.mark.parametrize("finished", [False, True])
    def test_keeps_the_work_on_a_branch_and_the_dependents_blocked(self, project, client, worktree, finished):
        if finished:
            finish(client, 1)
        task = merges.discard(client.person, 1)
        assert task.status == "failed"
        assert "flybridge/task-1-discarded, with what was not committed: README.md" in task.reason
        assert git(project, "show", "flybridge/task-1-discarded:README.md") == "# By the task"
        assert text_of(project / "README.md") == "# Shop\n"
        assert "+# By the task" in diff_of(client, 1).patch
        assert not worktree.exists()
        assert not client.board.task(2).ready

    def test_a_retry_starts_afresh(self, project, client, worktree):
        merges.discard(client.person, 1)
        client.update_task(task_id=1, status="pending")
        client.execute_task(task_id=1, isolate=True)
        assert diff_of(client, 1).files == []
        assert "task-1-discarded-2" in merges.discard(client.person, 1).reason
        client.update_task(task_id=1, status="pending")
        client.execute_task(task_id=1)
        write(project, "a.py", "a\n")
        assert finish(client, 1)["files_changed"] == files(["a.py"])

    def test_a_worktree_that_is_already_gone(self, project, client, worktree):
        git(project, "worktree", "remove", "--force", str(worktree))
        git(project, "branch", "-D", "flybridge/task-1")
        assert "is gone" in diff_of(client, 1).changes.unavailable
        assert merges.discard(client.person, 1).reason == "Its worktree was already gone."
