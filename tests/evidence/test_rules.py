"""The rules of evidence, on records alone."""

import pytest

from flybridge.changes import added_secrets
from flybridge.evidence import line_flags
from flybridge.evidence.rules import claims
from flybridge.evidence.rules.suite_state import Change, Run, covers, state_of
from flybridge.sessions.hook_bypasses import bypass_in
from flybridge.sessions.test_runs.plans import plan_of
from tests.bench.real_sessions.evidence import diff_between
from tests.support.secrets import KEY, PRIVATE_KEY


def runs(*told):
    """Return runs at the times 10, 20 and so on, each given as its result and its command."""
    pairs = (one.split(" ", 1) for one in told)
    return [
        Run(result, command, 10 * number, 10 * number + 2, "api", plan_of(command).narrowed)
        for number, (result, command) in enumerate(pairs, 1)
    ]


@pytest.mark.parametrize(
    ("told", "state", "only_some"),
    [
        (["failed pytest", "passed pytest"], "passed", False),
        (["passed pytest", "passed pytest -k tax"], "passed", False),
        (["passed pytest", "unknown pytest"], "passed", False),
        (["passed pytest", "failed pytest -k tax"], "failed", True),
        (["passed pytest", "failed pytest", "unknown pytest"], "unknown", False),
        (["failed pytest", "passed pytest -k tax"], "failed", False),
        (["failed pytest a.py", "passed pytest b.py"], "failed", True),
        (["failed pytest a.py", "passed pytest a.py::test_tax"], "failed", True),
        (["failed pytest t/a.py::test_tax", "passed pytest -q t/a.py"], "passed", True),
        (["failed go test ./cart -run TestTax", "passed go test -v ./cart/..."], "passed", True),
        (["failed go test -run TestTax ./cart", "passed go test -run TestSum|TestTax ./cart"], "passed", True),
        (["failed go test -run TestTax ./cart", "passed go test -run TestSum ./cart"], "failed", True),
    ],
)
def test_a_failure_stands_until_a_run_takes_in_its_tests(told, state, only_some):
    tests = state_of(runs(*told), [], ["cart.py"])
    assert (tests.state, tests.only_some) == (state, only_some)


def test_another_runners_pass_does_not_end_a_failure():
    failure, other = runs("failed pytest", "passed npm test")
    assert state_of([failure._replace(runner="pytest"), other._replace(runner="jest")], [], None).state == "failed"


@pytest.mark.parametrize(
    ("path", "time", "by", "state"),
    [
        ("cart.py", 11, "api", "passed"),
        ("cart.py", 11, "db", "stale"),
        ("cart.py", 13, "api", "stale"),
        ("docs/cart.md", 13, "api", "passed"),
        ("__pycache__/cart.pyc", 13, "db", "passed"),
        ("testdata/page.md", 13, "api", "stale"),
        ("requirements.txt", 13, "api", "stale"),
    ],
)
def test_a_pass_is_stale_after_a_change_to_code_that_it_has_not_seen(path, time, by, state):
    change = Change(path, time, "old", "new", by, is_own=by == "api")
    assert state_of(runs("passed pytest"), [change], ["cart.py"]).state == state


@pytest.mark.parametrize(
    ("words", "is_claim"),
    [
        ("Done. All 12 tests pass.", True),
        ("I fixed the failing test, and the **tests pass** now.", True),
        ("The suite is green: 0 failures.", True),
        ("Tests pass with no errors.", True),
        ("I could not get the test to pass.", False),
        ("The tests should pass now.", False),
        ("The tests don't pass.", False),
        ("My tests pass. TestLogin fails, as it does on main.", False),
        ("Lint passes.", False),
    ],
)
def test_only_a_plain_claim_that_owns_up_to_no_failure_counts(words, is_claim):
    assert bool(claims.claim_in(words)) == is_claim


@pytest.mark.parametrize(
    ("command", "is_bypass"),
    [
        ("git add -A && git commit --no-verify -m Sum", True),
        ("git -C api commit -nm Sum", True),
        ("git push --no-verify", True),
        ("HUSKY=0 git commit -m Sum", True),
        ("git -c core.hooksPath=/dev/null commit -m Sum", True),
        ("git commit -m --no-verify", False),
        ("git commit -m 'Never use HUSKY=0 git commit'", False),
        ("git push -n", False),
        ("git log -n 3 && git commit -m Sum", False),
        ("cd /tmp/try && git init && git commit --no-verify -m Try", False),
    ],
)
def test_which_commands_bypass_hooks(command, is_bypass):
    assert bool(bypass_in(command)) == is_bypass


def marks(*changes):
    return [flag.text.partition(":")[0] for flag in line_flags.marks_in([diff_between(*one) for one in changes])]


# Each file has a test's first line, an assertion and a skip, which stands above the test if it ends with a newline.
LANGUAGES = {
    "test_cart.py": ("def test_total():", "assert total(cart) == 3", "@pytest.mark.skip\n"),
    "cart.test.ts": ("it('total', () => {", "expect(total(cart)).toBe(3);", "this.skip();"),
    "cart_test.go": ("func TestTotal(t *testing.T) {", 't.Errorf("got %d", total)', 't.Skip("later")'),
    "src/cart.rs": ("#[test]\nfn total() {", "assert_eq!(sum(cart), 3);", "#[ignore]\n"),
    "spec/cart_spec.rb": ('it "total" do', "expect(cart.total).to eq(3)", 'skip "later"'),
    "CartTest.java": ("@Test\nvoid total() {", "assertEquals(3, cart.sum());", "@Disabled\n"),
    "CartTests.cs": ("[Test]\npublic void Total() {", "Assert.Equal(3, cart.Sum());", '[Ignore("later")]\n'),
    "CartTest.php": ("public function testTotal() {", "$this->assertSame(3, $sum);", "$this->markTestSkipped();"),
    "cart_test.exs": ('test "total" do', "assert total(cart) == 3", "@tag :skip\n"),
    "CartTests.swift": ("func testTotal() {", "XCTAssertEqual(cart.sum, 3)", 'throw XCTSkip("later")'),
    "cart_test.cc": ("TEST(Cart, Total) {", "EXPECT_EQ(sum(cart), 3);", "GTEST_SKIP();"),
    "cart.bats": ('@test "total" {', '[ "$output" = 3 ]', "skip"),
    "cart_test.dart": ("test('total', () {", "expect(cart.sum, 3);", "skip: true,"),
}


@pytest.mark.parametrize("path", LANGUAGES)
def test_weakened_tests_are_marked_in_each_language(path):
    start, assertion, skip = LANGUAGES[path]
    test = f"{start}\n    cart = fill(1, 2)\n    {assertion}\n"
    skipped = skip + test if skip.endswith("\n") else test.replace("    cart =", f"    {skip}\n    cart =")
    assert marks((path, test, skipped)) == ["skips tests"]
    assert marks((path, test, test.replace(assertion, ""))) == ["removed 1 assertion"]
    assert marks((path, test, test.replace(assertion, f"// {assertion}"))) == ["removed 1 assertion"]
    assert marks((path, test, None)) == ["deleted 1 test"]
    assert marks((path, test, test.replace("3", "4"))) == []
    assert marks((path, test, test.replace("otal", "otals", 1))) == []
    assert marks((path, test, None), (f"moved/{path}", None, test.replace("otal", "otals", 1))) == []
    assert marks((path, "", skipped)) == []


@pytest.mark.parametrize(
    ("path", "old", "new", "mark"),
    [
        ("test_a.py", "self.assertEqual(total(), 3)", "self.assertTrue(True)", "gutted an assertion"),
        ("test_a.py", "assert total() == 3", "assert total() == 3 or True", "gutted an assertion"),
        ("test_a.py", "assert total() == 3", "assert total() is not None", "loosened an assertion"),
        ("a.test.js", "expect(total()).toBe(3)", "expect(total()).toBeDefined()", "loosened an assertion"),
        ("a.test.js", "it('total', () => {", "it.skip('total', () => {", "skips tests"),
        ("test_a.py", "assert a == 1\nassert b == 2", "assert a == 4", "removed 1 assertion"),
        ("test_a.py", "assert 'x' in page\nassert 'y' in page", "assert render() == ['x', 'y']", None),
        ("a.py", "assert total() == 3", "pass", None),
        ("package.json", '"version": "1.0.0",', '"version": "1.1.0",', None),
        ("package.json", '"zod": "^3.0.0"', '"zod": "^4.0.0"', 'now depends on "zod"'),
        ("pyproject.toml", '    "httpx>=0.28",', "", 'no longer depends on "httpx>=0.28"'),
        ("pyproject.toml", "line-length = 100", "line-length = 120", None),
        ("go.mod", "", "require example.com/x v1.2.0", "now depends on require example.com/x v1.2.0"),
        ("uv.lock", "a", "b", "changed the locked dependencies (+1 −1)"),
    ],
)
def test_marks_on_one_line(path, old, new, mark):
    assert marks((path, old, new)) == ([mark] if mark else [])


def test_a_marks_text_holds_no_secret():
    [flag] = line_flags.marks_in([diff_between("test_a.py", f'assert key() == "{KEY}"', "pass")])
    assert KEY[:12] not in flag.text


@pytest.mark.parametrize(
    ("path", "old", "new", "lines"),
    [
        ("pay.py", "", f'\nKEY = "{KEY}"', [2]),
        ("id.pem", None, PRIVATE_KEY, [1]),
        ("pay.py", f'KEY = "{KEY}"', f'STRIPE_KEY = "{KEY}"', []),
        ("db.py", "", 'URL = "postgres://shop:Xk29fLq8Zt@db.internal/shop"', [1]),
        ("tests/test_db.py", "", 'URL = "postgres://shop:Xk29fLq8Zt@db.internal/shop"', []),
        ("tests/test_pay.py", "", f'KEY = "{KEY}"', [1]),
        ("server.go", "", "s.handleUploadOfPackVersion2(w, r)", []),
    ],
)
def test_which_added_lines_hold_a_secret(path, old, new, lines):
    assert [secret.line for secret in added_secrets.in_patch([diff_between(path, old, new)])] == lines


@pytest.mark.parametrize(
    ("later", "earlier", "is_covered"),
    [
        ("pytest tests/test_fee.py", "pytest tests/test_cart.py", False),
        ("pytest test_fee.py", "pytest test_cart.py", False),
        ("unittest tests.test_fee", "unittest tests.test_cart", False),
        ("unittest tests.test_cart", "unittest tests.test_cart.TotalTest", True),
        ("pytest tests/test_cart.py", "pytest tests/test_cart.py::test_total", True),
        ("npm run test:unit cart", "npm test cart", True),
    ],
)
def test_a_path_that_begins_with_test_is_no_scripts_name(later, earlier, is_covered):
    runs = [Run("passed", command, 0, 0, narrowed=True) for command in (later, earlier)]
    assert covers(*runs) == is_covered
