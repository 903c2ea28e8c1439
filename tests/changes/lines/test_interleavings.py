"""Three agents and the person change two files in a random order, with calls that overlap."""

import itertools
import random
from collections import Counter, defaultdict
from contextlib import ExitStack

import pytest

from tests.support.crews import Member, changed_lines, replace
from tests.support.projects import commit_all, write

PATHS = ("a.py", "b.py")
START = [f"start {number}\n" for number in range(12)]


class Scene:
    """Nobody changes another's line, so each author's work can stand or go alone."""

    def __init__(self, client, seed):
        self.random, self.numbers, self.root = random.Random(seed), itertools.count(), client.store.folder.root
        for path in PATHS:
            write(self.root, path, "".join(START))
        commit_all(self.root)
        self.members = [Member(client, name) for name in ("ann", "bob", "cy")]
        self.done = defaultdict(Counter)  # the signed lines, by author

    def draw(self, name, path, avoid=()):
        """An old text and a new one: an insertion, a replacement or a deletion."""
        lines = [line for line in (self.root / path).read_text(encoding="utf-8").splitlines(True) if line not in avoid]
        new = [f"{name} {next(self.numbers)}\n" for _ in range(self.random.randint(0, 2))]
        own = [line for line in lines if line.startswith(("start", name))]
        if len(own) > 3 and (not new or self.random.random() < 0.5):
            old, kept = self.random.choice(own), ""
            self.done[name].update({f"+{old.strip()}": -1} if old.startswith(name) else {f"-{old.strip()}": 1})
        else:
            old = kept = self.random.choice(lines)
        self.done[name].update(f"+{line.strip()}" for line in new)
        return old, "".join([*new, kept] if self.random.random() < 0.5 else [kept, *new])

    def step(self):
        if self.random.random() < 0.2:
            path = self.random.choice(PATHS)
            replace(self.root / path, *self.draw("person", path))
            return
        by_shell, work = self.random.random() < 0.4, []
        with ExitStack() as calls:
            for member, other in zip(self.random.sample(self.members, self.random.randint(1, 2)), PATHS, strict=False):
                path = other if by_shell else self.random.choice(PATHS)
                old, new = self.draw(member.name, path, [old for _, old, _ in work])
                work.append((self.root / path, old, new))
                calls.enter_context(
                    member.calling("Bash", command=f"sed -i -f script {path}")
                    if by_shell
                    else member.editing(path, old, new)
                )
            for change in work:
                replace(*change)

    def lines(self):
        return Counter(line for path in PATHS for line in (self.root / path).read_text(encoding="utf-8").splitlines())


@pytest.mark.parametrize("seed", range(12))
def test_each_diff_is_its_authors_lines_and_undoing_all_restores_the_start(client, seed):
    scene = Scene(client, seed)
    for _ in range(25):
        scene.step()
    members = [member for member in scene.members if +scene.done[member.name]]
    for member in members:
        assert Counter(changed_lines(member.diff.patch)) == +scene.done[member.name]
        assert Counter(changed_lines(member.own_diff.patch)) == +scene.done[member.name]
        assert member.diff.changes.shared == []
    at_the_end = [(scene.root / path).read_bytes() for path in PATHS]
    for member in scene.random.sample(members, len(members)):
        member.undo()
    mine = {
        sign: Counter({line[1:]: n for line, n in scene.done["person"].items() if line[0] == sign}) for sign in "+-"
    }
    assert scene.lines() == Counter(line.strip() for line in START * 2) - mine["-"] + mine["+"]
    for path in PATHS:
        left = [line for line in (scene.root / path).read_text(encoding="utf-8").splitlines(True) if line in START]
        assert left == sorted(left, key=START.index)
    for member in scene.random.sample(members, len(members)):
        member.redo()
    assert [(scene.root / path).read_bytes() for path in PATHS] == at_the_end
