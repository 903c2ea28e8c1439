"""Discarded lines count for nobody: the guard, the wipe and the diff agree on whose lines there are."""

import re
from collections import Counter

import pytest

from flybridge.changes.diffs import whole_tree
from flybridge.wipes import restores
from tests.support.crews import Member
from tests.support.projects import commit_all, git, write
from tests.support.sessions import refusal
from tests.support.wipes import all_wipes, by_script, text_of

COMMITTED = ["first_rate = 1", "# between", "second_price = 2", "# and between", "third_total = 3"]


class Story:
    """Plays steps on one file, and keeps for each changed line who removed the committed one and who wrote this one."""

    def __init__(self, client, project):
        self.client, self.project = client, project
        write(project, "rates.py", "".join(f"{line}\n" for line in COMMITTED))
        commit_all(project)
        self.members = {name: Member(client, name) for name in ("ann", "bob", "cat", "zed")}
        self.members["zed"].run("touch .env")
        self.truth, self.wiped, self.written = {}, [], 0

    def play(self, step):
        verb, *arguments = step.split()
        getattr(self, verb)(*arguments)

    def change(self, who, place):
        self.written += 1
        self._set(who, int(place), f"{COMMITTED[int(place)]}  # {who} {self.written}")
        self.truth[place] = self.truth.get(place, (who,))[0], who

    def revert(self, who, place):
        self._set(who, int(place), COMMITTED[int(place)])
        self.truth.pop(place, None)

    def discard(self):
        git(self.project, "checkout", "--", ".")
        self.members["zed"].run("touch .env")
        self.truth = {}

    def wipe(self):
        known = len(all_wipes(self.client))
        by_script(self.members["zed"], "git checkout -- .")
        new = all_wipes(self.client)[known:]
        assert sum((counts_in(alert.wipe.summary) for alert in new), Counter()) == self.counts
        self.wiped += [(alert.id, self.truth) for alert in new]
        self.truth = {}

    def restore(self, number):
        alert_id, truth = self.wiped[int(number)]
        restores.restore(self.client.person, alert_id)
        self.truth = self.truth | truth

    def undo(self, number):
        alert_id, truth = self.wiped[int(number)]
        restores.take_back(self.client.person, alert_id)
        self.truth = {place: authors for place, authors in self.truth.items() if place not in truth}

    @property
    def counts(self):
        return Counter(who for authors in self.truth.values() for who in authors)

    def check(self):
        answer = self.members["zed"].fire("PreToolUse", tool_name="Bash", tool_input={"command": "git reset --hard"})
        assert counts_in(refusal(answer)) == self.counts, "guard"
        [file] = whole_tree.diff_of(self.client.store, self.project).changes.files
        in_diff = Counter()
        for span in file.spans:
            in_diff[span.by.split()[0]] += span.last - span.first + 1
        assert in_diff == self.counts, "diff"

    def _set(self, who, place, text):
        lines = text_of(self.project / "rates.py").splitlines()
        if who == "you":
            write(self.project, "rates.py", "\n".join([*lines[:place], text, *lines[place + 1 :], ""]))
            self.members["zed"].run("touch .env")
        elif lines[place] != text:
            self.members[who].edit("rates.py", f"{lines[place]}\n", f"{text}\n")


def counts_in(text):
    shares = re.findall(r"(\d+) (?:lines? )?(?:by|of) (\w+)", text)
    return Counter({{"the": "you", "yours": "you"}.get(who, who): int(number) for number, who in shares})


@pytest.mark.parametrize(
    "steps",
    [
        "change ann 0, discard, change bob 0, change you 2, wipe",
        "change ann 0, change ann 2, revert you 0, change bob 0, wipe",
        "change ann 0, wipe, restore 0, undo 0, change cat 0, wipe",
        "change ann 0, wipe, change bob 0, wipe, restore 0, undo 0, restore 1, wipe",
        "change bob 0, change cat 0, wipe, change ann 0, revert you 0, restore 0, wipe",
    ],
)
def test_the_guard_the_diff_and_the_wipe_count_only_the_lines_that_are_there(client, project, steps):
    story = Story(client, project)
    for step in steps.split(", "):
        story.play(step)
        if story.truth:
            story.check()


def test_discarding_ones_own_change_to_a_line_that_the_person_had_put_back_is_no_wipe(client, ann, bob, project):
    ann.edit("shop.py", "sum(items)", "sum(items)  # fix")
    git(project, "checkout", "--", ".")
    bob.edit("shop.py", "sum(items)", "sum(items)  # other")
    bob.run("git checkout -- .")
    assert all_wipes(client) == []
