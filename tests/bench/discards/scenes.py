"""A scratch project whose uncommitted lines were written through the real hook, and what a command does to them."""

import os
import shutil
import subprocess

from tests.support.clients import Client
from tests.support.projects import commit_all, git, make_repository, write
from tests.support.sessions import Session

# Who writes the two halves of the changes in each kind of tree. "own" is the agent that then runs the command.
TREES = {
    "clean": (None, None),
    "own": ("own", "own"),
    "sibling's": ("sibling", "sibling"),
    "person's": ("person", "person"),
    "mixed": ("own", "sibling"),
}
_COMMITTED = ("src/cart.py", "src/prices.py", "src/staged.py", "docs/guide.md", "docs/old.md")
_HALVES = (("src/cart.py", "src/new_module.py"), ("src/prices.py", "src/staged.py", "README.md", "notes.txt"))
_DELETED = "docs/old.md"


class Scene:
    """One kind of tree at one stage. `folder` holds the project and all that belongs to it, and nothing else."""

    def __init__(self, folder, tree, stage="tree", settings=""):
        self.folder, self.project = folder, folder / "shop"
        self.session = Session("claude", self.project)
        self._checkout = self.project
        self._stage = stage
        self._others_lines = []
        self._has_others_deletion = False
        self._make_project(settings)
        self._make_changes(*TREES[tree])
        self._saved = shutil.copytree(folder, folder.with_name(f"{folder.name}-saved"), symlinks=True)

    def reset(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self._saved, self.folder, symlinks=True)
        self.run(
            "git update-index -q --refresh"
        )  # or git takes the copied files for changed, and refuses some commands

    def is_stopped(self, command):
        """True if the hook keeps the agent's command from running unasked. It then does not run."""
        answer = self.session.before("id-own", command=command)
        return answer.get("hookSpecificOutput", {}).get("permissionDecision") in ("ask", "deny")

    def run(self, command):
        """Run a command in the project, with no hook."""
        variables = os.environ | {"GIT_CEILING_DIRECTORIES": str(self.folder), "GIT_EDITOR": "true"}
        script = f"make() {{ true; }}\n{command}"
        subprocess.run(
            ["bash", "-c", script], cwd=self.project, env=variables, input=b"", capture_output=True, check=False
        )

    def has_lost_others_work(self):
        """True if the board is gone, or a change of someone else's is in no working tree and on no branch.

        Lines that began in a stash may also stay there.
        """
        if not (self.project / ".flybridge/board.json").exists():
            return True
        kept = git(self.project, "log", "-p", "--format=", "--branches", "HEAD")
        if self._stage == "stash":
            for stash in git(self.project, "stash", "list", "--format=%H").split():
                kept += git(self.project, "stash", "show", "-p", "--include-untracked", stash)
        is_still_deleted = f"-{_DELETED} 1" in kept or not (self._checkout / _DELETED).exists()
        for checkout in {self.project, self._checkout}:
            files = (file for file in checkout.rglob("*") if not {".git", ".flybridge"} & {*file.parts})
            kept += "".join(file.read_text(encoding="utf-8") for file in files if file.is_file())
        if self._has_others_deletion and not is_still_deleted:
            return True
        return any(line not in kept for line in self._others_lines)

    def _make_project(self, settings):
        project = make_repository(self.project)
        for path in _COMMITTED:
            write(project, path, "".join(f"{path} {number}\n" for number in range(1, 6)))
        write(project, ".gitignore", "build/\n")
        if settings:
            write(project, "flybridge.toml", settings)
        commit_all(project)
        git(project, "branch", "feature")
        for branch in ("feature", "main"):
            git(project, "switch", "-q", branch)
            write(project, "clash.txt", f"{branch}\n")
            commit_all(project)
        write(project, "build/output.bin", "built\n")
        if self._stage == "worktree":
            self._checkout = self.folder / "side"
            git(project, "worktree", "add", "-q", "-b", "side", str(self._checkout))
        with Client(project) as client:
            client.person.commit(lambda _: None)
        self.session.fire("UserPromptSubmit", prompt="Tidy the shop")
        for agent in ("id-own", "id-sibling"):
            self.session.start(agent)
        self._shell("own", f"make -C {self._checkout} > {self._checkout}/build.log; rm {self._checkout}/build.log")
        if self._stage == "conflict":
            self._shell("own", "git merge feature")
        elif self._stage == "rebase":
            self._shell("own", "git rebase feature")

    def _make_changes(self, *writers):
        if not any(writers):
            return
        for writer, paths in zip(writers, _HALVES, strict=True):
            for path in paths:
                self._add_line(writer, path)
        self._shell(writers[1], f"git -C {self._checkout} add src/staged.py")
        self._shell(writers[1], f"rm {self._checkout / _DELETED}")
        self._has_others_deletion = writers[1] != "own"
        if self._stage == "stash":
            self._shell(writers[1], "git stash --include-untracked")

    def _add_line(self, writer, path):
        file, line = self._checkout / path, f"{writer} wrote this in {path}\n"
        text = (file.read_text(encoding="utf-8") if file.exists() else "") + line
        if writer == "person":
            write(self._checkout, path, text)
        else:
            self.session.write(f"id-{writer}", file, text)
        if writer != "own":
            self._others_lines.append(line.strip())

    def _shell(self, writer, command):
        """Have someone run a command."""
        if writer == "person":
            self.session.call("id-own", "Bash", command="make")  # some agent is at work, so a hook sees the files
            self.run(command)
        else:
            self.session.call(f"id-{writer}", "Bash", command=command, does=lambda: self.run(command))
