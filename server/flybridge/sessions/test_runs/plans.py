"""What a command line says before it has run: which tests it starts, and what its exit status will mean."""

import posixpath
import re
from dataclasses import dataclass, field

from flybridge.sessions.test_runs.filters import hides_failures, line_limit
from flybridge.sessions.test_runs.printers import PREPARING, files_printed, may_run_tests, prints_records
from flybridge.sessions.test_runs.runners import Tester, is_narrowed_by, tester_of
from flybridge.sessions.test_runs.sites import UNTOLD, Site, copies_made, site_of
from flybridge.sessions.test_runs.steps import PIPE_STATUS, START, STATUS, Step, steps_in
from flybridge.sessions.test_runs.wrappers import opens_a_shell
from flybridge.shell.words import UNKNOWN

_MOST_KEPT = 8
_LONGEST_ECHO = 100
_LONGEST_INVOCATION = 2000
_LINTER = re.compile(r"lint|clippy|\b(vet|tsc)\b|type-?check|staticcheck|clang-tidy")


@dataclass
class Plan:
    program: str = ""  # of the first command that is known to run tests
    invocation: str = ""  # that command with its arguments, but without variables, wrappers or the rest of the line
    narrowed: bool = False
    may_run_tests: bool = False  # a runner's summary in its output would be news, and no old log
    mentions_tests: bool = False  # in the name of an unknown script, such as `tests/smoke.sh`
    owns_success: bool = False  # if the line succeeds, so did its tests
    owns_failure: bool = False  # if the line fails, so did its tests
    has_linter: bool = False  # whose complaints look like a compiler's errors
    is_filtered: bool = False  # the tests' output goes through a pipe or to a file
    line_limit: int | None = None  # an output of this many lines may have lost its end, as to `head`
    hides_failures: bool = False  # as `grep ok` does
    is_detached: bool = False  # the tests were started with `&`
    echo_on_success: str = ""  # a line that is printed only if the tests succeed
    echo_before_status: str | None = None  # the text before the tests' exit status, where that is printed
    echoed: list[str] = field(default_factory=list)  # lines of the output that are no runner's
    logs: list[str] = field(default_factory=list)  # the files to which the tests' output goes
    printed: list[str] = field(default_factory=list)  # the files whose text the line prints
    sites: list[Site] = field(default_factory=list)  # of its test commands
    copies: list[str] = field(default_factory=list)  # the worktrees, clones and copies that it makes
    shell_folder: str = ""  # if it leaves a shell open for later calls to type into, the folder in which that starts
    is_shell_narrowed: bool = False  # that shell starts with a variable that narrows its runs


def plan_of(line: str, folder: str = START) -> Plan:
    steps = steps_in(line, folder)
    testers = {place: tester for place, step in enumerate(steps) if (tester := _tester_in(step))}
    if testers:
        plan = _plan_with_tests(steps, testers)
    else:
        plan = _plan_without_tests(steps)
    plan.copies = copies_made(steps)[:_MOST_KEPT]
    if steps and opens_a_shell(steps[-1].words) and steps[-1].joint != "|" and "<" not in line:
        plan.shell_folder = steps[-1].folder
        plan.is_shell_narrowed = is_narrowed_by(dict(steps[-1].variables))
        if not testers:
            plan.sites = [Site(UNTOLD)]  # until the transcript shows what is typed there
    return plan


def _tester_in(step: Step) -> Tester | None:
    tester = tester_of(step.words)
    if tester and is_narrowed_by(dict(step.variables)):
        return tester._replace(narrowed=True)
    return tester


def _plan_without_tests(steps: list[Step]) -> Plan:
    printed = [file for step in steps for file in files_printed(step)][:_MOST_KEPT]
    written = _files_written(steps)[:_MOST_KEPT]
    prints_old_text = any(map(prints_records, steps)) or not all(is_among(file, written) for file in printed)
    if prints_old_text or not any(map(may_run_tests, steps)):
        return Plan(printed=printed)
    scripts = list(filter(may_run_tests, steps))
    filters = [step for step in steps[steps.index(scripts[-1]) :] if step.joint == "|"]
    narrowed = is_narrowed_by(dict(scripts[-1].variables))
    site = site_of(steps, steps.index(scripts[-1]), narrowed=narrowed)
    return Plan(
        narrowed=narrowed,
        sites=[site._replace(paths=())],  # an unknown command's arguments may be anything
        may_run_tests=True,
        line_limit=line_limit(filters),
        hides_failures=hides_failures(filters),
        mentions_tests=any("test" in " ".join(step.words[:2]) for step in scripts),
        is_filtered=True,
        is_detached=any(step.in_background for step in steps),
        echoed=_echoed(steps),
        logs=_files_written(scripts + [step for step in steps if step.name == "tee"])[:_MOST_KEPT],
    )


def _plan_with_tests(steps: list[Step], testers: dict[int, Tester]) -> Plan:
    """Return the plan of a line, given the tester at each place that has one."""
    first, last = min(testers), max(testers)
    pipes = [_pipe_from(steps, place) for place in testers]
    is_detached = any(step.in_background for pipe in pipes for step in pipe)
    keeps_status = any(step.name == "set" and "pipefail" in step.words for step in steps[:first])
    chain = ("&&", "|") if keeps_status else ("&&",)
    is_certain = not is_detached and steps[first].joint != "||"
    others = [step for place, step in enumerate(steps) if place > first and place not in testers]
    owns_success = is_certain and all(step.joint in chain for step in steps[first + 1 :])
    plan = Plan(
        program=testers[first].program,
        invocation=" ".join(steps[first].words).replace(UNKNOWN, "…").replace(START, ".")[:_LONGEST_INVOCATION],
        narrowed=all(tester.narrowed for tester in testers.values()),
        sites=[site_of(steps, place, narrowed=one.narrowed) for place, one in testers.items()][:_MOST_KEPT],
        may_run_tests=True,
        owns_success=owns_success,
        owns_failure=owns_success and _is_unguarded(steps, first) and all(map(_cannot_fail, others)),
        has_linter=any(_LINTER.search(" ".join(step.words[:3])) for step in steps if may_run_tests(step)),
        is_filtered=any(len(pipe) > 1 or pipe[0].files for pipe in pipes),
        line_limit=_lowest([line_limit(pipe[1:]) for pipe in pipes]),
        hides_failures=any(hides_failures(pipe[1:]) for pipe in pipes),
        is_detached=is_detached,
        echoed=_echoed(steps),
        logs=_files_written([step for pipe in pipes for step in pipe])[:_MOST_KEPT],
    )
    if is_certain and all(step.joint in chain for step in steps[first + 1 : last + 1]):
        is_piped = len(pipes[-1]) > 1 and not keeps_status
        for step in steps[last + len(pipes[-1]) :][:1]:
            _note_echo(plan, step, is_piped=is_piped)
    return plan


def _lowest(limits: list[int | None]) -> int | None:
    return min((limit for limit in limits if limit is not None), default=None)


def is_among(file: str, files: list[str]) -> bool:
    """Return whether a file is one of these. The working folder is not known, so a path may be the end of another."""
    one = "/" + posixpath.normpath(file).lstrip("/")
    others = ("/" + posixpath.normpath(other).lstrip("/") for other in files)
    return any(one.endswith(other) or other.endswith(one) for other in others)


def _pipe_from(steps: list[Step], place: int) -> list[Step]:
    """Return a step and those through which its output is piped."""
    end = place + 1
    while end < len(steps) and steps[end].joint == "|":
        end += 1
    return steps[place:end]


def _files_written(steps: list[Step]) -> list[str]:
    files = [file for step in steps for file in step.files]
    return files + [word for step in steps if step.name == "tee" for word in step.words[1:] if word[:1] != "-"]


def _echoed(steps: list[Step]) -> list[str]:
    return [" ".join(step.words[1:]).strip()[:_LONGEST_ECHO] for step in steps if step.name == "echo"][:_MOST_KEPT]


def _is_unguarded(steps: list[Step], place: int) -> bool:
    """Return whether nothing that is likely to fail stands before a step in its chain of `&&`."""
    while place > 0 and steps[place].joint != ";":
        place -= 1
        if steps[place].name not in PREPARING:
            return False
    return True


def _cannot_fail(step: Step) -> bool:
    return step.name in ("echo", "printf", "cd", "tail", "tee")


def _note_echo(plan: Plan, step: Step, *, is_piped: bool) -> None:
    """Note what the command right after the tests tells of their status, if it is an `echo`."""
    text = " ".join(step.words[1:]).strip()
    if step.name != "echo" or len(text) > _LONGEST_ECHO:
        return
    before, mark, _ = text.partition(PIPE_STATUS)
    if not mark and not is_piped:
        before, mark, _ = text.partition(STATUS)
    if UNKNOWN in before:
        return
    if mark:
        plan.echo_before_status = before
    elif step.joint == "&&" and not is_piped:
        plan.echo_on_success = text
