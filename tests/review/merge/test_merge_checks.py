"""A merge is tried and checked in the task's worktree before it touches the main checkout."""

import os
import shutil
import signal
import subprocess
import venv

import pytest

from flybridge.board.agents import agent_controls
from flybridge.board.task_state import edges
from flybridge.board.task_state.status import change_status
from flybridge.model.errors import ConflictError, ForbiddenError, NotFoundError, SentBackError
from flybridge.review import reopen_task
from flybridge.review.merge import merge_queue, merges
from tests.support.projects import commit_all, git, write
from tests.support.servers import FLYBRIDGE, eventually, flybridge
from tests.support.work import diff_of, files, finish, start, trust_settings, worktree_of

# Each of the two files passes alone.
NOT_BOTH = "if test -e a.py -a -e b.py; then echo a and b clash; exit 1; fi"


def require(client, command):
    trust_settings(client, f"[checks.tests]\nrun = '''{command}'''\nrequired = true\ntimeout_seconds = 60\n")


def completed(client, agent, path, text="new\n"):
    task = start(client, agent, isolate=True)
    write(worktree_of(client, task), path, text)
    finish(client, task)
    return task


def commit_on_main(project, path, text="the person's\n"):
    write(project, path, text)
    commit_all(project)


def sent_back(client, task):
    root = client.store.folder.root
    before = git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain")
    with pytest.raises(SentBackError) as error:
        merges.merge(client.person, task)
    assert (git(root, "rev-parse", "HEAD"), git(root, "status", "--porcelain")) == before
    return error.value


def text_of(file):
    return file.read_text(encoding="utf-8")


class TestChecks:
    def test_two_tasks_that_pass_alone_do_not_break_main_together(self, project, client):
        require(client, NOT_BOTH)
        first, second = completed(client, "ann", "a.py"), completed(client, "bob", "b.py")
        merges.merge(client.person, first)
        error = sent_back(client, second)
        assert str(error).endswith("check tests failed with exit 1. It went back to bob.")
        assert "a and b clash" in client.list_tasks(agent="bob").mail
        assert (client.board.task(second).status, client.board.task(second).progress) == ("in_progress", None)
        assert diff_of(client, second).changes.by_kind() == files(["b.py"])

        (worktree_of(client, second) / "b.py").rename(worktree_of(client, second) / "c.py")
        assert finish(client, second)["files_changed"] == files(["c.py"])
        assert merges.merge(client.person, second).unjudged.warning() == ""
        assert git(project, "ls-tree", "--name-only", "main").split() == ["README.md", "a.py", "c.py"]

    def test_they_see_the_worktrees_ignored_files_and_tell_their_progress(self, project, client):
        commit_on_main(project, ".gitignore", "env/\n")
        task = completed(client, "ann", "a.py")
        write(worktree_of(client, task), "env/tool", "")
        commit_on_main(project, "b.py")
        require(client, "test -e env/tool -a -e a.py -a -e b.py")
        told = []
        assert merges.merge(client.person, task, progress=told.append).report() == "Merged #1."
        assert told[0] == "check tests: 0 s"
        assert git(project, "log", "--merges", "--format=%s") == "Merge Work of ann (task #1)"

    def test_one_that_cannot_run_sends_nothing_back(self, project, client):
        trust_settings(client, '[checks.own]\nrun = "true"')
        [task] = client.add({"name": "Checked", "checks": ["own"]})
        client.execute_task(task_id=task, isolate=True)
        write(worktree_of(client, task), "a.py", "a\n")
        finish(client, task)
        write(project, "flybridge.toml", '[checks.own]\nrun = "false"')
        with pytest.raises(ForbiddenError, match="own"):
            merges.merge(client.person, task)
        trust_settings(client, "")
        with pytest.raises(NotFoundError, match="own"):
            merges.merge(client.person, task)
        assert client.board.task(task).awaits_merge

    def test_the_persons_edits_refuse_before_any_runs(self, project, client):
        task = completed(client, "ann", "a.py")
        require(client, "false")
        write(project, "a.py", "unsaved\n")
        with pytest.raises(ConflictError, match=r"uncommitted changes to a\.py"):
            merges.merge(client.person, task)
        assert client.board.task(task).awaits_merge

    def test_a_commit_on_main_meanwhile_is_checked_too(self, project, client):
        task = completed(client, "ann", "a.py")
        require(client, NOT_BOTH)

        def commit_once(_):
            if not (project / "b.py").exists():
                commit_on_main(project, "b.py")

        with pytest.raises(SentBackError):
            merges.merge(client.person, task, progress=commit_once)
        assert not (project / "a.py").exists()

    def test_a_main_that_never_rests_is_a_refusal(self, project, client):
        task = completed(client, "ann", "a.py")
        require(client, f"git -C {project} commit -q --allow-empty -m more")
        with pytest.raises(ConflictError, match="each of the 3 times"):
            merges.merge(client.person, task)
        assert client.board.task(task).awaits_merge

    def test_a_task_that_is_cancelled_meanwhile_is_not_merged(self, project, client):
        task = completed(client, "ann", "a.py")
        require(client, "true")

        def cancel(_):
            client.person.commit(lambda tx: change_status(tx, tx.task(task), "cancelled", None))

        with pytest.raises(ConflictError, match="changed while"):
            merges.merge(client.person, task, progress=cancel)
        assert not (project / "a.py").exists()

    def test_what_they_write_is_set_aside(self, project, client):
        task = completed(client, "ann", "a.py")
        commit_on_main(project, ".gitignore", "*.log\n")
        require(client, "echo formatted > a.py; echo litter > new.txt; touch ignored.log")
        merged = merges.merge(client.person, task)
        assert (text_of(project / "a.py"), merged.left_behind) == ("new\n", None)
        [patch] = merged.set_aside
        assert str(patch) in merged.report()
        git(project, "apply", str(patch))
        assert (text_of(project / "a.py"), text_of(project / "new.txt")) == ("formatted\n", "litter\n")


class TestConflicts:
    @pytest.fixture
    def task(self, project, client):
        task = completed(client, "ann", "README.md", "# By the task\n")
        write(project, "main.py", "the person's\n")
        commit_on_main(project, "README.md", "# By the person\n")
        return task

    def test_the_owner_resolves_one_by_editing_files(self, project, client, task):
        readme = worktree_of(client, task) / "README.md"
        assert "conflicts with main in README.md" in str(sent_back(client, task))
        assert "Merge conflict in README.md" in client.list_tasks(agent="ann").mail
        assert text_of(readme).startswith("<<<<<<< HEAD\n# By the task\n=======\n# By the person\n")

        for unresolved in (text_of(readme), "<<<<<<< HEAD\n# By both\n"):
            readme.write_text(unresolved, encoding="utf-8")
            finish(client, task)
            assert "markers remain in README.md" in str(sent_back(client, task))

        readme.write_text("# By both\n", encoding="utf-8")
        assert finish(client, task)["files_changed"] == files(modified=["README.md"])
        assert "-# By the person\n+# By both" in diff_of(client, task).patch
        commit_on_main(project, "later.py")
        merges.merge(client.person, task)
        assert git(project, "show", "main:README.md") == "# By both"
        assert git(project, "status", "--porcelain") == git(project, "branch", "--list", "flybridge/*") == ""

    @pytest.mark.parametrize("side", ["# By the task", "# By the person"])
    def test_keeping_one_side_resolves_it(self, project, client, task, side):
        sent_back(client, task)
        write(worktree_of(client, task), "README.md", f"{side}\n")
        finish(client, task)
        assert merges.merge(client.person, task).left_behind is None
        assert git(project, "show", "main:README.md") == side

    def test_markers_that_were_committed_are_found(self, client, task):
        sent_back(client, task)
        commit_all(worktree_of(client, task))
        finish(client, task)
        assert "markers remain" in str(sent_back(client, task))

    def test_a_line_that_only_looks_like_a_marker_is_none(self, project, client):
        task = completed(client, "ann", "README.md", "Shopper\n=======\n")
        commit_on_main(project, "README.md")
        sent_back(client, task)
        write(worktree_of(client, task), "README.md", "Shopper\n=======\nthe person's\n")
        finish(client, task)
        assert merges.merge(client.person, task).report() == "Merged #1."

    def test_one_without_markers_is_explained(self, project, client):
        task = completed(client, "ann", "README.md")
        git(project, "rm", "-q", "README.md")
        commit_all(project)
        assert "README.md deleted in main" in sent_back(client, task).output
        finish(client, task)
        merges.merge(client.person, task)
        assert text_of(project / "README.md") == "new\n"

    def test_the_next_owner_gets_the_findings_and_the_worktree(self, client, task):
        agent_controls.stop(client.person, "ann")
        assert "It is pending" in str(sent_back(client, task))
        briefing = client.execute_task(agent="bob")
        assert "conflicts with main in README.md" in briefing["so_far"]["findings"][0]
        assert briefing["so_far"]["files_changed"] == files(modified=["README.md"])
        assert f"Work in {worktree_of(client, task)}." in briefing["guidance"]

    def test_a_deleted_worktree_is_made_again_for_it(self, client, task):
        commit_all(worktree_of(client, task))
        shutil.rmtree(worktree_of(client, task))
        sent_back(client, task)
        assert "<<<<<<<" in text_of(worktree_of(client, task) / "README.md")

    def test_the_task_can_still_be_discarded(self, project, client, task):
        sent_back(client, task)
        assert merges.discard(client.person, task).status == "failed"
        assert "# By the task" in git(project, "show", "flybridge/task-1-discarded:README.md")


class TestProcesses:
    @pytest.fixture
    def gate(self, tmp_path):
        """A command that says when it has begun, and then waits to be let through."""
        return f"touch {tmp_path}/begun; until test -e {tmp_path}/go; do sleep 0.05; done"

    @pytest.fixture
    def begin_merge(self, project, tmp_path):
        started = []

        def begin(task):
            command = [FLYBRIDGE, "merge", str(task)]
            started.append(
                subprocess.Popen(command, cwd=project, stderr=subprocess.PIPE, encoding="utf-8", start_new_session=True)
            )
            eventually((tmp_path / "begun").exists)
            return started[-1]

        yield begin
        write(tmp_path, "go", "")
        for process in started:
            process.communicate(timeout=60)

    @pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=lambda how: how.name)
    @pytest.mark.parametrize("during", ["check", "pre-merge-commit", "commit-msg", "post-merge"])
    def test_an_interrupted_merge_is_repeated(self, project, client, tmp_path, gate, begin_merge, during, how):
        task = start(client, isolate=True)
        write(worktree_of(client, task), "a.py", "new\n")
        commit_all(worktree_of(client, task))
        finish(client, task)
        commit_on_main(project, "b.py")
        write(project, "README.md", "# Unsaved\n")
        if during == "check":
            require(client, gate)
        else:
            write(project, f".git/hooks/{during}", f"#!/bin/sh\n{gate}\n").chmod(0o755)
        process = begin_merge(task)
        os.killpg(process.pid, how)
        assert process.wait(60) != 0
        assert client.board.task(task).awaits_merge
        write(tmp_path, "go", "")
        assert flybridge(project, "merge", task).stdout == "Merged #1.\n"
        assert git(project, "ls-tree", "--name-only", "main").split() == ["README.md", "a.py", "b.py"]
        assert git(project, "status", "--porcelain", "--untracked-files=no") == "M README.md"

    def test_an_edit_after_a_kill_is_kept(self, project, client, tmp_path, gate, begin_merge):
        task = completed(client, "ann", "a.py")
        commit_on_main(project, "b.py")
        require(client, gate)
        process = begin_merge(task)
        process.kill()
        process.wait()
        write(worktree_of(client, task), "idea.py", "late\n")
        write(tmp_path, "go", "")
        [patch] = merges.merge(client.person, task).set_aside
        assert "+late" in text_of(patch)

    def test_two_at_once_are_checked_against_each_other(self, project, client, tmp_path, gate, begin_merge):
        first, second = completed(client, "ann", "a.py"), completed(client, "bob", "b.py")
        require(client, f"{gate}; {NOT_BOTH}")
        one, other = begin_merge(first), begin_merge(second)
        assert other.stderr.readline() == "Merging #2, waiting for another merge\n"
        for action in (merges.discard, reopen_task.reopen):
            with pytest.raises(ConflictError, match="A merge is running"):
                action(client.person, first)
        write(tmp_path, "go", "")
        assert (one.wait(60), other.wait(60)) == (0, 1)
        assert not (project / "b.py").exists()

    def test_the_command_prints_its_progress_and_the_checks_output(self, project, client):
        require(client, NOT_BOTH)
        task = completed(client, "ann", "a.py")
        commit_on_main(project, "b.py")
        done = flybridge(project, "merge", task, exit_code=1)
        assert done.stdout == "The output of tests ends:\na and b clash\n"
        assert done.stderr.startswith("Merging #1, check tests\nflybridge: #1 was not merged: ")


class TestTheQueue:
    def depend(self, client, task, needed):
        client.person.commit(lambda tx: edges.rewire(tx, {task: [needed]}))

    def test_dependencies_come_first(self, client):
        first, second = completed(client, "ann", "a.py"), completed(client, "bob", "b.py")
        self.depend(client, first, second)
        turns = list(merge_queue.merge_all(client.person))
        assert [turn.outcome.report() for turn in turns] == ["Merged #2.", "Merged #1."]

    def test_it_goes_on_after_a_failure_and_skips_what_builds_on_it(self, project, client):
        require(client, NOT_BOTH)
        for name in "abcde":
            completed(client, f"agent-{name}", f"{name}.py")
        finish(client, between := start(client))
        self.depend(client, between, 2)
        self.depend(client, 3, between)
        write(project, "e.py", "unsaved\n")
        assert flybridge(project, "merge", "--all", exit_code=1).stdout.splitlines() == [
            "Merged #1.",
            "#2 was not merged: together with main, check tests failed with exit 1. It went back to agent-b.",
            "Merged #4.",
            "#5 was refused. flybridge/task-5 was not merged, and nothing is lost: "
            "you have uncommitted changes to e.py. Commit or stash them, then merge again.",
            "#3 was skipped. It waits for #2.",
        ]

    def test_an_empty_one_is_no_failure(self, project):
        assert flybridge(project, "merge", "--all").stdout == "No task waits to be merged.\n"

    @pytest.mark.parametrize("arguments", [[], [1, "--all"], ["--all", "-m", "text"]])
    def test_wrong_usage(self, project, arguments):
        assert "--all" in flybridge(project, "merge", *arguments, exit_code=2).stderr


@pytest.mark.parametrize("file", ["shop.pth", "__editable___shop_finder.py"])
def test_a_check_in_a_worktree_imports_that_code_and_not_an_editable_installs(project, client, file):
    write(project, "src/shop/__init__.py", "WORKS = True\n")
    write(project, ".gitignore", ".venv\n__pycache__\n")
    commit_all(project)
    venv.create(project / ".venv")
    [site] = project.glob(".venv/lib/python*/site-packages")
    write(site, file, f"{project}/src\n" if file == "shop.pth" else f"MAPPING = {{'shop': '{project}/src/shop'}}\n")
    command = f"{project}/.venv/bin/python -c 'import shop; assert shop.WORKS, shop.__file__'"
    trust_settings(client, f'[checks.tests]\nrun = "{command}"\nrequired = true')
    [task] = client.add("Break it")
    client.execute_task(task_id=task, isolate=True)
    write(worktree_of(client, task), "src/shop/__init__.py", "WORKS = False\n")
    assert "AssertionError" in client.refused("CHECK_FAILED", "complete_task", task_id=task)


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_a_check_in_a_worktree_uses_that_package_of_a_node_workspace(project, client):
    write(project, "packages/cart/index.js", "exports.works = true\n")
    write(project, ".gitignore", "node_modules/\n")
    commit_all(project)
    write(project, "node_modules/@shop/assert/index.js", "module.exports = require('assert')\n")
    (project / "node_modules/@shop/cart").symlink_to("../../packages/cart")
    require(client, """node -e "require('@shop/assert')(require('@shop/cart').works)" """)
    task = start(client, "ann", isolate=True)
    write(worktree_of(client, task), "packages/cart/index.js", "exports.works = false\n")
    assert "AssertionError" in client.refused("CHECK_FAILED", "complete_task", task_id=task, agent="ann")
    write(worktree_of(client, task), "packages/cart/index.js", "exports.works = 1\n")
    finish(client, task)
    assert not (worktree_of(client, task) / "node_modules").exists()
