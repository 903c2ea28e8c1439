"""Each runner's summary gives the result and the counts, though the command is unknown."""

import time

import pytest

PASSING = {  # of three tests
    "pytest": "===== 3 passed, 1 deselected, 2 warnings in 61.10s (0:01:01) =====",
    "unittest": "Ran 4 tests in 0.001s\n\nOK (skipped=1)",
    "jest": "Test Suites: 2 passed, 2 total\nTests:       1 skipped, 3 passed, 4 total",
    "vitest": " Test Files  2 passed (2)\n      Tests  3 passed | 1 skipped (4)",
    "mocha": "  3 passing (6ms)\n  1 pending",
    "node --test": "ℹ tests 3\nℹ pass 3\nℹ fail 0\nℹ cancelled 0",
    "bun test": " 3 pass\n 0 fail\nRan 3 tests across 2 files. [80.00ms]",
    "deno test": "ok | 3 passed (2 steps) | 0 failed (4ms)",
    "playwright test": "  ✘  1 cart.spec.ts:4:1 › totals (2ms)\n  1 flaky\n  2 passed (3.0s)",
    "cypress run": "  ✔  All specs passed!      00:05     3     3     -     -     -",
    "ava": "  3 tests passed",
    "jasmine": "3 specs, 0 failures",
    "karma": "TOTAL: 3 SUCCESS",
    "gotestsum": "DONE 4 tests, 1 skipped in 0.412s",
    "ginkgo": "SUCCESS! -- 3 Passed | 0 Failed | 0 Pending | 0 Skipped",
    "cargo test": "test result: ok. 2 passed; 0 failed; 0 ignored\ntest result: ok. 1 passed; 0 failed; 0 ignored",
    "cargo nextest": "     Summary [   0.004s] 3 tests run: 3 passed (1 flaky), 1 skipped",
    "rspec": "4 examples, 0 failures, 1 pending",
    "minitest": "3 runs, 20 assertions, 0 failures, 0 errors, 0 skips",
    "mvn test": "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0, Time elapsed: 0.1 s -- in CartTest\n"
    "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0",
    "sbt test": "[info] Tests: succeeded 3, failed 0, canceled 0, ignored 0, pending 0",
    "dotnet test": "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3, Duration: 9 ms - Shop.dll",
    "phpunit": "OK (3 tests, 5 assertions)",
    "pest": "  Tests:    3 passed (5 assertions)",
    "mix test": "1 doctest, 2 tests, 0 failures",
    "xctest": "Executed 1 test, with 0 failures (0 unexpected)\nExecuted 3 tests, with 0 failures (0 unexpected)",
    "swift test": "✔ Test run with 3 tests in 1 suite passed after 0.2 seconds.",
    "ctest": "100% tests passed, 0 tests failed out of 3",
    "gtest": "[  PASSED  ] 3 tests.",
    "catch2": "All tests passed (5 assertions in 3 test cases)",
    "dart test": "00:01 +2: totals\r00:02 +3 ~1: All tests passed!",
}
FAILING = [  # one of three tests, and its name
    ("FAILED cart.py::test_total - assert 1 == 2\n1 failed, 2 passed in 0.10s", "cart.py::test_total"),
    ("FAIL: test_total (cart.Cart)\nRan 3 tests in 0.001s\nFAILED (failures=1)", "test_total (cart.Cart)"),
    ("FAIL ./a.test.js\n  ✕ total (3 ms)\n  ● cart › total\nTests: 1 failed, 2 passed, 3 total", "cart › total"),
    ("   × total 3ms\n FAIL  a.test.ts > total\n  Tests  1 failed | 2 passed (3)", "a.test.ts > total"),
    ("  2 passing (6ms)\n  1 failing\n\n  1) cart\n       total:\n     Error: no", "cart total"),
    ("✖ total (1.25ms)\nℹ pass 2\nℹ fail 1\n✖ failing tests:", "total"),
    ("(fail) cart > total [0.21ms]\n 2 pass\n 1 fail", "cart > total"),
    ("total => ./a_test.js:1:6\nFAILED | 2 passed | 1 failed (4ms)", "total"),
    ("  1 failed\n    [webkit] › a.spec.ts:9:3 › total ───\n  2 passed (3.0s)", "[webkit] › a.spec.ts › total"),
    ("1) cart total\n  Message:\n    no\n3 specs, 1 failure", "cart total"),
    ("=== FAIL: cart TestTotal (0.00s)\nDONE 3 tests, 1 failure in 0.4s", "TestTotal"),
    ("test cart::total ... FAILED\ntest result: FAILED. 2 passed; 1 failed; 0 ignored", "cart::total"),
    ("Summary [ 0.1s] 3 tests run: 2 passed, 1 failed\n  FAIL [ 0.004s] (3/3) shop total", "total"),
    ("3 examples, 1 failure\nrspec ./spec/cart_spec.rb:4 # Cart totals", "Cart totals"),
    ("Cart#test_total [cart.rb:4]:\n3 runs, 3 assertions, 0 failures, 1 errors, 0 skips", "Cart#test_total"),
    (
        "[ERROR] Cart.total -- Time elapsed: 0.01 s <<< FAILURE!\n"
        "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0",
        "Cart.total",
    ),
    ("CartTest > total() FAILED\n3 tests completed, 1 failed", "CartTest > total()"),
    ("  Failed Cart.Total [11 ms]\nTest summary: total: 3, failed: 1, succeeded: 2, skipped: 0", "Cart.Total"),
    ("1) CartTest::testTotal\nFAILURES!\nTests: 3, Assertions: 3, Failures: 1.", "CartTest::testTotal"),
    ("  1) test total (CartTest)\n     stacktrace:\n3 tests, 1 failure", "total (CartTest)"),
    ("Test Case 'Cart.total' failed (0.1 seconds).\nExecuted 3 tests, with 1 failure (0 unexpected)", "Cart.total"),
    ("67% tests passed, 1 tests failed out of 3\n\t  3 - total (Failed)", "total"),
    ("[  PASSED  ] 2 tests.\n[  FAILED  ] 1 test, listed below:\n[  FAILED  ] Cart.Total", "Cart.Total"),
    ("00:01 +2 -1: total [E]\n00:01 +2 -1: Some tests failed.", "total"),
]


@pytest.mark.parametrize("runner", PASSING)
def test_a_passing_summary_gives_its_runner_and_counts(run_of, runner):
    run = run_of("./check", PASSING[runner])
    assert (run.program, run.result, run.passed, run.failed, run.failing) == (runner, "passed", 3, 0, ())


@pytest.mark.parametrize(("output", "name"), FAILING)
def test_a_failing_summary_gives_counts_and_names(run_of, output, name):
    run = run_of("./check", output)
    assert (run.result, run.passed, run.failed, run.failing) == ("failed", 2, 1, (name,))


@pytest.mark.parametrize("prefix", ["@shop/api:test: ", "apps/api test: ", "[test] ", "web-1  | ", "#9 1.25 ", "41:"])
def test_a_summary_is_read_behind_a_prefix_and_in_colour(run_of, prefix):
    run = run_of("./check", f"{prefix}\x1b[2m  Tests \x1b[22m \x1b[31m1 failed\x1b[39m | 2 passed (3)")
    assert (run.result, run.passed, run.failed) == ("failed", 2, 1)


def test_go_tests_are_counted_only_when_no_filter_may_have_dropped_some(run_of):
    output = "--- PASS: TestTax (0.00s)\n--- FAIL: TestTotal (0.00s)\n    --- FAIL: TestTotal/empty (0.00s)\nFAIL"
    run = run_of("go test -v", output)
    assert (run.passed, run.failed, run.failing) == (1, 1, ("TestTotal", "TestTotal/empty"))
    assert run_of("go test -v | tail -4", output).passed is None


def test_go_tests_are_read_from_json(run_of):
    output = '{"Action":"fail","Package":"shop","Test":"TestTotal"}\n{"Action":"fail","Package":"shop"}'
    assert run_of("go test -json | cat", output).failing == ("TestTotal",)


def test_a_tap_listing_passes_only_if_it_is_complete(run_of):
    assert run_of("bats . | head", "1..2\nok 1 tax\nok 2 total # skip").result == "passed"
    assert run_of("bats . | head -2", "1..2\nok 1 tax").result is None
    assert run_of("bats . | head", "1..2\nok 1 tax\nnot ok 2 total").failing == ("total",)


def test_only_twenty_names_are_kept(run_of):
    run = run_of("go test", "\n".join(f"--- FAIL: Test{number} (0.00s)" for number in range(500)))
    assert (len(run.failing), run.failed) == (20, 500)


@pytest.mark.parametrize("piece", ["a", " ", "1", "1 passed, ", ".", "F", "a > ", "a:1:1 › ", "\x1b[", "  1) a\n"])
def test_long_lines_are_read_quickly(run_of, piece):
    start = time.process_time()
    lines = [beginning + piece * 2_000 for beginning in ("", "FAIL ", "● ", "✘ 1 ", "test ", "{", "  1) ")]
    assert run_of("pytest | cat", "\n".join(["1 failed in 0.1s", *lines * 5])).result == "failed"
    assert time.process_time() - start < 2
