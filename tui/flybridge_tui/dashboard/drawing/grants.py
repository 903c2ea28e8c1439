"""Drawing what a key on a permission prompt does beyond that one call: for whom else it answers, and what it grants."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from flybridge.board.queue.kinds import GRANT_KEYS
from flybridge.model.waits import Grant, Request
from flybridge.model.wording import listing, one_line, visible
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.drawing.requests import folded
from flybridge_tui.dashboard.state.companions import Companion


def names_of(names: Iterable[str]) -> str:
    """Return every name in a list such as "api, docs (2 calls) and web"."""
    words = []
    for name, count in Counter(names).items():
        if count == 1:
            words.append(one_line(name))
        else:
            words.append(f"{one_line(name)} ({count} calls)")
    return listing(words, most=len(words))


def same_request_lines(agent: str, companions: Sequence[Companion], width: int) -> list[Line]:
    """Return the lines that name all who wait with the very same request, or none if the agent is alone with it."""
    others = [one.agent for one in companions if one.is_same]
    if not others:
        return []
    return wrapped(f"The very same request: your answer is for {names_of([agent, *others])}.", width, "warn")


def grant_lines(request: Request, companions: Sequence[Companion], width: int) -> list[Line]:
    """Return each of the host's rules in full, the key for each reach, and the waiting calls that the rules cover."""
    lines: list[Line] = []
    for rules, grants in groupby(request.grants, key=lambda grant: grant.rules):
        lines += [[], [("Always allow", "muted")]]
        for rule in rules:
            lines += folded([rule.replace("\n", "⟦U+000A⟧")], ("  ", ""), "bold", width)
        for grant in grants:
            lines += wrapped(_reach_in_words(grant), width, lead=[(f"{GRANT_KEYS[grant.reach]} ", "bold accent")])
    covered = [one for one in companions if one.covered_at]
    for reaches, group in groupby(sorted(covered, key=lambda one: one.covered_at), key=lambda one: one.covered_at):
        keys = listing((GRANT_KEYS[reach] for reach in reaches), last="or")
        lines += wrapped(f"{keys} also allows these waiting calls, which the rule covers:", width, "warn")
        for one in group:
            lines += folded([_call_in_words(one, request.cwd)], ("  ", ""), "", width)
    return lines


def _reach_in_words(grant: Grant) -> str:
    if grant.file:
        return visible(f"{grant.extent}. Writes {grant.file}")
    return visible(grant.extent)


def _call_in_words(companion: Companion, cwd: str) -> str:
    words = f"{one_line(companion.agent)}  $ {companion.request.text_of('command')}"
    if companion.request.cwd != cwd:
        words += f"  in {companion.request.cwd}"
    return words
