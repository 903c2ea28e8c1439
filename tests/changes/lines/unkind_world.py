"""A project in which three agents, git and the person change files in any order, and in which hooks fail.

The model knows which lines each task's calls really put into the tree, by comparing the tree around each effect.
"""

import itertools
import json
import os
import random
import shlex
import subprocess
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field

from flybridge.authorship import calls
from flybridge.hooks import failures
from flybridge.review import settings_trust
from tests.support.crews import Member
from tests.support.killing import run_until
from tests.support.projects import commit_all, git, write

EQUAL_LINES = ("", "}", "pass")
_LEFT_ALONE = ("README.md", "flybridge.toml")
NO = "The user doesn't want to proceed with this tool use."
_GIT_COMMANDS = (
    *("git stash", "git stash -u", "git stash pop", "git stash pop", "git stash apply", "git stash && make -v"),
    *("git merge --no-edit side", "git merge --squash side", "git rebase side", "git cherry-pick side~1"),
    *("git cherry-pick -n side", "git merge --abort", "git rebase --abort", "git switch side", "git switch main"),
    *("git commit -qam work", "git add -A && git commit -qm all", "git merge --no-edit side; git commit -qam merged"),
)


@dataclass
class Deed:
    """What a call is for."""

    tool: str
    arguments: dict
    effect: object  # a function, or a shell command
    names: tuple = ()  # the files that a command names as written
    is_gits: bool = False  # what it brings is nobody's writing


@dataclass
class OpenCall:
    deed: Deed
    task: int | None
    stage: str = "opened"  # then "asked" or "ran"
    was_asked: bool = False
    saved_meanwhile: Counter = field(default_factory=Counter)  # by others, in the files that it names


class World:
    def __init__(self, client, seed, scratch):
        self.client, self.random, self.scratch = client, random.Random(seed), scratch
        self.root, self.numbers = client.store.folder.root, itertools.count()
        self.written = defaultdict(Counter)  # by task: the lines that an undo may take out
        self.moved = defaultdict(Counter)  # by task: the lines of its new files, which may go where a copy stays
        self.ever_removed = set()  # the lines that have left some file, which a restore may take out or bring back
        self.open = {}  # by member
        self.in_background = []
        self.story = []
        self._furnish()
        self.members = [Member(client, name) for name in ("ann", "bob", "cy")]

    def _furnish(self):
        root = self.root
        for path in ("a.py", "b.py", "lib/c.py", "notes.nb"):
            write(root, path, "".join(self.lines("start", 5)))
        write(root, "dos.txt", "".join(self.lines("start", 4)).replace("\n", "\r\n"))
        with (root / "notes.nb").open("a", encoding="utf-8") as notebook:
            notebook.write("OUT of a long run\n")
        write(root, ".gitignore", ".env\n")
        write(root, ".gitattributes", "*.nb filter=strip\n" + self.random.choice(["", "* text=auto\n"]))
        git(root, "config", "filter.strip.clean", "sed /^OUT/d")
        git(root, "config", "core.autocrlf", self.random.choice(["false", "false", "input", "true"]))
        commit_all(root)
        git(root, "switch", "-qc", "side")
        for path in ("a.py", "theirs.py"):
            with (root / path).open("a", encoding="utf-8") as file:
                file.writelines(self.lines("colleague", 2))
            commit_all(root)
        git(root, "switch", "-q", "main")
        write(root, ".git/info/exclude", "flybridge.toml\n")
        write(root, "flybridge.toml", "ask_before_discard = false\n")  # so that what discards really runs
        settings_trust.trust(self.client.store, settings_trust.proposal(self.client.store))
        write(root, ".env", "KEY=precious\n")
        write(root, "key.pem", "private key\n").chmod(0o600)
        write(self.scratch, "broken/git", "#!/bin/sh\necho broken >&2; exit 128\n").chmod(0o755)

    # The tree

    def tree(self):
        """Return each file's bytes and mode, ignored ones too."""
        found = {}
        for folder, folders, names in os.walk(self.root):
            folders[:] = [name for name in folders if name not in (".git", ".flybridge")]
            for file in (self.root / folder / name for name in names):
                found[file.relative_to(self.root).as_posix()] = file.read_bytes(), file.stat().st_mode
        return found

    def lines(self, author, count):
        """Return lines of which about a third are equal to many others."""
        choices = (self.random.choice([*EQUAL_LINES, *[None] * 6]) for _ in range(count))
        return [f"{author} {next(self.numbers)}.\n" if equal is None else f"{equal}\n" for equal in choices]

    def some_file(self):
        paths = sorted(path for path in self.tree() if not path.startswith(".") and path not in _LEFT_ALONE)
        return self.random.choice(paths or ["a.py"])

    def some_line(self, path):
        content = self.tree().get(path, (b"",))[0].decode()
        return self.random.choice([line for line in content.splitlines() if line.endswith(".")] or ["none."])

    @contextmanager
    def change_by(self, task, call=None):
        before = self.tree()
        yield
        after = self.tree()
        self.note_removals(before, after)
        if task is not None:
            self.written[task] += lines_in(after) - lines_in(before)
            self.moved[task] += lines_in({path: file for path, file in after.items() if path not in before})
        for other in (other for other in self.open.values() if other is not call and not other.was_asked):
            for path in other.deed.names:
                other.saved_meanwhile += lines_in(after, path) - lines_in(before, path)

    def note_removals(self, before, after):
        for path in before:
            self.ever_removed |= set(lines_in(before, path) - lines_in(after, path))

    def do(self, effect):
        if isinstance(effect, str):
            subprocess.run(["bash", "-c", effect], cwd=self.root, capture_output=True, check=False)
        else:
            effect()

    # What is done to files

    def edit(self, author):
        path = self.some_file()
        old = self.some_line(path)
        kept = self.random.choice([[], [f"{old}\n"]])
        new = "".join([*kept, *self.lines(author, self.random.randint(1, 3))]).removesuffix("\n")

        def replace():
            if (file := self.root / path).is_file():
                content = file.read_bytes()
                text = new.replace("\n", "\r\n") if b"\r\n" in content else new
                file.write_bytes(content.replace(old.encode(), text.encode(), 1))

        return Deed("Edit", {"file_path": str(self.root / path), "old_string": old, "new_string": new}, replace)

    def spelled_deed(self, author):
        """Return a call whose own text says all that it does."""
        path, number, text = self.some_file(), next(self.numbers), "".join(self.lines(author, 2))
        new = self.random.choice([f"new{number}.py", f"made/{number}.py"])
        old = self.some_line(path)
        script = f"p = {path!r}\ns = open(p, newline='').read()\n"
        script += f"s = s.replace({old!r}, {text + old!r})\nopen(p, 'w', newline='').write(s)"
        other_case = path[:-4] + path[-4:].swapcase()
        commands = [
            (f"echo {shlex.quote(text)} >> {path}", path),
            (f"mkdir -p made && cat > {new} <<'EOF'\n{text}EOF", new),
            (f"sed -i 's/{old}/{author} {number}./' {path}", path),
            (f"python3 -S - <<'EOF'\n{script}\nEOF", path),
            (f"rm {path}", path),
            (f"mkdir -p made && mv {path} {new}", path, new),
            (f"git mv {path} {other_case}", path, other_case),
            (f"cp {path} copy{number}.py", f"copy{number}.py"),
        ]
        kind = self.random.random()
        if kind < 0.35:
            return self.edit(author)
        if kind < 0.45:
            arguments = {"file_path": str(self.root / new), "content": text}
            return Deed("Write", arguments, lambda: write(self.root, new, text))
        command, *names = self.random.choice(commands)
        return Deed("Bash", {"command": command}, command, tuple(names))

    def wiping_deed(self):
        """Return a script that discards what is not committed, in one file or in all."""
        path = self.some_file()
        commands = (f"git checkout -- {path}", f"rm {path}", "git checkout -- .", "git reset --hard; git clean -fd")
        script = write(self.scratch, f"{next(self.numbers)}.sh", self.random.choice(commands))
        return Deed(
            "Bash", {"command": f"sh {script}", "description": script.read_text(encoding="utf-8")}, f"sh {script}"
        )

    def any_deed(self, author):
        kind, path, number = self.random.random(), self.some_file(), next(self.numbers)
        if kind < 0.45:
            return self.spelled_deed(author)
        if kind < 0.55:
            return self.wiping_deed()
        if kind < 0.75:
            command = self.random.choice(_GIT_COMMANDS)
            return Deed("Bash", {"command": command}, command, is_gits=True)
        script = write(self.scratch, f"{number}.sh", f"echo '{author} {number}.' >> {path}")
        command, *names = self.random.choice(
            [
                (f"sh {script}",),
                (f"sh {script}",),
                (f"sed -i '1a {author} {number}.' {path}", path),
                (f"git checkout -- {path}", path),
                ("git reset --hard",),
                ("git reset --hard HEAD~1",),
                (f"mv .env env{number}.bak && echo KEY= > .env", f"env{number}.bak"),
                (f"echo build/ > .gitignore && echo '{author} {number}.' >> .env", ".gitignore"),
                (f"mv lib lib{number}", f"lib{number}/c.py"),
            ]
        )
        in_background = command.startswith("sh ") and self.random.random() < 0.3
        return Deed("Bash", {"command": command, "run_in_background": in_background}, command, tuple(names))

    def person_acts(self):
        kind = self.random.random()
        if kind < 0.1:
            effect = self.random.choice(_GIT_COMMANDS)
        elif kind < 0.3:
            path = self.random.choice([self.some_file(), f"mine{next(self.numbers)}.py"])
            effect = f"printf %s {shlex.quote(''.join(self.lines('person', 2)))} >> {path}"
        else:
            deed = self.edit("person")
            effect = deed.effect
        self.story.append(f"the person: {effect if isinstance(effect, str) else deed.arguments}")
        with self.change_by(None):
            self.do(effect)

    # The life of a call

    def fire(self, member, event, **fields):
        """Fire a hook, which may be lost, fail, find git broken or be killed."""
        fate = self.random.choices(["runs", "is lost", "fails", "has no git", "is killed"], [88, 2, 3, 3, 4])[0]
        self.story.append(f"{member.name}: {event} {fate} {fields.get('tool_input', '')}")
        if fate == "fails":
            failures.record(str(self.client.store.folder.path), "claude", OSError("meant"))
        elif fate == "is killed":
            payload = json.dumps(member.payload(event, **fields))
            run_until(self.random.randint(0, 14), self.root, "claude", given=payload)
        elif fate != "is lost":
            path = os.environ["PATH"]
            os.environ["PATH"] = f"{self.scratch / 'broken'}:{path}" if fate == "has no git" else path
            try:
                member.fire(event, **fields)
            finally:
                os.environ["PATH"] = path
        return fate

    def agent_acts(self, member):
        call = self.open.get(member)
        if call is None and self.random.random() < 0.15:
            self.end_turn(member)
        elif call is None:
            deed = self.any_deed(member.name)
            self.fire(
                member, "PreToolUse", tool_name=deed.tool, tool_input=deed.arguments, tool_use_id=os.urandom(4).hex()
            )
            held = self.client.board.running(member.agent.name)
            self.open[member] = OpenCall(deed, held[0].id if held else None)
        elif call.stage == "opened" and self.random.random() < 0.35:
            self._ask(member, call)
        elif call.stage == "asked" and self.random.random() < 0.4:
            self._refuse(member, call)
        elif call.stage != "ran":
            self._run(call)
        else:
            self._return(member, call)

    def _ask(self, member, call):
        call.stage, call.was_asked = "asked", True
        call.saved_meanwhile.clear()
        if self.fire(member, "PermissionRequest", tool_name=call.deed.tool, tool_input=call.deed.arguments) != "runs":
            board = str(self.client.store.folder.path)  # no hook tells of this prompt, and the person takes a while
            for record in calls.of_agent(board, member.id):
                record.since -= 60
                calls.save(board, record)

    def _refuse(self, member, call):
        del self.open[member]
        if self.random.random() < 0.4:
            self._tell_of_return(member, call, NO)
            return
        self.story.append(f"{member.name} is refused, and no hook tells")
        if self.random.random() < 0.5:
            self.story.append("the person does it by hand")
            with self.change_by(None):
                self.do(call.deed.effect)
        else:
            self.person_acts()
        self.fire(member, "UserPromptSubmit", prompt="I did that myself")

    def _run(self, call):
        call.stage = "ran"
        if call.deed.arguments.get("run_in_background"):
            self.in_background.append(call)
        else:
            self.take_effect(call)

    def take_effect(self, call):
        self.story.append(f"it runs: {call.deed.arguments}")
        with self.change_by(None if call.deed.is_gits else call.task, call):
            self.do(call.deed.effect)

    def _return(self, member, call):
        del self.open[member]
        if self.random.random() < 0.1:
            self.story.append(f"{member.name} is interrupted, and no hook tells")
            self.person_acts()
            self.fire(member, "UserPromptSubmit", prompt="Go on")
            return
        self.written[call.task] += call.saved_meanwhile  # the one exception
        if self._tell_of_return(member, call, "") != "runs":
            self.fire(member, "UserPromptSubmit", prompt="Go on")
            member.prompt()

    def _tell_of_return(self, member, call, response):
        told = {"tool_name": call.deed.tool, "tool_input": call.deed.arguments, "tool_response": response}
        fate = self.fire(member, "PostToolBatch", tool_calls=[told])
        if fate != "runs" and response:
            member.prompt()
        return fate

    def end_turn(self, member):
        self.fire(member, "Stop", last_assistant_message="Done.")
        member.prompt()


def lines_in(tree, only=None):
    files = (content for path, (content, _) in tree.items() if only is None or path == only)
    return Counter(line for content in files for line in content.decode().splitlines())
