"""A line is surely an agent's only with evidence. What git brings, and what the person saves, is not."""

import os
import shutil
import subprocess
import threading
import time

import pytest

from flybridge.authorship import calls, slow_git
from flybridge.changes.diffs import version_sync, whole_tree
from flybridge.changes.work import UncertainError
from flybridge.model.errors import ConflictError, NotFoundError, StorageError
from flybridge.repo import status
from flybridge.upkeep import damage
from tests.support.crews import Member, changed_lines, replace
from tests.support.projects import commit_all, git, write
from tests.support.sessions import Session
from tests.support.work import alerts_of


def grades(member):
    files = member.diff.changes.files
    return {file.path: "uncertain" if file.shared else "likely" if file.likely else "sure" for file in files}


def text(file):
    return file.read_text(encoding="utf-8")


def ask(member, command):
    member.before(None, "Bash", command=command)
    member.fire("PermissionRequest", tool_name="Bash", tool_input={"command": command})


class TestGrades:
    @pytest.mark.parametrize(
        ("command", "path", "grade"),
        [
            ("sed -i '1s/.*/x/' shop.py", "shop.py", "sure"),
            ("sed -i 1d *.py", "shop.py", "sure"),
            ("cd .. && cd shop && perl -pi -e 's/o/0/' shop.py", "shop.py", "sure"),
            ("touch shop.py; chmod +x shop.py", "shop.py", "likely"),
            ("ruff format", "shop.py", "sure"),
            ("ruff format", "README.md", "likely"),
            ("ruff format --check", "shop.py", "likely"),
            ("npm install left-pad", "package-lock.json", "sure"),
            ("npm install left-pad", "shop.py", "likely"),
            ("python shop.py", "shop.py", "likely"),
            ("cat shop.py > /tmp/elsewhere; make", "shop.py", "likely"),
            ("sed -i 1d lib/shop.py", "shop.py", "likely"),
        ],
    )
    def test_a_command_is_sure_only_of_what_it_names_as_written(self, project, ann, command, path, grade):
        with ann.calling("Bash", command=command):
            write(project, path, "changed\n")
        assert grades(ann) == {path: grade}

    def test_likely_lines_are_committed_with_a_word_and_undone_only_by_choice(self, project, shop, ann):
        ann.edit("shop.py", "one", "ann")
        with ann.calling("Bash", command="make"):
            replace(shop, "three", "perhaps mine")
        [file] = ann.diff.changes.files
        assert [(span.first, span.likely) for span in file.spans] == [(3, True), (3, True)]
        with pytest.raises(UncertainError, match=r"shop\.py .* did not name it"):
            ann.undo()
        assert "The lines in shop.py that may be someone else's stay" in ann.undo("leave")
        assert text(shop) == "one\ntwo\nperhaps mine\n"
        ann.redo()
        ann.commit(uncertain="leave")
        assert changed_lines(git(project, "show")) == ["-one", "+ann"]
        assert "only likely its own" in ann.commit()
        assert changed_lines(git(project, "show")) == ["-three", "+perhaps mine"]

    def test_an_equal_line_that_the_person_saves_during_an_edit_stays(self, shop, ann):
        with ann.editing("shop.py", "one\n", "one\nreturn None\n"):
            replace(shop, "one\n", "one\nreturn None\n")
            replace(shop, "three\n", "three\nreturn None\n")
        ann.undo("leave")
        assert text(shop) == "one\ntwo\nthree\nreturn None\n"

    def test_a_patch_that_codex_tells_of_twice_leaves_no_call_open(self, client, shop):
        cy, patch = (
            Member(client, "cy", "codex"),
            "*** Begin Patch\n*** Update File: shop.py\n@@\n-one\n+cy\n*** End Patch",
        )
        cy.before(None, "Bash", command=f"apply_patch <<'END'\n{patch}\nEND")
        with cy.calling("apply_patch", command=patch):
            replace(shop, "one", "cy")
        replace(shop, "three", "mine")
        cy.finish()
        assert (grades(cy), changed_lines(cy.diff.patch)) == ({"shop.py": "sure"}, ["-one", "+cy"])

    def test_a_brace_that_the_person_saves_is_not_that_of_an_edit_which_missed(self, shop, ann):
        with ann.editing("shop.py", "two", "two\n}"):
            replace(shop, "two", "}\nmine")
        ann.edit("shop.py", "one", "ann")
        ann.undo("leave")
        assert text(shop) == "one\n}\nmine\nthree\n"

    @pytest.mark.parametrize("command", ["echo four >> shop.py", "mv shop.py store.py"])
    def test_a_save_that_is_seen_before_the_commands_own_change_is_not_sure(self, project, shop, ann, command):
        with ann.calling("Bash", command=command):
            replace(shop, "one", "mine")
            assert ann.diff.files  # as a dashboard looks
            subprocess.run(command, shell=True, cwd=project, check=True)
        with pytest.raises(UncertainError):
            ann.undo()

    def test_a_save_while_the_tests_run_after_an_edit_stays(self, shop, ann):
        with ann.calling("Bash", command="sed -i 's/^o.*/ann/' shop.py && pytest"):
            shop.write_bytes(b"ann\ntwo\nthree\nmine\n")
        ann.undo("leave")
        assert text(shop) == "one\ntwo\nthree\nmine\n"

    def test_lines_that_it_put_back_from_a_backup_are_asked_about(self, tmp_path, shop, ann):
        replace(shop, "two", "a line of mine")
        ann.run(f"cp shop.py {tmp_path}/backup; git checkout -- shop.py")
        ann.finish()
        ann.prompt()
        ann.run(f"cp {tmp_path}/backup shop.py; echo a > a.py")
        with pytest.raises(UncertainError, match="put back lines"):
            ann.undo()
        ann.undo("leave")
        assert "a line of mine" in text(shop)

    def test_two_commands_on_one_file_are_told_by_their_text(self, shop, ann, bob):
        script = "from pathlib import Path\np = Path('shop.py')\np.write_text(p.read_text().replace('two', 'bob'))"
        with (
            ann.calling("Bash", command="sed -i 's/one/ann/' shop.py"),
            bob.calling("Bash", command=f"python3 - <<'EOF'\n{script}\nEOF"),
        ):
            shop.write_bytes(b"ann\nbob\nthree\n")
        assert grades(ann) == grades(bob) == {"shop.py": "sure"}
        ann.undo()
        assert text(shop) == "one\nbob\nthree\n"

    def test_a_dashboards_look_that_begins_as_a_call_opens_knows_of_it(self, client, project, shop, ann, monkeypatch):
        save, reaching = calls.save, calls.reaching
        dashboard = threading.Thread(target=version_sync.present, args=(client.store.folder, project))
        has_written = threading.Event()

        def save_late(board, call):
            monkeypatch.setattr(calls, "save", save)
            dashboard.start()
            time.sleep(0.1)
            save(board, call)

        def look_slowly(board, checkout):
            found = reaching(board, checkout)
            if threading.current_thread() is dashboard:
                has_written.wait(30)
            return found

        monkeypatch.setattr(calls, "save", save_late)
        monkeypatch.setattr(calls, "reaching", look_slowly)
        with ann.editing("shop.py", "two", "2"):
            replace(shop, "two", "2")
            has_written.set()
            dashboard.join()
        assert grades(ann) == {"shop.py": "sure"}

    def test_the_blank_lines_in_a_passage_that_the_person_rewrote_are_theirs(self, client, project, shop, ann):
        ann.edit("shop.py", "two\n", "two\na\n\nb\n")
        replace(shop, "a\n\nb\n", "A\n\nB\n")
        [file] = whole_tree.diff_of(client.store, project).changes.files
        assert [(span.first, span.last, span.by) for span in file.spans] == [(3, 5, "you")]

    def test_a_line_that_the_person_deletes_and_types_again_is_theirs(self, client, project, shop, ann):
        ann.edit("shop.py", "one\n", "one\npass\n")
        for old, new in (("pass\n", ""), ("one\n", "one\npass\n")):
            replace(shop, old, new)
            whole_tree.diff_of(client.store, project)  # as a dashboard would look
        with pytest.raises(NotFoundError, match="nothing to undo"):
            ann.undo()
        assert text(shop) == "one\npass\ntwo\nthree\n"


class TestCallsThatMayNotHaveRun:
    @pytest.mark.parametrize("then", ["a prompt", "the end of the turn", "nothing"])
    @pytest.mark.parametrize("fix", ["mine", "ann"])
    def test_a_no_and_a_fix_by_hand(self, project, shop, ann, then, fix):
        ann.write(None, "own.py", "own\n")
        ask(ann, "sed -i s/one/ann/ shop.py")
        replace(shop, "one", fix)
        {"a prompt": ann.prompt, "the end of the turn": ann.finish, "nothing": lambda: None}[then]()
        with pytest.raises(UncertainError):
            ann.undo()
        ann.undo("leave")
        assert (text(shop), (project / "own.py").exists()) == (f"{fix}\ntwo\nthree\n", False)

    def test_esc_during_a_command_and_a_fix_by_hand(self, shop, ann):
        ann.before(None, "Bash", command="pytest && sed -i 1d shop.py")
        replace(shop, "two", "mine")
        ann.prompt()
        assert grades(ann) == {"shop.py": "uncertain"}
        assert "never returned" in ann.diff.changes.files[0].why

    def test_a_new_prompt_closes_what_is_open(self, client, project, ann):
        ask(ann, "make")
        ann.prompt()
        write(project, "mine.py", "mine\n")
        assert (grades(ann), calls.of_agent(str(client.store.folder.path), ann.id)) == ({}, [])

    @pytest.mark.parametrize(("command", "kept"), [("sed -i s/one/ann/ shop.py", "one"), ("ruff format", "ann")])
    def test_a_save_while_the_prompt_waits_is_never_sure(self, shop, ann, command, kept):
        ann.write(None, "own.py", "own\n")
        ask(ann, command)
        replace(shop, "three", "mine")
        replace(shop, "one", "ann")
        ann.after()
        ann.undo("leave")
        assert text(shop) == f"{kept}\ntwo\nmine\n"

    def test_nor_is_one_that_is_seen_before_the_prompt_comes(self, shop, ann, bob):
        with ann.calling("Bash", command="ruff format shop.py"):
            replace(shop, "one", "mine")
            bob.run("make --version || true")
            ann.fire("PermissionRequest", tool_name="Bash", tool_input={"command": "ruff format shop.py"})
        assert grades(ann) == {"shop.py": "uncertain"}

    def test_a_later_batchs_end_does_not_say_that_it_ran(self, shop, ann):
        ask(ann, "echo four >> shop.py")
        replace(shop, "three\n", "three\nfour\n")
        ann.run("echo own > own.py")
        assert grades(ann)["shop.py"] == "uncertain"

    def test_calls_on_files_of_one_name_are_two_calls(self, client, project):
        gemini = Session("gemini", project)
        gemini.fire("BeforeAgent", prompt="Add packages")
        files = {"a/__init__.py": "a\n", "b/__init__.py": "b\n"}
        uses = [{"tool_name": "write_file", "tool_input": {"file_path": n, "content": t}} for n, t in files.items()]
        for use in uses:
            gemini.fire("BeforeTool", **use)
        for use, (name, content) in zip(uses, files.items(), strict=True):
            write(project, name, content)
            gemini.fire("AfterTool", **use)
        changes = whole_tree.diff_of(client.store, project).changes
        assert [(file.path, file.spans[0].tasks) for file in changes.files] == [(name, (1001,)) for name in files]


class TestGit:
    @pytest.fixture
    def side(self, project, shop):
        """A colleague's branch, which conflicts with main in the last line of shop.py."""
        git(project, "switch", "-qc", "side")
        replace(shop, "three", "colleague")
        write(project, "theirs.py", "theirs\n")
        commit_all(project)
        git(project, "switch", "-q", "main")
        replace(shop, "three", "main")
        commit_all(project)

    @pytest.mark.parametrize(
        "command",
        [
            *("git merge side", "git rebase side", "git cherry-pick side", "git merge --squash side"),
            *("git pull --no-rebase . side", "git merge side; make -v", "echo git merge side | sh"),
        ],
    )
    @pytest.mark.parametrize("in_a_later_turn", [False, True])
    def test_only_the_resolution_of_a_conflict_is_the_agents(self, project, shop, side, ann, command, in_a_later_turn):
        ann.run(f"{command} || true")
        if in_a_later_turn:
            ann.finish()
            ann.prompt()
        conflicted = text(shop)
        ann.edit("shop.py", conflicted, "one\ntwo\nmain\ncolleague\n")
        assert grades(ann) == {"shop.py": "sure"}
        assert "conflict markers in shop.py come back" in ann.undo()
        assert (text(shop), text(project / "theirs.py")) == (conflicted, "theirs\n")

    def test_a_commit_is_refused_in_plain_words_while_there_are_conflicts(self, project, side, ann):
        ann.run("git merge --squash side; echo a > a.py")
        with pytest.raises(ConflictError, match="has conflicts"):
            ann.commit()

    @pytest.mark.parametrize("turn", [0, 1])
    @pytest.mark.parametrize("back", ["git stash pop", "git stash apply", "git stash pop && make -v || true"])
    def test_a_stash_and_its_return_in_another_turn(self, client, shop, ann, turn, back):
        replace(shop, "two", "mine")
        for number, command in enumerate(["git stash", back]):
            ann.prompt()
            ann.run(command)
            ann.write(None, f"{number}.py", "ann\n")
            ann.finish()
        ann.undo(task=client.board.tasks(observed_too=True)[turn])
        assert text(shop) == "one\nmine\nthree\n"

    def test_a_reset_is_in_the_diff(self, project, ann):
        ann.run("git reset --hard HEAD~1")
        assert grades(ann) == {"shop.py": "uncertain"}

    def test_an_undo_brings_back_what_the_agent_discarded(self, shop, ann):
        replace(shop, "two", "mine")
        ann.run("git checkout -- shop.py")
        ann.undo()
        assert text(shop) == "one\nmine\nthree\n"


class TestLostEvidence:
    @pytest.fixture
    def slow(self, tmp_path, monkeypatch):
        """`git status` hangs from when this is called. Returns the file in which each try leaves a line."""

        def begin():
            script = f'case " $* " in *" status "*) echo >> {tmp_path}/tries; exec sleep 60;; esac\n'
            write(tmp_path, "bin/git", f'#!/bin/sh\n{script}exec {shutil.which("git")} "$@"\n').chmod(0o755)
            monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
            monkeypatch.setattr(status, "PATIENCE_SECONDS", 2)
            return tmp_path / "tries"

        return begin

    def test_a_slow_git_is_waited_for_once_and_the_person_is_told(self, client, project, shop, ann, slow, monkeypatch):
        ann.write(None, "own.py", "own\n")
        path, tries = os.environ["PATH"], slow()
        for _ in range(3):
            ann.run("echo more >> own.py; make -v || true")
        replace(shop, "one", "mine")
        ann.finish()
        damage.report_slow_git(client.store)
        assert len(text(tries)) == 1
        assert "hooks have stopped waiting" in alerts_of(client, "damaged")[0].text
        assert grades(ann) == {"own.py": "sure", "shop.py": "uncertain"}

        monkeypatch.setenv("PATH", path)
        monkeypatch.setattr(status, "PATIENCE_SECONDS", 60)
        monkeypatch.setattr(slow_git, "PAUSE_SECONDS", 0)
        ann.undo("leave")
        damage.report_slow_git(client.store)
        assert (git(project, "status", "--porcelain"), alerts_of(client, "damaged")) == ("M shop.py", [])

    def test_a_call_while_the_board_takes_no_writes_has_its_author(self, project, ann, monkeypatch):
        def busy(*_):
            raise StorageError("The board is busy.")

        with monkeypatch.context() as patch, pytest.raises(StorageError):
            patch.setattr("flybridge.hooks.hook_handler.answer", busy)
            ann.before(None, "Write", file_path=str(project / "new.py"), content="new\n")
        write(project, "new.py", "new\n")
        ann.after()
        assert changed_lines(ann.own_diff.patch) == ["+new"]

    def test_a_file_that_only_grows_is_stored_once(self, client, project, ann):
        log = write(project, "dev.log", "GET /\n" * 50_000)
        for number in range(10):
            ann.run(f"echo {number} >> dev.log")
        stored = client.store.folder.path.glob("activity/lines/*/contents/*")
        assert sum(file.stat().st_size for file in stored) == log.stat().st_size
        ann.undo()
        assert text(log) == "GET /\n" * 50_000

    def test_a_sandboxs_placeholders_are_in_no_diff(self, client, project, ann):
        with ann.calling("Bash", command="echo a > a.py"):
            write(project, ".bashrc", "").chmod(0o444)
            write(project, "a.py", "a\n")
        assert (grades(ann), ann.diff.changes.left_out) == ({"a.py": "sure"}, ())
        assert [file.path for file in whole_tree.diff_of(client.store, project).files] == ["a.py"]

    def test_files_that_came_and_went_cost_no_process_each(self, ann, monkeypatch):
        ann.run("mkdir try; for n in $(seq 100); do echo $n > try/$n; done")
        ann.run("rm -r try")
        started, run = [], status.git_process.run
        monkeypatch.setattr(status.git_process, "run", lambda *given, **more: started.append(1) or run(*given, **more))
        ann.finish()
        assert len(started) < 30


class TestOnlyCopies:
    @pytest.fixture
    def secret(self, project, client):
        write(project, ".gitignore", ".env\n")
        commit_all(project)
        file = write(project, ".env", "precious\n")
        os.utime(file, (time.time() - 60,) * 2)
        return file

    @pytest.mark.parametrize(
        "command",
        [
            "mv .env .env.bak && echo new > .env",
            "cp .env .env.bak && echo new > .env",
            "cat .env > .env.bak && rm .env",
            "echo build/ > .gitignore && echo more >> .env",
            "echo 'mv .env .env.bak; echo more >> .env.bak' | sh",
        ],
    )
    def test_an_ignored_files_content_is_never_deleted(self, project, ann, secret, command):
        ann.run(f"{command}; echo a > a.py")
        assert "perhaps the only copy" in ann.undo("take")
        assert any("precious" in text(file) for file in project.glob(".env*"))

    def test_ignored_files_that_an_undo_cannot_reach_are_named(self, project, ann, secret):
        write(project, "old/a.py", "a\n")
        commit_all(project)
        write(project, "old/.env", "mine\n")
        ann.run("mv old new; echo changed > .env")
        assert ann.undo().endswith(
            "Git ignores .env, so what was written there stays. "
            "Ignored files that were moved with their folder stay where they are: new/.env."
        )

    def test_nor_is_a_file_that_was_moved_in(self, project, tmp_path, ann):
        download = write(tmp_path, "data.csv", "precious\n")
        ann.run(f"mv {download} . && echo a > a.py")
        ann.undo("take")
        assert git(project, "status", "--porcelain") == "?? data.csv"

    @pytest.mark.parametrize("copying", ["cp mine.py copy.py", "head -1 mine.py > copy.py"])
    @pytest.mark.parametrize("original_is_gone", [False, True])
    def test_a_copy_goes_only_while_its_original_stays(self, project, ann, copying, original_is_gone):
        mine = write(project, "mine.py", "precious\nmore\n")
        ann.run(f"{copying}; echo a > a.py")
        if original_is_gone:
            mine.unlink()
        ann.undo()
        assert (project / "copy.py").exists() == original_is_gone

    def test_a_file_that_was_moved_twice_goes_back(self, project, shop, ann):
        ann.run("mv shop.py store.py")
        ann.run("mv store.py market.py")
        ann.undo()
        assert [file.name for file in project.glob("*.py")] == ["shop.py"]

    def test_a_move_back_to_an_earlier_name_is_undone_unasked(self, project, shop, ann, bob):
        bob.edit("shop.py", "two", "a long line of bob's")
        bob.finish()
        bob.prompt()
        bob.run("mv shop.py store.py")
        ann.run("mv store.py shop.py")
        ann.undo()
        assert (shop.exists(), text(project / "store.py")) == (False, "one\na long line of bob's\nthree\n")

    def test_a_copy_stays_if_the_same_call_wrote_over_an_original_that_cannot_be_undone(self, project, ann, secret):
        ann.run("echo build/ > .gitignore && echo MORE=1 >> .env")
        ann.run("mv .env env.bak && echo KEY= > .env")
        ann.undo("take")
        assert any("precious" in text(file) for file in project.glob("*env*"))

    def test_a_moved_file_stays_if_its_old_place_holds_other_lines_by_now(self, project, shop, ann, bob):
        with bob.calling("Bash", command="mv shop.py market.py"):
            ann.run("mv shop.py store.py; echo a > a.py")
        bob.run("git stash")
        replace(shop, "two", "mine")
        ann.undo("leave")
        assert text(project / "store.py") == "one\ntwo\nthree\n"

    def test_a_save_just_before_its_folder_is_moved_stays(self, project, client, ann):
        file = write(project, "lib/c.py", "one\n")
        commit_all(project)
        with ann.calling("Bash", command="mv lib src"):
            replace(file, "one", "mine")
            (project / "lib").rename(project / "src")
        ann.undo("leave")
        assert text(project / "src/c.py") == "mine\n"
