"""How the output and the exit status are weighed, and what is only an old log."""

import pytest

GO_OK = "ok  \texample.com/shop/cart\t0.21s"
CARGO_OK = "test result: ok. 4 passed; 0 failed; 0 ignored"


@pytest.mark.parametrize(
    ("command", "on_success", "on_failure"),
    [
        ("cd api && pytest > /dev/null 2>&1", "passed", "failed"),
        ("bash -c 'cd api && pytest'", "passed", "failed"),
        ("set -o pipefail; pytest | tail -1", "passed", "failed"),
        ("ruff check && pytest", "passed", None),
        ("pytest && ruff check", "passed", None),
        ("pytest | tail -1", None, None),
        ("bash -c 'pytest' | tail -1", None, None),
        ("pytest; ls", None, None),
        ("pytest || true", None, None),
        ("ls || pytest", None, None),
        ("pytest &", None, None),
    ],
)
def test_the_exit_status_counts_only_when_it_is_the_runners(run_of, command, on_success, on_failure):
    assert run_of(command).result == on_success
    assert run_of(command, failed=True).result == on_failure


@pytest.mark.parametrize(
    ("command", "output", "result"),
    [
        ('pytest >/dev/null; echo "exit: $?"', "exit: 0", "passed"),
        ('pytest >/dev/null; echo "exit: $?"', "exit: 1", "failed"),
        ('pytest >/dev/null; echo "exit: $?"', "exit: 127", None),
        ('pytest | grep x; echo "exit: $?"', "exit: 1", None),
        ('pytest | grep x; echo "exit: ${PIPESTATUS[0]}"', "exit: 0", "passed"),
        ("pytest >/dev/null && echo green || echo red", "green", "passed"),
        ("pytest | grep x && echo PASS", "PASS", None),
    ],
)
def test_an_echoed_status_counts_as_the_status(run_of, command, output, result):
    assert run_of(command, output).result == result


def test_a_summary_outranks_the_exit_status(run_of):
    assert run_of("pytest --cov", "4 passed in 0.10s", failed=True).result == "passed"
    assert run_of("npm test", "Tests: 1 failed, 1 total").result == "failed"


def test_one_package_that_passes_does_not_outrank_the_runners_failure(run_of):
    assert run_of("go test ./...", GO_OK, failed=True).result == "failed"
    assert run_of("go test ./... && golangci-lint run", GO_OK, failed=True).result == "passed"


def test_a_call_fails_if_any_of_its_runs_does(run_of):
    run = run_of("pytest a; pytest b", "1 failed in 0.10s\n4 passed in 0.10s")
    assert (run.result, run.passed, run.failed) == ("failed", 4, 1)


def test_what_the_code_under_test_prints_does_not_outrank_the_summary(run_of):
    run = run_of("npx vitest run | cat", "✗ upload\nFailed: 2\n Tests  4 passed (4)")
    assert (run.result, run.passed, run.failed, run.failing) == ("passed", 4, 0, ())


@pytest.mark.parametrize(
    ("command", "output", "name"),
    [
        ("go test ./... | tail", "FAIL\texample.com/shop [build failed]", "example.com/shop"),
        ("cargo test | tail", "error: could not compile `shop` (lib test) due to 1 previous error", "shop"),
    ],
)
def test_tests_that_do_not_compile_have_failed(run_of, command, output, name):
    run = run_of(command, output)
    assert (run.result, run.failing) == ("failed", (name,))


def test_a_linters_complaint_is_no_failure_of_the_tests(run_of):
    assert run_of("cargo clippy && cargo test", "error: could not compile `shop`", failed=True).result is None


@pytest.mark.parametrize(
    "output",
    [
        "bash: line 1: pytest: command not found",
        "bash: line 1: cd: api: No such file or directory",
        "/usr/bin/python3: No module named pytest",
        "no tests ran in 0.01s",
        f"Exit code 143\n{GO_OK}",
    ],
)
def test_tests_that_did_not_start_or_were_killed_have_no_result(run_of, output):
    assert run_of("cd api && pytest", output, failed=True).result is None


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("go test -run Nothing", f"{GO_OK} [no tests to run]"),
        ("go test -v -run Nothing", f"testing: warning: no tests to run\nPASS\n{GO_OK} [no tests to run]"),
        ("cargo test nothing | tail", "test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 4 filtered out"),
        ("pytest -k nothing | tail", "4 deselected in 0.01s"),
        ("pytest", "4 skipped in 0.01s"),
        ("python -m unittest -k nothing", "Ran 0 tests in 0.000s\n\nOK"),
        ("npx jest -t nothing", "Tests:       4 skipped, 4 total"),
        ("npx mocha -g nothing", "  0 passing (1ms)"),
        ("rspec -e nothing", "0 examples, 0 failures"),
    ],
)
def test_a_run_of_no_test_has_no_result(run_of, command, output):
    assert run_of(command, output).result is None


def test_a_filter_that_matches_in_one_package_passes(run_of):
    assert run_of("go test -run Tax ./...", f"{GO_OK} [no tests to run]\n{GO_OK}").result == "passed"


@pytest.mark.parametrize(
    ("command", "output", "result"),
    [
        ("go test ./... | head", f"{GO_OK}\n" * 10, None),
        ("go test ./... | head", f"{GO_OK}\n" * 9, "passed"),
        ("go test ./... | head -n 2", f"{GO_OK}\nFAIL\texample.com/shop/tax\t0.1s", "failed"),
        ("go test ./... | head -20 | tail -1", GO_OK, None),
        ("go test ./... | sed -n 1,2p", f"{GO_OK}\n" * 2, None),
        ("go test ./... | grep ^ok", GO_OK, None),
        ("go test ./... | grep -v FAIL", GO_OK, None),
        ("go test ./... | grep -E '^(ok|FAIL)'", GO_OK, "passed"),
        ("go test ./... | cat", f"Preview (first 2KB):\n{GO_OK}", None),
        ("set -o pipefail; go test ./... | head -1", GO_OK, "passed"),
        ("make check | head -1", GO_OK, None),
        ("cargo test | head -2", f"running 4 tests\n{CARGO_OK}", None),
        ("cargo test | tail -1", CARGO_OK.replace("4 passed", "0 passed"), "passed"),
        ("npx jest | head -1", "PASS src/cart.test.js", None),
        ("pytest | head -2", "....\n4 passed in 0.10s", "passed"),
    ],
)
def test_a_pass_is_unknown_where_a_failure_may_have_been_cut_off(run_of, command, output, result):
    assert run_of(command, output).result == result


def test_a_build_tools_verdict_serves_where_it_prints_no_summary(run_of):
    assert run_of("./gradlew test | tail", "BUILD SUCCESSFUL in 2s").result == "passed"
    assert run_of("./gradlew jar | tail", "BUILD SUCCESSFUL in 2s") is None


@pytest.mark.parametrize(
    "command", ["make check", "git commit -m Tax", "./ci.sh | grep passed", "./ci.sh > ci.log; tail -n 5 ci.log"]
)
def test_a_summary_shows_that_an_unknown_command_ran_tests(run_of, command):
    assert run_of(command, "4 passed in 0.10s").result == "passed"


@pytest.mark.parametrize(
    "command",
    [
        "cat ci.log",
        "sleep 5; tail -n 5 ci.log",
        "make build; grep passed ci.log",
        "gh run view 7 --log | tail",
        "git show HEAD",
        "docker compose logs web",
        "python -c 'print(open(\"ci.log\").read())'",
        "echo '4 passed in 0.10s'",
    ],
)
def test_an_old_log_is_no_run(run_of, command):
    assert run_of(command, "4 passed in 0.10s") is None


def test_a_home_made_summary_counts_only_from_a_test_script(run_of):
    assert run_of("bash tests/smoke.sh", "Results: 3 passed, 1 failed").result == "failed"
    assert run_of("./check-links --skip test", "Results: 3 passed, 1 failed") is None
