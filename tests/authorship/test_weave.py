"""The pure parts: aligning two versions, folding versions into a weave, and reading a patch of `apply_patch`."""

import random

import pytest

from flybridge.authorship import alignment
from flybridge.authorship.grades import Author, Authorship
from flybridge.authorship.weave import Weave
from flybridge.edits import apply_patch
from flybridge.edits.new_content import rewritten


def changed(chance, lines, words, count):
    lines = list(lines)
    for _ in range(count):
        place = chance.randint(0, len(lines))
        new = [b"%d\n" % chance.randrange(words) for _ in range(chance.randint(0, 3))]
        lines[place : place + chance.randint(0, 3)] = new
    return lines


@pytest.mark.parametrize(("size", "words"), [(20, 3), (900, 5), (3_000, 2_000)])
@pytest.mark.parametrize("seed", range(5))
def test_the_blocks_lead_from_the_old_version_to_the_new(size, words, seed):
    chance = random.Random(seed)
    old = [b"%d\n" % chance.randrange(words) for _ in range(size)]
    new, rebuilt = changed(chance, old, words, size // 10), list(old)
    for block in reversed(list(alignment.blocks(old, new))):
        rebuilt[block.start : block.end] = new[block.new_start : block.new_end]
    assert rebuilt == new


@pytest.mark.parametrize("seed", range(40))
def test_a_weave_shows_each_version_and_finds_the_edits_of_an_earlier_one(seed):
    chance = random.Random(seed)
    versions = [[b"%d\n" % chance.randrange(6) for _ in range(15)]]
    weave = Weave(versions[0])
    for number in range(6):
        versions.append(changed(chance, versions[-1], 6, 2))
        weave.add(versions[-1], Authorship((Author("agent", str(number)),)), 0, number)
        assert weave.texts() == versions[-1]
    for version in versions:
        assert weave.texts(weave.edits_in(version)) == version


def test_a_patch_of_apply_patch():
    patch = (
        "*** Begin Patch\n*** Add File: new.py\n+new\n*** Delete File: old.py\n"
        "*** Update File: a.py\n@@ def two():\n-    pass\n+    return 2\n\n@@\n+end\n*** End Patch"
    )
    before = {"old.py": b"old\n", "a.py": b"def one():\n    pass\n\ndef two():\n    pass\n\n"}
    after = {write.path: rewritten(before.get(write.path), write.rewrites) for write in apply_patch.writes_in(patch)}
    assert after == {
        "new.py": b"new\n",
        "old.py": None,
        "a.py": b"def one():\n    pass\n\ndef two():\n    return 2\n\nend\n",
    }
