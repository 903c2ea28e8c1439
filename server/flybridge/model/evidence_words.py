"""Evidence in words, for every place that shows it."""

from collections import Counter
from typing import Literal, NamedTuple

from flybridge.model.wording import counted, listing, one_line
from flybridge.model.work_evidence import Evidence, Flag, FlagKind, SuiteState

# "quiet" is for what the work's own author need not answer for, such as a run that another's change made stale.
Tone = Literal["good", "quiet", "warning", "bad"]

FLAG_LABELS: dict[FlagKind, str] = {  # in the order in which to review them
    "secret": "secret",
    "hook_bypassed": "bypassed hook",
    "claim_contradicted": "false claim",
    "test_weakened": "weakened test",
    "ci_changed": "CI change",
    "dependency": "dependency change",
}


class Wording(NamedTuple):
    state: str  # the tests alone, for a narrow column: "tests stale"
    short: str  # with the flags counted: "tests stale, 1 secret"
    long: list[str]  # a sentence on the tests, and then a line for each flag
    tone: Tone
    flags: list[str]  # each kind counted, in the order in which to review them: "1 secret"


def words_for(evidence: Evidence) -> Wording:
    """Return the short and the long wording of some evidence. All of it is plain text, and none of it markup."""
    state, kinds = _state(evidence.tests), Counter(flag.kind for flag in evidence.flags)
    counts = []
    for kind, label in FLAG_LABELS.items():
        if kinds[kind]:
            counts.append(counted(kinds[kind], label))
    long = [_sentence(evidence.tests), *map(flag_line, evidence.flags)]
    return Wording(state, ", ".join([state, *counts]), long, _tone(evidence), counts)


def flag_line(flag: Flag) -> str:
    """Return a flag with its place, such as "tests/test_cart.py:12: removed an assertion: assert total == 3"."""
    place = one_line(flag.file or "", 400)
    if flag.line:
        place += f":{flag.line}"
    if place:
        return f"{place}: {flag.text}"
    return flag.text


def _state(tests: SuiteState) -> str:
    if tests.state == "none" and not tests.needed:
        return "no test needed"
    if tests.state == "none":
        return "tests not run"
    if tests.state == "passed" and tests.only_some:
        return "only some tests passed"
    return f"tests {tests.state}"


def _sentence(tests: SuiteState) -> str:
    if tests.state == "none" and not tests.needed:
        return f"No test is needed: {tests.why}."
    if tests.state == "none":
        return "No test was run."
    if tests.state == "unknown":
        return f"Whether its tests pass is unknown: {tests.why}."
    whose = "The tests"
    if tests.by:
        whose = f"{tests.by}'s tests"
    run = tests.command
    if tests.only_some:
        run = f"only some tests: {run}"
    if tests.state == "failed" and tests.why:
        return f"{whose} failed ({run}), and {tests.why}."
    if tests.state == "failed":
        return f"{whose} failed ({run})."
    if tests.state == "passed":
        return f"{whose} passed ({run})."
    files = counted(len(tests.files), "file")
    if tests.more_files:
        files = f"over {files}"
    return f"{whose} passed, and then {listing(tests.changed_by)} changed {files}: {listing(tests.files, 5)} ({run})."


def _tone(evidence: Evidence) -> Tone:
    if evidence.alarms or evidence.tests.state == "failed":
        return "bad"
    if any(flag.kind == "test_weakened" for flag in evidence.flags):
        return "warning"
    return tone_of_tests(evidence.tests)


def tone_of_tests(tests: SuiteState) -> Tone:
    """Return the tone of the tests' state alone, whatever flags there are."""
    if tests.state == "failed":
        return "bad"
    if tests.state == "passed" and not tests.only_some:
        return "good"
    if not tests.needed or tests.state in ("passed", "unknown") or (tests.state == "stale" and not tests.own_change):
        return "quiet"
    return "warning"
