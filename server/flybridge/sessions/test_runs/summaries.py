"""The lines by which test runners tell their results, by language.

A pattern is matched at the start of a line that has lost its colours, its indent and any task runner's prefix. The
first that fits decides. In a pattern:

- `#` stands for a number, and `\\x23` for the sign itself.
- The group `name` is a failing test's name. `label` is a vaguer one, which serves only if no line gives a `name`.
- The groups `passed`, `failed`, `skipped` and `total` are numbers of tests. A line that counts and has no such groups
  says its numbers in words, such as `3 passed` or `Failed: 1`.
"""

from enum import Enum, auto
from typing import NamedTuple


class Says(Enum):
    COUNTS = auto()  # how many tests passed and failed
    COUNTS_SO_FAR = auto()  # the same, with the tests of earlier lines counted again
    OTHER_COUNTS = auto()  # the same of files or classes, which gives only the result
    LOOSE_COUNTS = auto()  # the same in a form that any program may print, so a runner's own summary outranks it
    NUMBERS = auto()  # numbers of tests that give no result
    PASSED = auto()
    PART_PASSED = auto()  # one package of what may be many
    NO_FAILURE = auto()  # which it also says when it had no test to run
    NONE_TO_RUN = auto()  # it succeeded, with no test to run
    FAILED = auto()
    ONE_PASSED = auto()  # for a runner that does not count its tests
    ONE_FAILED = auto()
    ONE_SKIPPED = auto()
    PLANNED = auto()  # how many such lines there will be
    MAYBE_FAILED = auto()  # a retry may yet pass, or another tool prints the like; so a summary outranks it
    NOT_COMPILED = auto()
    BUILD_PASSED = auto()  # the last word of a build tool, which may have done more than test
    BUILD_FAILED = auto()
    NO_TESTS = auto()  # so the exit status says nothing
    NOT_RUN = auto()  # something did not start, so a failure is not the tests'
    CUT_SHORT = auto()
    END_UNSEEN = auto()  # it ran on, but only the start of its output was shown


class Line(NamedTuple):
    runner: str  # empty if the line is too common to show, by itself, that tests ran
    says: Says
    pattern: str


_PYTEST_COUNT = r"# (?:passed|failed|errors?|skipped|xfailed|xpassed|deselected|warnings?|rerun|subtests? \w+)"
_PYTHON = [
    Line("pytest", Says.COUNTS, rf"(?:=+ )?{_PYTEST_COUNT}(?:, {_PYTEST_COUNT})* in #\.# ?s"),
    Line("pytest", Says.FAILED, r"(?:FAILED|ERROR) (?P<name>\S+\.py(?:::.+?)?)(?: - .*)?$"),
    Line("pytest", Says.FAILED, r"(?P<name>\S+\.py::.+?) (?:FAILED|ERROR)(?: +\[ *#%\])?$"),
    Line("pytest", Says.FAILED, r"=+ (?:FAILURES|ERRORS) =+$|!+ Interrupted: # errors? during collection"),
    Line("pytest", Says.FAILED, r"ImportError while loading conftest"),
    Line("", Says.MAYBE_FAILED, r"(?:\S+\.py )?[.sxX]*[FE][.sxXFE]* +\[ *#%\]$|E {3,}(?:assert |\w+Error\b)"),
    Line("", Says.PART_PASSED, r"[.sxX]+ +\[100%\]$"),
    Line("", Says.NO_TESTS, r"(?:=+ )?no tests ran in |NO TESTS RAN$"),
    Line("", Says.NOT_RUN, r"ERROR: (?:file or directory )?not found: |ERROR: usage: "),
    Line("unittest", Says.NUMBERS, r"Ran (?P<total>#) tests? in #\.#s$"),
    Line("", Says.NO_FAILURE, r"OK(?: \((?:skipped=(?P<skipped>#)|expected failures=#).*)?$"),
    Line("unittest", Says.COUNTS, r"FAILED \((?:failures|errors)=#"),
    Line("unittest", Says.FAILED, r"(?:FAIL|ERROR): (?P<name>\w+ \([\w.]+\))"),
    Line("", Says.BUILD_PASSED, r"congratulations :\)|nox > Session \S+ was successful"),
    Line("", Says.BUILD_FAILED, r"evaluation failed :\(|nox > Session \S+ failed"),
]

_DURATION = r"(?: [(\[][\d.]+ ?m?s[)\]]| [\d.]+m?s)?"
_PLAYWRIGHT_TEST = r"(?:\[[^\]\n]+\] › )?\S+:\d+:\d+ › "
_JAVASCRIPT = [
    Line("jest", Says.COUNTS, r"Tests: +(?:# \w+, )+# total"),
    Line("jest", Says.OTHER_COUNTS, r"Test Suites: +(?:# \w+, )+(?:# of )?# total"),
    Line("", Says.MAYBE_FAILED, r"● (?P<name>.+ › .+)"),
    Line("jest", Says.FAILED, r"● Test suite failed to run"),
    Line("vitest", Says.FAILED, r"FAIL +(?:\S+ +)?(?P<name>\S+\.[cm]?[jt]sx? > .+)"),
    Line("", Says.FAILED, r"FAIL +(?:\S+ +)?(?P<label>\S+\.[cm]?[jt]sx?)\b"),
    Line("", Says.PART_PASSED, r"PASS +(?:\S+ +)?\S+\.[cm]?[jt]sx?\b|✓ +(?:\S+ +)?\S+\.[cm]?[jt]sx? +\(# tests?"),
    Line("vitest", Says.COUNTS, r"Tests +# (?:passed|failed|skipped|todo)(?: \| # [\w ]+)* \(#\)"),
    Line("vitest", Says.OTHER_COUNTS, r"Test Files +# (?:passed|failed|skipped)(?: \| # \w+)* \(#\)"),
    Line("", Says.FAILED, r"Errors {2}# errors?$|⎯+ Failed (?:Tests|Suites) # ⎯"),
    Line("", Says.NO_TESTS, r"No test(?:s| files) found|Error: No tests found|The following filters did not match"),
    Line("mocha", Says.COUNTS, r"# passing \(#\w+\)$"),
    Line("", Says.COUNTS, r"# (?:failing|pending)$"),
    Line("node --test", Says.COUNTS, r"[\x23ℹ] (?:pass|fail|skipped|skip|cancelled) +#$"),
    Line("node --test", Says.FAILED, r"✖ failing tests:$"),
    Line("tap", Says.COUNTS, r"\x23 \{ total: #, "),
    Line("bun test", Says.COUNTS, r"# (?:pass|fail)$"),
    Line("", Says.COUNTS, r"# (?:skip|todo)$"),
    Line("bun test", Says.FAILED, rf"\(fail\) (?P<name>.+?){_DURATION}$|\x23 Unhandled error between tests"),
    Line("deno test", Says.COUNTS, r"(?:ok|FAILED) \| # passed"),
    Line("", Says.MAYBE_FAILED, r"(?P<name>.+) => \S+:#:#$|error: Test failed$"),
    Line("", Says.NOT_COMPILED, r"\S+\.[cm]?tsx?(?:\(#,#\):|:#:# -) error TS#"),
    Line("playwright test", Says.COUNTS, r"# passed \([\d.]+(?:ms|s|m|h)\)$"),
    Line("", Says.COUNTS, r"# (?:failed|skipped)$"),
    Line("", Says.COUNTS, r"(?P<passed>#) flaky$"),
    Line("", Says.MAYBE_FAILED, rf"(?:#\)|✘ +#) (?P<label>{_PLAYWRIGHT_TEST}.+?)(?: \(retry .*|{_DURATION}| ─+)$"),
    Line("cypress run", Says.COUNTS, r"(?:\S +)?All specs passed! +\S+ +(?P<total>#) +(?P<passed>#)"),
    Line(
        "cypress run", Says.COUNTS, r"(?:\S +)?# of # failed \(#%\) +\S+ +(?P<total>#) +(?P<passed>#|-) +(?P<failed>#)"
    ),
    Line("ava", Says.COUNTS, r"# tests? (?:passed|failed|skipped)$"),
    Line("", Says.MAYBE_FAILED, r"✘ \[fail\]: (?P<name>.+)"),
    Line("jasmine", Says.COUNTS, r"# specs?, # failures?"),
    Line("karma", Says.COUNTS, r"TOTAL: # (?:SUCCESS|FAILED)"),
    Line("karma", Says.FAILED, r".{1,80}: Executed # of # \(# FAILED\)"),
    Line("karma", Says.PASSED, r".{1,80}: Executed # of # (?:\(skipped #\) )?SUCCESS \((?!0 secs)"),
    Line("cucumber", Says.COUNTS, r"# scenarios? \(# (?:passed|failed)"),
]

_GO = [
    Line("go test", Says.NONE_TO_RUN, r"ok\s+\S+\s+(?:#\.#s|\(cached\)).*\[no tests to run\]"),
    Line("go test", Says.PART_PASSED, r"ok\s+\S+\s+(?:#\.#s|\(cached\))"),
    Line("go test", Says.FAILED, r"FAIL\s+(?P<name>\S+) \[(?:build|setup) failed\]"),
    Line("go test", Says.FAILED, r"FAIL\s+\w\S*\s+#\.#s|panic: test timed out after"),
    Line("go test", Says.ONE_FAILED, r"--- FAIL: (?P<name>\S+)"),
    Line("", Says.ONE_PASSED, r"--- PASS: (?P<name>\S+)"),
    Line("", Says.ONE_SKIPPED, r"--- SKIP: (?P<name>\S+)"),
    Line("", Says.FAILED, r"FAIL$|\x23 (?P<name>\S+) \[\S+\.test\]$"),
    Line("", Says.NO_FAILURE, r"PASS$"),
    Line("", Says.NO_TESTS, r"\?\s+\S+\s+\[no test files\]"),
    Line("", Says.NOT_COMPILED, r"\S+\.go:#:#: (?!.*\(\w+\)$)"),
    Line("", Says.NONE_TO_RUN, r'testing: warning: no tests to run|\{.*"Output":"testing: warning: no tests to run'),
    Line("go test", Says.ONE_FAILED, r'\{.*"Action":"fail","Package":"[^"]*","Test":"(?P<name>[^"]+)"'),
    Line("go test", Says.ONE_PASSED, r'\{.*"Action":"pass","Package":"[^"]*","Test":"(?P<name>[^"]+)"'),
    Line("go test", Says.FAILED, r'\{.*"Action":"(?:build-)?fail"'),
    Line("go test", Says.NO_FAILURE, r'\{.*"Action":"pass"'),
    Line("gotestsum", Says.COUNTS, r"DONE (?:# runs, )?# tests?(?:, # \w+)* in #"),
    Line("gotestsum", Says.FAILED, r"=== FAIL: \S+ (?P<name>[A-Z]\S+)"),
    Line("ginkgo", Says.COUNTS, r"(?:SUCCESS|FAIL)! (?:- .* )?-- # Passed \| # Failed"),
    Line("", Says.MAYBE_FAILED, r"\[FAIL\] (?P<name>.+)"),
]

_RUST = [
    Line("cargo test", Says.COUNTS, r"test result: (?:ok|FAILED)\. # passed; # failed"),
    Line("cargo test", Says.FAILED, r"test (?P<name>.+?)(?: \(line #\))?(?: - should panic)? \.\.\. FAILED$"),
    Line("", Says.MAYBE_FAILED, r"---- (?P<name>\S+) stdout ----$"),
    Line("", Says.MAYBE_FAILED, r"thread '(?P<label>\w+(?:::\w+)+)' (?:\(#\) )?panicked at"),
    Line("cargo test", Says.FAILED, r"error: (?:(?:doc)?test failed, to rerun|test run failed|# targets? failed)"),
    Line("", Says.NOT_COMPILED, r"error: could not compile `(?P<name>[^`]+)`|error\[E#\]"),
    Line("cargo nextest", Says.COUNTS_SO_FAR, r"Summary \[ *#\.#s\] +(?:#/)?# tests? run: "),
    Line("cargo nextest", Says.FAILED, r"(?:FAIL|TIMEOUT|SIG[A-Z]+) \[ *#\.#s\] .* (?P<name>\S+)$"),
]

_RUBY = [
    Line("rspec", Says.COUNTS, r"# examples?, # failures?"),
    Line("rspec", Says.FAILED, r"rspec '?\./\S+ \x23 (?P<name>.+)"),
    Line("", Says.FAILED, r"An error occurred while loading (?P<name>\S+)\.$"),
    Line("minitest", Says.COUNTS, r"# (?:runs|tests), # assertions, # failures, # errors"),
    Line("", Says.MAYBE_FAILED, r"(?P<name>[A-Z][\w:]*\x23test_.+?)(?: \[\S+:#\])?:$"),
    Line("", Says.MAYBE_FAILED, r"(?:Failure|Error): (?P<name>test_\w+\([\w:]+\))"),
]

_GRADLE_TASK = r"\S*:(?:test|test\w+UnitTest|integrationTest|jvmTest)"
_JAVA = [
    Line("mvn test", Says.COUNTS, r"Tests run: #, Failures: #, Errors: #, Skipped: #(?:, Flakes: #)?$"),
    Line("mvn test", Says.OTHER_COUNTS, r"Tests run: #, +Failures: #"),
    Line("", Says.MAYBE_FAILED, r"(?P<name>\S+?)(?: --)? +Time elapsed: .* <<< (?:FAILURE|ERROR)!"),
    Line("", Says.NOT_COMPILED, r"COMPILATION ERROR|Failed to execute goal \S+:(?:testC|c)ompile "),
    Line("", Says.FAILED, r"Failed to execute goal .*There (?:are|were) test failures"),
    Line("gradle test", Says.COUNTS, r"# tests? completed, # failed"),
    Line("gradle test", Says.FAILED, r"(?P<name>\w[^>]* > .+) FAILED$|> There were failing tests"),
    Line("", Says.NOT_COMPILED, r"> Task \S*:compile\w* FAILED|Execution failed for task '\S*:compile|e: \S+\.kt:"),
    Line("gradle test", Says.FAILED, rf"> Task {_GRADLE_TASK} FAILED|Execution failed for task '{_GRADLE_TASK}'"),
    Line("gradle test", Says.NUMBERS, rf"> Task {_GRADLE_TASK}$"),
    Line("", Says.BUILD_PASSED, r"BUILD SUCCESS(?:FUL in .*)?$"),
    Line("", Says.BUILD_FAILED, r"BUILD FAIL(?:URE$|ED in )|FAILURE: Build failed"),
    Line("", Says.BUILD_FAILED, r"\[Help 1\] http\S+/MojoFailureException"),
    Line("sbt test", Says.COUNTS, r"Tests: succeeded (?P<passed>#), failed (?P<failed>#), canceled #, ignored"),
    Line("sbt test", Says.COUNTS, r"(?:Passed|Failed|Error): Total #, Failed (?P<failed>#).* Passed (?P<passed>#)"),
    Line("", Says.MAYBE_FAILED, r"- (?P<name>.+) \*\*\* FAILED \*\*\*"),
    Line("junit", Says.COUNTS, r"\[ +# tests (?:successful|failed|skipped) +\]$"),
]

_DOTNET = [
    Line("dotnet test", Says.COUNTS, r"(?:Passed|Failed)! +- Failed: +#, Passed: +#"),
    Line("dotnet test", Says.COUNTS, r"Test summary: total: #[,;] failed: #"),
    Line("dotnet test", Says.PASSED, r"Test Run Successful\.|Test run summary: Passed!"),
    Line("dotnet test", Says.FAILED, r"Test Run (?:Failed|Aborted)\.|Test run summary: Failed!"),
    Line("", Says.NO_TESTS, r"No test matches the given testcase filter|No test is available in"),
    Line("dotnet test", Says.FAILED, r"Failed (?P<name>.+) \[(?:< )?# m?s\]$"),
    Line("", Says.NOT_COMPILED, r".+\(#,#\): error (?:CS|FS|BC)#"),
]

_PHP = [
    Line("phpunit", Says.COUNTS, r"OK \((?P<passed>#) tests?(?:, # assertions?)?\)"),
    Line("phpunit", Says.COUNTS, r"Tests: #, Assertions: #"),
    Line("", Says.FAILED, r"(?:FAILURES|ERRORS)!$"),
    Line("", Says.MAYBE_FAILED, r"#\) (?P<name>[\w\\]+::\w+)"),
    Line("pest", Says.COUNTS, r"Tests: +# (?:passed|failed|skipped|deprecated|risky|warnings?|incomplete|todos?)\b"),
    Line("", Says.MAYBE_FAILED, r"FAILED +(?P<name>Tests\\\S+ > .+?)(?: {2,}\w+)?$"),
]

_ELIXIR = [
    Line("mix test", Says.COUNTS, r"(?:# (?:doctests?|propert(?:y|ies)|tests?|features?), )+# failures?"),
    Line("mix test", Says.COUNTS, r"Result: (?P<passed>#)(?:/(?P<total>#))? passed"),
    Line("", Says.MAYBE_FAILED, r"#\) (?:test|doctest|property) (?P<name>.+ \([\w.]+\))$"),
    Line("", Says.NOT_COMPILED, r"== Compilation error in file (?P<name>\S+)|\*\* \(CompileError\)"),
]

_SWIFT = [
    Line("xctest", Says.COUNTS_SO_FAR, r"Executed # tests?, with (?:# tests? skipped and )?# failures?"),
    Line("xctest", Says.FAILED, r"Test [Cc]ase '(?P<name>.+)' failed"),
    Line("", Says.FAILED, r"\S.*\.swift:#: error: (?P<name>-\[.+?\]|\w+\.\w+) : "),
    Line("xctest", Says.PASSED, r"Test Suite '(?:All|Selected) tests' passed"),
    Line("swift test", Says.COUNTS, r"(?:\S+ +)?Test run with (?P<passed>#) tests?(?: in # suites?)? passed"),
    Line("swift test", Says.FAILED, r"(?:\S+ +)?Test run with # tests?(?: in # suites?)? failed"),
    Line("swift test", Says.FAILED, r"\S+ +Test (?P<name>.+?)(?: with # test cases?)? failed after #"),
    Line("xcodebuild test", Says.PASSED, r"\*\* TEST (?:EXECUTE )?SUCCEEDED \*\*|(?:▸ )?Test Succeeded$"),
    Line("xcodebuild test", Says.FAILED, r"\*\* TEST (?:EXECUTE )?FAILED \*\*"),
    Line("", Says.NOT_COMPILED, r"\S.*\.swift:#:#: error: |\*\* (?:TEST )?BUILD FAILED \*\*|Testing failed:$"),
]

_CPP = [
    Line("ctest", Says.COUNTS, r"#% tests passed(?:, (?P<failed>#) tests? failed)? out of (?P<total>#)"),
    Line("ctest", Says.FAILED, r"# - (?P<name>.+) \((?:Failed|SEGFAULT|Timeout|Not Run|\w+ aborted|ILLEGAL)\)"),
    Line("", Says.MAYBE_FAILED, r"#/# Test +\x23#: (?P<name>\S+) \.*\*\*\*(?:Failed|Exception|Timeout)"),
    Line("", Says.NO_TESTS, r"No tests were found!!!"),
    Line("gtest", Says.COUNTS, r"\[  PASSED  \] (?P<passed>#) tests?\."),
    Line("gtest", Says.COUNTS, r"\[  FAILED  \] (?P<failed>#) tests?, listed below"),
    Line("gtest", Says.FAILED, r"\[  FAILED  \] (?P<name>[\w/]+\.[\w/]+)"),
    Line("catch2", Says.COUNTS, r"All tests passed \(# assertions? in (?P<passed>#) test cases?\)"),
    Line("catch2", Says.COUNTS, r"test cases: +# \| +# (?:passed|failed)"),
    Line("", Says.NOT_COMPILED, r"\S+\.(?:c|cc|cpp|cxx|h|hpp|zig|dart):#:#: (?:fatal )?[Ee]rror: "),
]

_TAP = [  # which bats, tap, prove and older versions of node print
    Line("tap", Says.PLANNED, r"1\.\.(?P<total>#)$"),
    Line("", Says.ONE_SKIPPED, r"(?:not )?ok # .*\x23 (?i:todo|skip)"),
    Line("", Says.ONE_PASSED, r"ok # "),
    Line("", Says.MAYBE_FAILED, r"not ok # (?:- )?(?P<name>.+?)(?: \x23 time=.*| in #ms)?$"),
]

_OTHERS = [
    Line("dart test", Says.COUNTS, r"#:# \+(?P<passed>#)(?: ~(?P<skipped>#))?: All (?:other )?tests passed!"),
    Line("dart test", Says.COUNTS, r"#:# \+(?P<passed>#)(?: ~(?P<skipped>#))? -(?P<failed>#): Some tests failed"),
    Line("dart test", Says.FAILED, r"#:# \+#(?: ~#)? -#: (?P<name>.+) \[E\]$"),
    Line("bazel test", Says.COUNTS, r"Executed # out of # tests?: (?P<passed>#) tests? pass(?:es)?\.$"),
    Line("bazel test", Says.FAILED, r"Executed # out of # tests?: .*# fails? |(?P<name>//\S+) +FAILED in #"),
    Line("forge test", Says.COUNTS, r"Suite result: (?:ok|FAILED)\. # passed; # failed"),
    Line("zig test", Says.COUNTS, r"All (?P<passed>#) tests passed\.$"),
    Line("", Says.MAYBE_FAILED, rf"[✕✖✗×✘⨯] (?!# |\[)(?P<label>.+?){_DURATION}$"),
    Line("", Says.MAYBE_FAILED, r"AssertionError\b|code: 'ERR_ASSERTION'"),
    Line("", Says.MAYBE_FAILED, r"at (?:Test)?Context\.<anonymous> |at .*\(node:internal/test_runner/"),
    Line("", Says.COUNTS, r"(?:\S )?(?:Pytest|Go test|cargo test): # (?:passed|failed)"),  # as rtk shortens them
    Line("", Says.COUNTS, r"PASS \((?P<passed>#)\) FAIL \((?P<failed>#)\)"),
    Line("", Says.LOOSE_COUNTS, r"\W{0,20}(?:(?:Test )?[Rr]esults?: +|Tests?: +|Summary: +)?# passed[,;] # failed\b"),
    Line("", Says.LOOSE_COUNTS, r"(?:Passed|Failed|Skipped): +#$"),
]

_TASK_RUNNERS = [
    Line("", Says.MAYBE_FAILED, r"ELIFECYCLE\W+Test failed|ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\s+\S+ test\S*: "),
    Line("", Says.MAYBE_FAILED, r"npm (?:ERR!|error) (?:Test failed|Lifecycle script `test)"),
    Line("", Says.MAYBE_FAILED, r'error: script "test\S*" exited with code|error: Recipe `test\S*` failed'),
    Line("", Says.MAYBE_FAILED, r"make(?:\[#\])?: \*\*\* \[(?:\S+ )?test\S*\] Error|\[test\S*\] ERROR task failed"),
    Line("", Says.NOT_RUN, r"\S+: .{0,80}(?:command not found|: not found$|No rule to make target)"),
    Line("", Says.NOT_RUN, r"npm \S+ Missing script|ERR_PNPM_NO_SCRIPT|error: Script not found"),
    Line("", Says.NOT_RUN, r"\S+python\S*: No module named|\S+ ?(?:line #: |#: )?cd:.*[Nn]o such file or directory"),
    Line("", Says.NOT_RUN, r"\S+cd:#: no such file or directory"),
    Line("", Says.END_UNSEEN, r"Preview \(first #\w+\):$"),
    Line("", Says.CUT_SHORT, r"Exit code (?:12[467]|13[07]|14[34])$|Command timed out|\[Request interrupted"),
    Line("", Says.NOT_RUN, r"(?:\S+ )?error: (?:unrecognized arguments|unexpected argument|Failed to spawn)"),
]

LINES = [
    *(*_PYTHON, *_JAVASCRIPT, *_GO, *_RUST, *_RUBY, *_JAVA, *_DOTNET, *_PHP, *_ELIXIR, *_SWIFT, *_CPP),
    *(*_TAP, *_OTHERS, *_TASK_RUNNERS),
]

# Failing tests whose names only the lines around them mark as such. These are searched in the whole output.
NAMES_IN_BLOCKS = [
    r"^  \d{1,4}\) (?P<name>.{1,200}(?:\n {7,20}\S.{0,200}){0,6}?):$",  # mocha
    r"^\d{1,4}\) (?P<name>.{1,200})\n  Message:$",  # jasmine
]
LISTS_OF_NAMES = [
    rf"^  \d{{1,4}} failed\n(?P<names>(?:    {_PLAYWRIGHT_TEST}.*\n?){{1,20}})",
]
