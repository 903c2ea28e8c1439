import subprocess

import pytest

from flybridge.changes.commit import commit_plan
from flybridge.model.errors import ConflictError, GitError, NotFoundError
from tests.support.crews import changed_lines, replace
from tests.support.projects import git, write
from tests.support.work import finish, start


def shown(project, *arguments):
    return changed_lines(git(project, *arguments))


def hook(project, name, script):
    write(project, f".git/hooks/{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)


def test_one_tasks_lines_beside_others_and_the_persons_staged_ones(project, client, shop, ann, bob):
    replace(shop, "three", "staged")
    write(project, "mine.md", "mine\n")
    git(project, "add", "-A")
    task = start(client, "ann")
    bob.edit("shop.py", "one", "bob")
    ann.run("sed -i s/two/ann/ shop.py && echo a > a.py && rm README.md")
    finish(client, task, summary="Renamed the second.")
    assert ann.commit().endswith(": 3 files.")
    assert git(project, "log", "-1", "--format=%B") == "Work of ann\n\nRenamed the second."
    assert shown(project, "show") == ["-# Shop", "+a", "-two", "+ann"]
    assert shown(project, "diff", "--cached") == ["+mine", "-three", "+staged"]
    assert shown(project, "diff") == ["-one", "+bob"]
    with pytest.raises(NotFoundError, match="no lines in the working tree"):
        ann.commit()
    bob.commit("Bob's")
    assert (shown(project, "show"), shown(project, "diff")) == (["-one", "+bob"], [])


def test_only_what_the_agent_has_not_committed_itself(project, ann):
    ann.run("sed -i s/one/ann/ shop.py && git commit -qam First")
    ann.edit("shop.py", "two", "more")
    ann.commit()
    assert shown(project, "show") == ["-two", "+more"]


def test_work_that_it_builds_on_is_named(project, ann, bob):
    ann.edit("shop.py", "one", "ann")
    bob.edit("shop.py", "ann", "bob")
    with pytest.raises(ConflictError, match="build on work by ann #1001"):
        bob.commit()
    ann.commit()
    bob.commit()
    assert shown(project, "log", "-p", "-2") == ["-ann", "+bob", "-one", "+ann"]


def test_onto_a_commit_that_holds_half_of_anothers_edit(project, shop, ann, bob):
    bob.edit("shop.py", "one\n", "first\nsecond\none\n")
    ann.edit("shop.py", "three", "ann")
    half = subprocess.run(
        ["git", "hash-object", "-w", "--stdin"],
        cwd=project,
        input=b"first\none\ntwo\nthree\n",
        capture_output=True,
        check=True,
    )
    git(project, "update-index", "--cacheinfo", f"100644,{half.stdout.decode().strip()},shop.py")
    git(project, "commit", "-qm", "Half")
    ann.commit()
    assert (shown(project, "show"), shown(project, "diff")) == (["-three", "+ann"], ["+second"])


def test_the_persons_hooks_and_signing_run(project, tmp_path, ann):
    signer = write(
        tmp_path, "signer", "#!/bin/sh\ncat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo SIGNED\n"
    )
    signer.chmod(0o755)
    git(project, "config", "gpg.program", str(signer))
    git(project, "config", "commit.gpgsign", "true")
    hook(project, "commit-msg", 'grep -q feat: "$1" || { echo no prefix >&2; exit 1; }')
    ann.edit("shop.py", "one", "ann")
    with pytest.raises(GitError, match="no prefix"):
        ann.commit()
    assert git(project, "status", "--porcelain") == "M shop.py"
    ann.commit("feat: ann")
    assert "gpgsig SIGNED" in git(project, "cat-file", "-p", "HEAD")


def test_a_hook_that_adds_whole_files_is_told_of(project, ann, bob):
    hook(project, "pre-commit", "git add shop.py")
    ann.edit("shop.py", "one", "ann")
    bob.edit("shop.py", "two", "bob")
    assert "A git hook changed shop.py" in ann.commit()
    assert git(project, "status", "--porcelain") == ""


def test_another_git_command_is_not_disturbed(project, ann):
    ann.edit("shop.py", "one", "ann")
    lock = write(project, ".git/index.lock", "")
    with pytest.raises(ConflictError, match="Another git command"):
        ann.commit()
    assert lock.exists()


def test_the_first_commit(project, ann):
    git(project, "switch", "-q", "--orphan", "fresh")
    ann.run("echo a > a.py")
    ann.commit()
    assert git(project, "ls-tree", "--name-only", "HEAD") == "a.py"


def test_without_hooks(project, client, shop):
    task = start(client, "cy")
    replace(shop, "one", "cy")
    (project / "logo.png").write_bytes(b"\0")
    finish(client, task)
    write(project, "mine.md", "mine\n")
    commit_plan.commit(client.person, client.board.task(task))
    assert git(project, "status", "--porcelain") == "?? mine.md"
