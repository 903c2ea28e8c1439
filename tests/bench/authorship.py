"""Real commits, played again hunk by hunk as agents that work at once, and who Flybridge says wrote each line."""

import random
import re
import shutil
import subprocess
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flybridge.actions.lines import recording, whole_tree
from tests.bench.figures import Row
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.projects import commit_all, make_repository

AUTHORS = ("ann", "bob", "cy", "you")  # of four commits in a row
ROUNDS, MOST_HUNKS = 50, 150
OVERLAP = 0.3  # of the steps have two agents' calls open at once
WAYS = {"edit tool": 0.7, "command that names the file": 0.2, "command that does not": 0.1}
KINDS = ("right", "uncertain", "wrong", "disputed")
_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")


class Hunk(NamedTuple):
    author: str
    path: str
    number: int


@dataclass(eq=False)
class Line:
    text: bytes
    added: Hunk | None = None
    removed: Hunk | None = None


class Round:
    """Every line that a file has in any of the commits, in order, so that the hunks can be played in any order."""

    def __init__(self, history, commits):
        self.history, self.files, self.hunks, self.played = history, {}, [], set()
        for author, old, new in zip(AUTHORS, commits, commits[1:], strict=False):
            for entry in filter(None, self.git("diff", "--numstat", "--no-renames", "-z", old, new).split(b"\0")):
                if not entry.startswith(b"-"):  # binary
                    self.read(author, entry.split(b"\t", 2)[2].decode(), old, new)

    def git(self, *arguments):
        return subprocess.run(["git", "-C", self.history, *arguments], capture_output=True, check=False).stdout

    def read(self, author, path, old, new):
        before, after = (re.findall(rb".*\n|.+", self.git("show", f"{commit}:{path}")) for commit in (old, new))
        lines = self.files.setdefault(path, [Line(text) for text in before])
        present = [line for line in lines if not line.removed]
        for numbers in _HUNK.findall(self.git("diff", "-U0", "--no-renames", old, new, "--", path)):
            first, removed, new_first, added = (int(number or 1) for number in numbers)
            self.hunks.append(hunk := Hunk(author, path, len(self.hunks)))
            for line in present[first - 1 : first - 1 + removed]:
                line.removed = hunk
            last = first + max(removed - 1, 0)
            place = lines.index(present[last - 1]) + 1 if last else 0
            lines[place:place] = [Line(text, hunk) for text in after[new_first - 1 : new_first - 1 + added]]

    def shown(self, path):
        return [line for line in self.files[path] if self.is_shown(line)]

    def has(self, hunk):
        return hunk is None or hunk in self.played

    def write(self, root, path):
        (file := root / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content := b"".join(line.text for line in self.shown(path)))
        if not content:
            file.unlink()

    def playable(self):
        """Each author's next hunk, unless it removes a line that has yet to be written."""
        following = {hunk.author: hunk for hunk in reversed(self.hunks) if hunk not in self.played}.values()
        return [h for h in following if all(self.has(line.added) for line in self.files[h.path] if line.removed == h)]

    def call(self, member, hunk, way):
        if way != "edit tool":
            return member.calling("Bash", command=f"python fix.py {hunk.path * ('names' in way)}")
        lines = [line for line in self.files[hunk.path] if hunk in (line.added, line.removed) or self.is_shown(line)]
        places = [place for place, line in enumerate(lines) if hunk in (line.added, line.removed)]
        with_context = lines[max(places[0] - 1, 0) : places[-1] + 2]
        old, new = (
            b"".join(line.text for line in with_context if getattr(line, side) != hunk).decode(errors="replace")
            for side in ("added", "removed")
        )
        return member.editing(hunk.path, old, new)

    def is_shown(self, line):
        return self.has(line.added) and line.removed not in self.played

    def play(self, root, members, chance):
        while hunks := self.playable():
            step = [chance.choice(hunks)]
            if step[0].author in members and chance.random() < OVERLAP:
                others = [hunk for hunk in hunks if hunk.author in members and hunk != step[0]]
                step += chance.sample(others, min(len(others), 1))
            with ExitStack() as calls:
                for hunk in step:
                    if hunk.author in members:
                        [way] = chance.choices(list(WAYS), WAYS.values())
                        calls.enter_context(self.call(members[hunk.author], hunk, way))
                for hunk in step:
                    self.played.add(hunk)
                    self.write(root, hunk.path)

    def verdicts(self, changes, names):
        """By position, for every line that was changed or is said to have been."""
        for file in changes.files:
            if file.old_path:
                continue  # git pairs the two files by likeness, and numbers the old one's lines
            old = [(line.removed, True) for line in self.files[file.path] if not line.added]
            new = [(line.added, False) for line in self.shown(file.path)]
            for number, (hunk, removed) in (*enumerate(old, 1), *enumerate(new, 1)):
                said = [name.split(" #")[0] for name in file.author_of(number, removed=removed).split(" or ") if name]
                if hunk and names[hunk.author] in said:
                    yield "right" if len(said) == 1 else "uncertain"
                elif hunk or said:
                    yield "wrong" if hunk and said else "disputed"  # two diffs of one change may keep other lines


def authorship(run):
    log = subprocess.run(
        ["git", "-C", run.history, "rev-list", "--first-parent", "HEAD"], capture_output=True, check=True
    )
    commits, counts, rounds = log.stdout.decode().split(), Counter(), 0
    for start in range(0, len(commits) - len(AUTHORS), len(AUTHORS)):
        played = Round(run.history, commits[start : start + len(AUTHORS) + 1][::-1])
        if 0 < len(played.hunks) <= MOST_HUNKS:
            counts += _play(played, run.scratch / f"authorship-{start}", random.Random(start))
            if (rounds := rounds + 1) == ROUNDS:
                break
    name = Path(run.history).resolve().name
    for measure, kinds in (("changed lines", KINDS[:-1]), ("lines, with the disputed", KINDS)):
        lines = sum(counts[kind] for kind in kinds)
        right, rest = counts["right"] / lines, ", ".join(f"{counts[kind] / lines:.2%} {kind}" for kind in kinds[1:])
        yield Row(f"{name}: right author of {lines:,} {measure}", f"{right:.2%}", rest, "≥ 99%", right >= 0.99)


def _play(played, root, chance):
    shutil.rmtree(root, ignore_errors=True)  # of an earlier run
    make_repository(root)
    for path in played.files:
        played.write(root, path)
    (root / ".gitkeep").touch()
    commit_all(root)
    with Client(root) as client:
        client.register_agent(name="lead")
        members = {name: Member(client, name) for name in AUTHORS[:-1]}
        recording.begin(client.store.folder, root, [])  # before the first task, a change is only "earlier work"
        played.play(root, members, chance)
        names = {"you": "you"} | {name: member.agent.name for name, member in members.items()}
        return Counter(played.verdicts(whole_tree.diff_of(client.store, root).changes, names))
