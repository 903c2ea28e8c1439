"""Whether a simple command runs tests, and whether it picks only some of them."""

import re
from typing import NamedTuple

from flybridge.sessions.test_runs.wrappers import after_options, name_of, unwrapped


class Tester(NamedTuple):
    """A command that runs tests."""

    program: str
    narrowed: bool


class _Runner(NamedTuple):
    """How a runner reads its arguments. Each field is a list of words."""

    picking: str = ""  # the options that pick some tests
    with_value: str = ""  # other options that take a value
    idle: str = ""  # options, or first operands, with which it runs no test
    operands_pick: bool = True


class _TaskRunner(NamedTuple):
    """How a program that runs the project's named tasks reads its arguments."""

    picking: str = ""
    with_value: str = ""
    idle: str = ""
    many_tasks: bool = False  # each operand is a task, as in `make lint test`
    testing: str = ""  # tasks that run tests though their names do not say so


_PYTEST = _Runner(
    "-k -m --lf --last-failed --deselect --ignore --ignore-glob --sw --stepwise --sw-skip --stepwise-skip --testmon",
    "-n -p -c -o -W -r --tb --cov --cov-report --cov-fail-under --timeout --maxfail --rootdir --durations --dist "
    "--junitxml --basetemp --log-level --log-cli-level --color --capture --import-mode --numprocesses",
    "--collect-only --co --fixtures --markers --setup-plan -V",
)
_JEST = _Runner(
    "-t --testNamePattern --testPathPattern --testPathPatterns --onlyChanged --changed --project --shard "
    "--testPathIgnorePatterns --modulePathIgnorePatterns --testMatch --testRegex --selectProjects --ignoreProjects "
    "--onlyFailures --changedSince --findRelatedTests --exclude",
    "-c --config --reporter --reporters --maxWorkers --testTimeout --root --dir --pool --environment --env --mode",
    "--listTests --showConfig --clearCache --init list init bench",
)
_GO = _Runner(
    "-run -skip -short -test.run -test.skip -test.short --run --skip --short",
    "-tags -count -timeout -p -parallel -cpu -coverprofile -covermode -coverpkg -bench -benchtime -o -C -ldflags "
    "-gcflags -fuzz -fuzztime -shuffle -mod -exec -cpuprofile -memprofile --format -f --junitfile --jsonfile",
    "-c -list -n tool",
)
_CARGO = _Runner(
    "-p --package --test --lib --bin --doc --example --exclude --skip --ignored -E",
    "--features -F --manifest-path --target --target-dir -j --jobs --profile -P --test-threads --color --retries",
    "--no-run --list",
)
_MOCHA = _Runner(
    "-g --grep -f --fgrep -m --match --filter --project --spec --last-failed --grep-invert --ignore --exclude --shard "
    "--only-changed",
    "-r --require -R --reporter -t --timeout -c --config --workers -j --retries --browser",
    "--list --dry-run init",
)
_NODE = _Runner(
    "-t --test-name-pattern --test-skip-pattern --test-only --filter --ignore --test-shard",
    "--import --require -r --loader --test-reporter --test-concurrency --timeout --preload --config --cwd",
    "--no-run",
)
_PHPUNIT = _Runner(
    "--filter --group --testsuite --exclude-group --exclude-filter --exclude-testsuite",
    "-c --configuration -d",
    "--list-tests --list-suites --init",
)
_UNITTEST = _Runner("-k --tag --exclude-tag", "-s -p -t --settings --parallel")
_RAILS = _Runner(
    "-n --name -e --example -t --tag --only-failures --exclude --exclude-pattern --pattern -P",
    "-f --format -r --require -I --seed",
    "--dry-run",
)
_DART = _Runner("-n --name -N --plain-name -t --tags -x --exclude-tags", "-r --reporter -p -d -j")
_BY_OPTIONS = _Runner("--filter --test-filter --skip", "", "--list-tests list", operands_pick=False)
_RUNNERS = {
    **dict.fromkeys(("pytest", "py.test", "hatch test", "rye test"), _PYTEST),
    **dict.fromkeys(("unittest", "nose2", "nosetests", "manage.py test", "django test"), _UNITTEST),
    **dict.fromkeys(("django-admin test", "behave"), _UNITTEST),
    **dict.fromkeys(("jest", "vitest", "react-scripts test", "craco test", "vp test"), _JEST),
    **dict.fromkeys(("mocha", "ava", "tap", "tape", "uvu", "jasmine", "playwright test", "cypress run"), _MOCHA),
    **dict.fromkeys(("cucumber", "cucumber-js", "vscode-test", "hardhat test", "wdio run"), _MOCHA),
    **dict.fromkeys(("node --test", "tsx --test", "bun test", "deno test"), _NODE),
    **dict.fromkeys(("ng test", "karma start"), _Runner("--include", operands_pick=False)),
    **dict.fromkeys(("go test", "gotestsum", "gotest", "richgo test"), _GO),
    "ginkgo": _Runner("--focus --skip --label-filter", "", "build bootstrap generate version --dry-run"),
    **dict.fromkeys(("cargo test", "cargo t", "cargo nextest run", "cargo nextest r", "cross test"), _CARGO),
    **dict.fromkeys(("cargo insta test", "cargo miri test", "cargo tarpaulin", "wasm-pack test"), _CARGO),
    **dict.fromkeys(("rspec", "parallel_rspec", "parallel_test", "rails test", "rails t"), _RAILS),
    **dict.fromkeys(("phpunit", "pest", "paratest", "artisan test", "codecept run", "behat"), _PHPUNIT),
    **dict.fromkeys(("dart test", "flutter test"), _DART),
    **dict.fromkeys(("dotnet test", "swift test", "zig build test", "cabal test", "stack test"), _BY_OPTIONS),
    **dict.fromkeys(("dune test", "dune runtest", "gleam test", "lein test", "meson test", "zig test"), _BY_OPTIONS),
    **dict.fromkeys(("bazel test", "bazelisk test", "crystal spec", "busted", "prove"), _Runner()),
    "forge test": _Runner("--match-test --match-contract --match-path --mt --mc", operands_pick=False),
    "mix test": _Runner("--only --failed --stale --exclude", "--seed --max-failures --include --max-cases"),
    "ctest": _Runner(
        "-R -E -L -I -LE --exclude-regex --label-regex --label-exclude --tests-regex --rerun-failed",
        "",
        "-N --show-only",
        operands_pick=False,
    ),
    "bats": _Runner("-f --filter --filter-tags", "-j --jobs -F --formatter", "-c --count"),
}
_RUNNER_PROGRAMS = {name.split()[0] for name in _RUNNERS}
_BEFORE_VERB_WITH_VALUE = ("-C", "--cwd", "--manifest-path", "--config", "-Z")

_PACKAGE_MANAGER = _TaskRunner("--filter -F --workspace -w --scope", "--prefix -C --dir --cwd", "--dry-run")
_MAKE = _TaskRunner("", "-C -f --directory", "-n --dry-run --just-print -q", many_tasks=True)
_MAVEN = _TaskRunner(
    "-Dtest -Dit.test -Dgroups -pl --projects",
    "-f -P -s -T",
    "-DskipTests -Dmaven.test.skip",
    many_tasks=True,
    testing="verify",
)
_GRADLE = _TaskRunner(
    "--tests", "-x --exclude-task -p --project-dir --configuration", "-m --dry-run --task", many_tasks=True
)
_TASK_RUNNERS = {
    **dict.fromkeys(("npm", "yarn", "bun", "lerna"), _PACKAGE_MANAGER._replace(testing="t")),
    "pnpm": _PACKAGE_MANAGER._replace(picking="--filter -F", testing="t"),
    **dict.fromkeys(("make", "gmake", "ninja", "mage"), _MAKE),
    **dict.fromkeys(("mvn", "mvnw", "mvnd"), _MAVEN),
    **dict.fromkeys(("gradle", "gradlew"), _GRADLE),
    "rake": _TaskRunner("TEST SPEC", "", "-T -D -n", many_tasks=True, testing="spec"),
    **dict.fromkeys(("mise", "composer", "pdm", "hatch", "pixi", "poe", "invoke", "inv"), _TaskRunner("", "-C -e -E")),
    **dict.fromkeys(("deno", "moon", "melos", "rush", "nr", "mix", "fastlane", "cargo", "rails"), _TaskRunner()),
    "just": _TaskRunner("", "-f --justfile -d", "-n --dry-run --show -s --list", many_tasks=True),
    "task": _TaskRunner("", "-d --dir -t", "-n --dry --summary --list", many_tasks=True),
    "turbo": _TaskRunner("--filter -F --affected", "", "--dry --dry-run", many_tasks=True),
    "nx": _TaskRunner("-p --projects", "", "--graph"),
    "sbt": _TaskRunner(many_tasks=True, testing="testOnly testQuick"),
    "xcodebuild": _TaskRunner(
        "-only-testing -skip-testing",
        "-scheme -project -workspace -destination -configuration -target -testPlan -derivedDataPath -resultBundlePath",
        many_tasks=True,
        testing="test-without-building",
    ),
}
_STARTS_PROGRAMS = ("npm", "pnpm", "yarn", "bun", "pdm", "hatch", "pixi", "composer")  # as in `pnpm vitest`
_RUN_VERBS = (
    *("run", "run-script", "r", "task", "exec", "dlx", "x", "workspaces", "foreach", "run-many", "affected"),
    *("make", "xtask"),
)
_TEST_WORDS = {"test", "tests", "e2e", "unittest", "unittests", "pytest", "vitest", "jest", "rspec", "phpunit"}
_OTHER_WORK = {  # a task with one of these words in its name only serves the tests: `test:setup`, `lint-tests`
    *("build", "compile", "assemble", "classes", "lint", "fmt", "format", "typecheck", "types", "tsc", "clean"),
    *("setup", "prepare", "install", "deps", "generate", "gen", "seed", "reset", "migrate", "up", "down", "start"),
    *("stop", "serve", "list", "report", "logs", "create", "drop", "open", "help", "ktlint", "checkstyle"),
}
_NAME_PART = re.compile(r"[A-Z]?[a-z0-9]+")
_TASK_NAME = re.compile(r"[\w:@#/.-]{1,60}")
_INTERPRETERS = ("python", "ruby", "node", "bash", "sh", "zsh")
_TEST_FILE = re.compile(r".*_(test|spec)\.rb|test_.*\.rb|.*\.(test|spec)\.[cm]?[jt]s")
_SUITE_SCRIPT = re.compile(r"(.*/)?(run[-_]?(all[-_])?tests|(bin|scripts?)/test)(\.(sh|py))?")
_ASKING = ("--help", "-help", "-h", "--version")
_WHOLE_SUITE = {"", ".", "...", "test", "tests", "spec", "src", "run", "discover", "watch"}
_MOST_WORDS = 400
_OPTIONS_IN_VARIABLES = {
    "PYTEST_ADDOPTS": _PYTEST.picking,
    "GOFLAGS": _GO.picking,
    "NODE_OPTIONS": _NODE.picking,
    "MOCHA_OPTIONS": _MOCHA.picking,
    **dict.fromkeys(("SPEC_OPTS", "TESTOPTS"), _RAILS.picking),
    **dict.fromkeys(("MAVEN_ARGS", "MAVEN_OPTS"), _MAVEN.picking),
}
_PICKING_SETTING = re.compile(r"(?:-o=?|--override-ini=)?(addopts|testpaths|norecursedirs|python_[a-z]+)=(.*)")


def tester_of(words: list[str]) -> Tester | None:
    """Return the tester that an unwrapped command is, or None if it is not known to run tests."""
    if not words or _has(words, _ASKING):
        return None
    name, arguments = name_of(words[0]), words[1:_MOST_WORDS]
    if name in ("node", "tsx") and "--test" in arguments:
        return _as_runner(f"{name} --test", arguments)
    if name == "node" and arguments[:1] == ["--run"]:
        return _as_task("npm", arguments[1:])
    if name in _INTERPRETERS:
        return _as_script(name, arguments)
    if name in ("tox", "nox"):
        return _as_environments(name, arguments)
    if name in _RUNNER_PROGRAMS:
        verbs = after_options(arguments, _BEFORE_VERB_WITH_VALUE)
        for length in (2, 1):
            if len(verbs) >= length and (program := " ".join([name, *verbs[:length]])) in _RUNNERS:
                return _as_runner(program, verbs[length:])
        if name in _RUNNERS:
            return _as_runner(name, arguments)
    if name in _TASK_RUNNERS:
        return _as_task(name, arguments)
    if _SUITE_SCRIPT.fullmatch(words[0]) and not words[0].startswith(("/bin/", "/usr/")):
        return Tester(name, _picks(_PYTEST, arguments))
    return None


def is_narrowed_by(variables: dict[str, str]) -> bool:
    """True if a variable such as `PYTEST_ADDOPTS` gives a runner options that pick some tests."""
    for name, picking in _OPTIONS_IN_VARIABLES.items():
        if _has(_words_in(variables.get(name, "")), picking.split()):
            return True
    return _settings_pick(_words_in(variables.get("PYTEST_ADDOPTS", "")))


def _words_in(options: str) -> list[str]:
    """Return the words of a variable or a setting that holds options. What it held before is left out."""
    return [word.strip("'\"\0") for word in options.split()]


def _settings_pick(arguments: list[str]) -> bool:
    """True if pytest is given a setting that picks some tests, as in `-o addopts=--ignore=slow`."""
    for setting in filter(None, map(_PICKING_SETTING.fullmatch, arguments)):
        if setting[1] != "addopts" or _has(_words_in(setting[2]), _PYTEST.picking.split()):
            return True
        if any("/" in word and not word.startswith("-") for word in _words_in(setting[2])):
            return True
    return False


def _as_runner(program: str, arguments: list[str]) -> Tester | None:
    runner = _RUNNERS[program]
    if _is_idle(arguments, runner.idle):
        return None
    return Tester(program, _picks(runner, arguments))


def _as_script(interpreter: str, arguments: list[str]) -> Tester | None:
    """Return the tester for `python manage.py test`, `ruby cart_test.rb` or `node node_modules/.bin/jest`."""
    script = after_options(arguments, ("-I", "-r", "--import"))
    if not script or _has(arguments[: -len(script)], ("-c", "-e", "-n", "-", "--check")):
        return None
    name = name_of(script[0])
    if _TEST_FILE.fullmatch(name):
        return Tester(interpreter, narrowed=True)
    if name in _INTERPRETERS:
        return None
    return tester_of([script[0].removesuffix(".js").removesuffix(".mjs"), *script[1:]])


def _as_environments(name: str, arguments: list[str]) -> Tester | None:
    """Return the tester for tox or nox, unless it is asked only for environments such as `lint` or `docs`."""
    if _is_idle(arguments, "-l -a --list --listenvs --notest --showconfig list config devenv"):
        return None
    chosen = re.search(r"(?:^| )(?:-e|-s|--sessions?)[ =]?(\S+)", " ".join(arguments))
    if chosen and not re.search(r"py(?!lint|right)|test|unit|integration|cov|\d", chosen[1]):
        return None
    return Tester(name, _picks(_PYTEST, _passed_on(arguments)))


def _as_task(name: str, arguments: list[str]) -> Tester | None:
    runner = _TASK_RUNNERS[name]
    passed_on = _passed_on(arguments)
    if _is_idle(arguments, runner.idle) or _has(passed_on, ("--list", "--listTests", "--collect-only", "-list")):
        return None
    narrowed = _has(arguments, runner.picking.split())
    with_value = f"{runner.picking} {runner.with_value}".split()
    rest = after_options([word.removeprefix("--target=") for word in arguments], with_value)
    while rest and (rest[0] in _RUN_VERBS or rest[0] == "workspace"):
        if rest[0] == "workspace":
            narrowed, rest = True, rest[1:]
        rest = after_options(rest[1:], with_value)
    if not rest:
        return None
    if name in _STARTS_PROGRAMS and name_of(rest[0]) not in _TASK_RUNNERS and (inner := tester_of(unwrapped(rest))):
        return inner._replace(narrowed=narrowed or inner.narrowed)
    if name in _STARTS_PROGRAMS and rest[0] in ("turbo", "nx", "lerna"):
        return _as_task(rest[0], rest[1:])
    if runner.many_tasks:
        tasks = [word.partition(" ")[0] for word in _operands(rest[: len(rest) - len(passed_on)], with_value)]
    elif name_of(rest[0]) in _RUNNERS:  # and it was not asked to run any
        return None
    else:
        tasks, passed_on = rest[:1], rest[1:]
    for task in tasks:
        if task in runner.testing.split() or _is_test_task(task):
            narrowed = narrowed or task == "testOnly" or task.startswith(":") or _picks_some(passed_on)
            return Tester(f"{name} {task}", narrowed)
    return None


def _is_test_task(task: str) -> bool:
    """Return whether a task's name says that it runs tests: `test:ci`, `integration-test`, `testDebugUnitTest`."""
    if not _TASK_NAME.fullmatch(task) or task.startswith("db:") or re.search(r"\.[a-z]{1,3}$|^\.", task):
        return False
    if task.startswith(":"):  # Gradle puts the module's name first
        task = task.rpartition(":")[2]
    parts = {part.lower() for part in _NAME_PART.findall(task.rpartition("/")[2])}
    return bool(parts & _TEST_WORDS) and not parts & _OTHER_WORK


def _picks_some(arguments: list[str]) -> bool:
    """Return whether the arguments that a task passes on to an unknown runner pick some tests."""
    runners = (_PYTEST, _JEST, _GO, _MOCHA)
    picking, with_value = " ".join(one.picking for one in runners), " ".join(one.with_value for one in runners)
    return _picks(_Runner(picking, with_value), arguments)


def _picks(runner: _Runner, arguments: list[str]) -> bool:
    if _has(arguments, runner.picking.split()) or _settings_pick(arguments):
        return True
    if "-k" in runner.picking.split() and any(re.match(r"-[qvxs]*k|-[qvxs]*m(not |$)", word) for word in arguments):
        return True
    operands = _operands(arguments, runner.with_value.split()) if runner.operands_pick else []
    return any(word.removeprefix("./").strip("/") not in _WHOLE_SUITE and not word.isdigit() for word in operands)


def _is_idle(arguments: list[str], idle: str) -> bool:
    options = [word for word in idle.split() if word.startswith("-")]
    switched_on = [word for word in arguments if not word.endswith("=false")]
    return _has(switched_on, options) or "".join(arguments[:1]) in idle.split()


def _has(arguments: list[str], options: list[str] | tuple[str, ...]) -> bool:
    """Return whether an option is given: alone, as `--name=value` or as `-name:value`."""
    return any(word.partition("=")[0].partition(":")[0] in options for word in arguments)


def _operands(arguments: list[str], with_value: list[str]) -> list[str]:
    found = []
    while arguments := after_options(arguments, with_value):
        found.append(arguments[0])
        arguments = arguments[1:]
    return found


def _passed_on(arguments: list[str]) -> list[str]:
    """Return the arguments from `--` on, which are for the program that a task starts."""
    return arguments[arguments.index("--") :] if "--" in arguments else []
