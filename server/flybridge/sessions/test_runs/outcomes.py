"""Weighing what a run's output and its exit status say."""

import re
from typing import Literal

from flybridge.sessions.test_runs.findings import Findings, lines_of, passed_of_total
from flybridge.sessions.test_runs.plans import Plan
from flybridge.sessions.test_runs.summaries import Says

Outcome = Literal["passed", "failed"] | None

_FIRST_SHELL_STATUS = 124  # from here on, the command timed out, was not found or was killed
_SUMMARY_FOR_EACH_PART = ("cargo test", "dotnet test", "mvn test", "sbt test", "xctest", "forge test", "ginkgo")


def own_status(plan: Plan, failed: bool | None) -> Outcome:
    """Return what the exit status of the whole line says of its tests."""
    if failed is True and plan.owns_failure:
        return "failed"
    if failed is False and plan.owns_success:
        return "passed"
    return None


def echoed_status(plan: Plan, output: str) -> Outcome:
    """Return the tests' exit status where the line prints it, as `pytest; echo "exit $?"` does."""
    if plan.echo_on_success and plan.echo_on_success in lines_of(output):
        return "passed"
    if plan.echo_before_status is None:
        return None
    pattern = re.compile(re.escape(plan.echo_before_status) + r"(\d{1,3})\W*")
    statuses = [int(match[1]) for line in lines_of(output) if (match := pattern.fullmatch(line))]
    if len(statuses) != 1 or statuses[0] >= _FIRST_SHELL_STATUS:
        return None
    return "failed" if statuses[0] else "passed"


def outcome_of(plan: Plan, found: Findings, status: Outcome) -> Outcome:
    """Return the result by the best evidence: a summary, then the tests' own exit status, then any other sign."""
    is_broken = found.has(Says.NOT_COMPILED) and not plan.has_linter
    if found.has(Says.FAILED, Says.ONE_FAILED) or (is_broken and (status == "failed" or found.has(Says.BUILD_FAILED))):
        return "failed"
    outcome = _outcome_without_failed_test(plan, found, status, is_broken=is_broken)
    if outcome == "passed" and (_ran_no_test(plan, found) or (status != "passed" and _may_hide_a_failure(plan, found))):
        return None
    return outcome


def _ran_no_test(plan: Plan, found: Findings) -> bool:
    """True if the runner says that it ran no test, as when a filter matches none or all are skipped."""
    if found.has(Says.PART_PASSED, Says.ONE_PASSED) or found.counts.get("passed"):
        return False
    if found.has(Says.NONE_TO_RUN):
        return True
    if "total" in found.counts and passed_of_total(found.counts):
        return False
    if plan.is_filtered and not plan.narrowed and found.runner in _SUMMARY_FOR_EACH_PART:
        return False  # `cargo test | tail` shows only the last part, which often has no test
    return bool(found.counts) or (found.has(Says.COUNTS) and not found.has(Says.PASSED))


def _may_hide_a_failure(plan: Plan, found: Findings) -> bool:
    """True if a failure could stand in a part of the output that was cut off or filtered out."""
    if not (found.has(Says.END_UNSEEN) or plan.hides_failures):
        return False
    has_last_word = found.has(Says.PASSED) and found.runner not in _SUMMARY_FOR_EACH_PART
    return not (has_last_word and plan.program == found.runner)


def _outcome_without_failed_test(plan: Plan, found: Findings, status: Outcome, *, is_broken: bool) -> Outcome:
    if found.has(Says.PASSED):
        return "passed"

    some_passed = found.has(Says.PART_PASSED, Says.NO_FAILURE, Says.NONE_TO_RUN) or found.lists_all_as_passed
    if found.has(Says.NO_TESTS) and not some_passed and not is_broken:
        return None
    if status == "passed":
        return "passed"
    if found.has(Says.CUT_SHORT) or (found.has(Says.NOT_RUN) and not some_passed):
        return None
    if status == "failed" or found.has(Says.MAYBE_FAILED):
        return "failed"
    if some_passed:
        return "passed"
    if is_broken or (found.has(Says.BUILD_FAILED) and not plan.has_linter):
        return "failed"
    if found.has(Says.BUILD_PASSED) and not found.has(Says.BUILD_FAILED):
        return "passed"
    return None


def counts_of(plan: Plan, found: Findings, outcome: Outcome) -> dict[str, int]:
    """Return the numbers of tests that are known, under `passed`, `failed` and `skipped`."""
    counts = dict(found.counts or found.loose_counts)
    if not counts and not plan.is_filtered:  # a filter may have dropped some tests' lines
        counts = dict(found.listed)
    if "total" in counts and (outcome == "passed" or "failed" in counts):
        counts.setdefault("passed", passed_of_total(counts))
    if outcome == "passed" and "passed" in counts:
        counts["failed"] = 0
    if outcome == "failed" and not counts.get("failed"):  # the summary of the failure was cut off, or never printed
        counts.pop("failed", None)
    return counts
