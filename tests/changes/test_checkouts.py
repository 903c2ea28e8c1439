"""Where a task's work is: in a moved or copied project, in a bare layout, and after its agent has moved on."""

import shutil

import pytest

from flybridge.model.agent import Agent
from flybridge.review.merge import merges
from flybridge.store.folder import Folder
from tests.support.clients import Client
from tests.support.projects import commit_all, git, write
from tests.support.work import diff_of, edit_seen, files, finish, start, trust_settings, watch, worktree_of

CHECK = '[checks.sound]\nrun = "! grep -q BROKEN README.md"\nrequired = true\n'


def everything_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def enter(client, checkout, agent="ann"):
    """As its hook notes a shell command that took it there."""
    watch(client, agent)
    client.person.commit(lambda tx: tx.update(tx.get(Agent, agent), checkout=str(checkout)))


def refused_finish(client, code):
    return client.refused(code, "complete_task", task_id=1, agent="ann")


class TestAProjectInAnotherPlace:
    @pytest.fixture(autouse=True)
    def isolated(self, project):
        with Client(project) as client:
            start(client, isolate=True)
            write(worktree_of(client, 1), "a.py", "a\n")

    def test_a_moved_one_sends_the_agent_to_the_new_place_and_merges(self, project, tmp_path):
        moved = project.rename(tmp_path / "moved")
        with Client(moved) as client:
            worktree = moved / ".flybridge/worktrees/task_1"
            assert client.execute_task(task_id=1, agent="ann")["task"]["worktree"] == str(worktree)
            assert git(worktree, "status", "--porcelain") == "?? a.py"
            assert finish(client, 1)["files_changed"] == files(["a.py"])
            merges.merge(client.person, 1)
        assert git(moved, "show", "main:a.py") == "a"
        assert not worktree.exists()

    @pytest.mark.parametrize(("verdict", "branch"), [("merge", "main"), ("discard", "flybridge/task-1-discarded")])
    def test_a_copy_leaves_the_original_alone(self, project, tmp_path, verdict, branch):
        copy = shutil.copytree(project, tmp_path / "copy")
        before = everything_in(project)
        worktree = copy / ".flybridge/worktrees/task_1"
        assert Folder.find(cwd=worktree).path == copy / ".flybridge"
        write(worktree, "a.py", "of the copy\n")
        with Client(copy) as client:
            trust_settings(client, '[checks.litter]\nrun = "touch checked"\nrequired = true')
            assert finish(client, 1)["files_changed"] == files(["a.py", "checked"])
            getattr(merges, verdict)(client.person, 1)
        assert git(copy, "show", f"{branch}:a.py") == "of the copy"
        assert everything_in(project) == before

    def test_a_copy_has_the_worktrees_inside_it_and_not_those_beside_the_original(self, project, tmp_path):
        with Client(project) as client:
            for agent, path in (("bob", project / "trees/inside"), ("cat", tmp_path / "beside")):
                git(project, "worktree", "add", "-q", path)
                start(client, agent, worktree=str(path))
            enter(client, project)
        copy = shutil.copytree(project, tmp_path / "copy")
        write(copy, "trees/inside/b.py", "b\n")
        with Client(copy) as client:
            assert finish(client, 2)["files_changed"] == files(["b.py"])
            assert "original" in diff_of(client, 3).changes.unavailable
            client.refused("VALIDATION_ERROR", "start_task", name="A", goal="B", worktree=str(tmp_path / "beside"))
            assert client.store.folder.checkout_of(client.board.task(start(client))) == copy


@pytest.mark.parametrize("name", [".git", ".bare", "shop.git"])
class TestABareLayout:
    @pytest.fixture
    def top(self, project, tmp_path, name):
        write(project, "flybridge.toml", CHECK)
        commit_all(project)
        top = tmp_path / "layout"
        git(tmp_path, "clone", "-q", "--bare", project, top / name)
        for setting in ("user.name", "user.email"):
            git(top / name, "config", setting, git(project, "config", setting))
        if name == ".bare":
            write(top, ".git", "gitdir: ./.bare\n")
        for branch in ("main", "feature"):
            git(top / name, "worktree", "add", "-q", top / branch)
        return top

    def test_settings_checks_and_merges_are_the_default_branchs(self, top):
        with Client(top / "feature") as client:
            trust_settings(client, CHECK)
            start(client, isolate=True)
            write(worktree_of(client, 1), "README.md", "BROKEN\n")
            assert "check sound failed" in refused_finish(client, "CHECK_FAILED")
            write(worktree_of(client, 1), "README.md", "sound\n")
            finish(client, 1)
            merges.merge(client.person, 1)
        assert (top / "main/README.md").read_text(encoding="utf-8") == "sound\n"

    def test_without_that_checkout_the_one_at_hand_serves(self, top):
        git(top / "feature", "worktree", "remove", top / "main")
        with Client(top / "feature") as client:
            start(client)
            assert "flybridge trust" in refused_finish(client, "CHECK_FAILED")

    def test_every_folder_finds_one_board_even_one_inside_the_repository(self, top, name):
        places = [top / "main", top / "feature", *([] if name == "shop.git" else [top])]
        assert len({Folder.find(cwd=place).path for place in places}) == 1
        if name != ".git":
            (board := top / name / ".flybridge").mkdir()
            assert {Folder.find(cwd=place).path for place in places} == {board}


class TestAnAgentThatEntersAWorktreeAfterTheClaim:
    @pytest.fixture
    def client(self, project):
        write(project, ".gitignore", "trees\n")
        with Client(project) as client:
            trust_settings(client, CHECK)
            commit_all(project)
            start(client)
            watch(client, "ann")
            yield client

    @pytest.fixture
    def side(self, project, client):
        git(project, "worktree", "add", "-q", project / "trees/side")
        return project / "trees/side"

    def test_is_followed_by_the_diff_and_the_checks(self, project, client, side):
        enter(client, side)
        write(side, "README.md", "BROKEN\n")
        commit_all(side)
        write(project, "main.py", "the person's\n")
        assert "+BROKEN" in diff_of(client, 1).patch
        assert "check sound failed" in refused_finish(client, "CHECK_FAILED")
        write(side, "README.md", "sound\n")
        assert finish(client, 1)["files_changed"] == files(modified=["README.md"])
        assert worktree_of(client, 1) == side

    def test_is_followed_after_it_has_left_again(self, project, client, side):
        edit_seen(client, "ann", "trees/side/README.md", "BROKEN\n")
        enter(client, project)
        assert "check sound failed" in refused_finish(client, "CHECK_FAILED")

    def test_stays_if_it_only_looked(self, project, client, side):
        write(project, "a.py", "a\n")
        enter(client, side)
        assert finish(client, 1)["files_changed"] == files(["a.py"])

    def test_must_bring_work_in_two_checkouts_together(self, project, client, side):
        edit_seen(client, "ann", "a.py")
        edit_seen(client, "ann", "trees/side/b.py")
        assert f"b.py in {side}" in diff_of(client, 1).changes.unavailable
        assert f"b.py in {side}" in refused_finish(client, "CONFLICT")
        shutil.copy(side / "b.py", project)
        assert finish(client, 1)["files_changed"] == files(["a.py", "b.py"])


def test_an_isolated_task_that_edited_the_main_checkout_does_not_finish_with_an_empty_diff(project):
    with Client(project) as client:
        start(client, isolate=True)
        edit_seen(client, "ann", "a.py")
        assert f"a.py in {project}" in refused_finish(client, "CONFLICT")
        (project / "a.py").rename(worktree_of(client, 1) / "a.py")
        assert finish(client, 1)["files_changed"] == files(["a.py"])


def test_settings_behind_a_broken_link_do_not_read_as_no_checks(project):
    with Client(project) as client:
        start(client)
        (project / "flybridge.toml").symlink_to("../shared/flybridge.toml")
        assert "link" in refused_finish(client, "VALIDATION_ERROR")
