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

from flybridge.changes.diffs import version_sync, whole_tree
from flybridge.changes.undo import undo_plan
from flybridge.changes.work import UncertainError
from flybridge.model.errors import FlybridgeError
from tests.bench import edits
from tests.bench.figures import Row
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.projects import commit_all, make_repository

AUTHORS = ("ann", "bob", "cy", "you")  # of four commits in a row
ROUNDS, MOST_HUNKS = 50, 150
OVERLAP = 0.3  # of the steps have two agents' calls open at once
TOOL, NAMING, UNNAMED, BY_HAND = "edit tool", "command that names the file", "command that does not", "by hand"
MODES = {"mixed": {TOOL: 0.7, NAMING: 0.2, UNNAMED: 0.1}, "shell only": {NAMING: 0.9, UNNAMED: 0.1}}
KINDS = ("sure", "likely", "uncertain", "wrong")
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
        self.history, self.files, self.hunks, self.played = history, {}, [], {}  # each played hunk with its way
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

    def call(self, member, hunk, way, chance):
        """Return the call for a hunk. Its texts have as much context as makes them unique, as a real edit's must."""
        if way == UNNAMED:
            return member.calling("Bash", command="python fix.py")
        lines = [line for line in self.files[hunk.path] if hunk in (line.added, line.removed) or self.is_shown(line)]
        places = [place for place, line in enumerate(lines) if hunk in (line.added, line.removed)]

        def sides(context):
            near = lines[max(places[0] - context, 0) : places[-1] + context + 1]
            texts = ((line.text for line in near if getattr(line, side) != hunk) for side in ("added", "removed"))
            return [b"".join(side).decode(errors="surrogateescape") for side in texts]

        before, after = sides(len(lines))
        old, new = next(pair for pair in map(sides, range(len(lines) + 1)) if not before or before.count(pair[0]) == 1)
        edit = edits.Edit(hunk.path, before, after, old, new, first_line=places[0] + 1, bare=sides(0))
        if way == NAMING or not after:
            return member.calling("Bash", command=edits.command_for(edit, chance))
        if not before:
            return member.calling("Write", file_path=str(member.project / hunk.path), content=after)
        return member.editing(hunk.path, old, new)

    def is_shown(self, line):
        return self.has(line.added) and line.removed not in self.played

    def play(self, root, members, ways, chance):
        while hunks := self.playable():
            step = [chance.choice(hunks)]
            if step[0].author in members and chance.random() < OVERLAP:
                others = [hunk for hunk in hunks if hunk.author in members and hunk != step[0]]
                step += chance.sample(others, min(len(others), 1))
            chosen = {
                hunk: chance.choices(list(ways), ways.values())[0] if hunk.author in members else BY_HAND
                for hunk in step
            }
            with ExitStack() as calls:
                for hunk in step:
                    if hunk.author in members:
                        calls.enter_context(self.call(members[hunk.author], hunk, chosen[hunk], chance))
                for hunk in step:
                    self.played[hunk] = chosen[hunk]
                    self.write(root, hunk.path)

    def verdicts(self, changes, names):
        """Yield the way and the verdict of each changed line, by its position."""
        for file in changes.files:
            if file.old_path:
                continue  # git pairs the two files by likeness, and numbers the old one's lines
            old = [(line, line.removed, True) for line in self.files[file.path] if not line.added]
            new = [(line, line.added, False) for line in self.shown(file.path)]
            taken, written = Counter(), Counter()
            for number, (line, hunk, removed) in (*enumerate(old, 1), *enumerate(new, 1)):
                span = file.span_of(number, removed=removed)
                said = [name.split(" #")[0] for name in span.by.split(" or ")] if span else []
                is_an_agents = len(said) == 1 and bool(span.tasks) and not span.likely
                if hunk and not removed:
                    taken[line.text] += is_an_agents
                    written[line.text] += hunk.author != "you"
                if not (hunk and said):  # two diffs of one change may keep different lines
                    yield from [(self.played[hunk], "disputed")] if hunk else ()
                elif names[hunk.author] not in said:
                    yield self.played[hunk], "wrong"
                    if hunk.author == "you" and is_an_agents and not removed:
                        yield "yours", "by position"
                else:
                    yield self.played[hunk], "uncertain" if len(said) > 1 else "likely" if span.likely else "sure"
            yield from [("yours", "by text")] * (taken - written).total()


def authorship(run):
    log = subprocess.run(
        ["git", "-C", run.history, "rev-list", "--first-parent", "HEAD"], capture_output=True, check=True
    )
    commits = log.stdout.decode().split()
    for mode, ways in MODES.items():
        counts, rounds = Counter(), 0
        for start in range(0, len(commits) - len(AUTHORS), len(AUTHORS)):
            played = Round(run.history, commits[start : start + len(AUTHORS) + 1][::-1])
            if 0 < len(played.hunks) <= MOST_HUNKS:
                counts += _play(played, run.scratch / f"authorship-{mode[:5]}-{start}", ways, random.Random(start))
                if (rounds := rounds + 1) == ROUNDS:
                    break
        yield from _rows(f"{Path(run.history).resolve().name}, {mode}", counts)


def _rows(name, counts):
    named = {kind: counts[TOOL, kind] + counts[NAMING, kind] for kind in (*KINDS, "disputed")}
    lines = sum(named[kind] for kind in KINDS)
    sure, rest = named["sure"] / lines, ", ".join(f"{named[kind] / lines:.2%} {kind}" for kind in KINDS[1:])
    measure = f"{name}: sure and right, of {lines:,} lines of edit tools and naming commands"
    yield Row(measure, f"{sure:.2%}", f"{rest}; {named['disputed']} disputed", "≥ 97%", sure >= 0.97)
    yours, by_text = sum(counts[BY_HAND, kind] for kind in KINDS), counts["yours", "by text"]
    by_position = f"{counts['yours', 'by position']} by position"
    yield Row(
        f"{name}: surely an agent's, of {yours:,} lines of the person", str(by_text), by_position, "0", not by_text
    )
    undos, asked = sum(counts["undo", kind] for kind in ("ready", "asks", "refused")), counts["undo", "asks"]
    yield Row(
        f"{name}: needed a choice, of {undos} undos", f"{asked / undos:.0%}", f"{counts['undo', 'refused']} refused"
    )


def _play(played, root, ways, chance):
    shutil.rmtree(root, ignore_errors=True)  # of an earlier run
    make_repository(root)
    for path in played.files:
        played.write(root, path)
    (root / ".gitkeep").touch()
    commit_all(root)
    with Client(root) as client:
        client.register_agent(name="lead")
        members = {name: Member(client, name) for name in AUTHORS[:-1]}
        version_sync.begin(client.store.folder, root, [])  # before the first task, a change is only "earlier work"
        played.play(root, members, ways, chance)
        names = {"you": "you"} | {name: member.agent.name for name, member in members.items()}
        counts = Counter(played.verdicts(whole_tree.diff_of(client.store, root).changes, names))
        return counts + Counter(("undo", _undo_of(client, task)) for task in client.board.tasks(observed_too=True))


def _undo_of(client, task):
    try:
        undo_plan.plan_undo(client.store, task)
    except UncertainError:
        return "asks"
    except FlybridgeError:
        return "refused"
    return "ready"
