"""How tests, skips and assertions are written, in the languages whose runners are known. Each rule reads one line."""

import re

SOURCE_FILE = re.compile(
    r"\.(?:py|[cm]?[jt]sx?|go|rs|rb|java|kt|scala|cs|fs|php|exs|swift|c|cc|cpp|cxx|bats|dart|t|zig)$"
)
RUST_TESTS = re.compile(r"#\[(?:\w+::)?(?:test|ignore)|#\[cfg\(test\)|\bmod tests?\b|\bfn test_")

_LONGEST_LINE = 400  # what is matched of a line, so that no pattern can take long
_COMMENT = re.compile(r"//|#(?!\[)|/?\*")
_NAMED_TESTS = (
    re.compile(r"(?:\w+ )*(?:def|func|function) (test\w*|Test(?!Main\()\w+|Fuzz\w+)"),
    re.compile(
        r"""(?:[xf]?(?:it|test|specify|scenario)(?:\.\w+)*|testWidgets|@test|Deno\.test|It|TEST_CASE)[ (]\s*"""
        r"""(?:"([^"]+)"|'([^']+)'|`([^`]+)`)"""
    ),
    re.compile(r"TEST(?:_[FP])?\((\w+, *\w+)\)"),
)
_ANNOUNCEMENT = re.compile(r"#\[(?:\w+::)?(?:rs)?[Tt]est\b|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test\w*)\b")
_FUNCTION = re.compile(r"(?:[\w<>@]+ )+(`[^`]+`|\w+)\(")
_SKIP = re.compile(
    r"""@(?:pytest\.mark\.|unittest\.)?(?:skip|xfail|expectedFailure) | pytestmark\ =.*\b(?:skip|xfail)
    | (?:pytest\.(?:skip|xfail)|self\.skipTest|this\.skip|\w\.Skip(?:f|Now)?|GTEST_SKIP|SKIP|Assert\.Ignore)\(
    | (?:it|test|describe|context|suite)\.(?:skip|only|todo|fixme|failing)\b
    | (?:x(?:it|test|describe|context)|fit|fdescribe)[\ (]
    | \#\[ignore | @(?:Disabled|Ignore)\b | \[(?:Ignore\b|\w+\(Skip\ ?=) | @(?:module)?tag\ :?skip
    | (?:skip|pending)(?:$|[\ (]["']) | skip:\ (?:true|["']) | \$this->markTest(?:Skipped|Incomplete)
    | (?:try|throw)\ XCTSkip | TEST\w*\(.*\bDISABLED_""",
    re.VERBOSE,
)
_ASSERTION = re.compile(
    r"""(?:await\ |try\ |with\ )?(?:self\.|\$this->|self::|Assert(?:ions)?\.|\w\.)?
    (?: assert\w*[\ (!.] | refute\w*[\ (] | require\.\w+\( | [Ee]xpect(?:\.\w+)?[\ (] | XCTAssert | \#expect\(
      | (?:EXPECT|ASSERT)_\w+\( | (?:REQUIRE|CHECK)\w*\( | pytest\.raises\( )
    | Assert\.\w+ | \w\.(?:Error|Fatal)f?\( | t\.(?:is|deepEqual|equal|true|false)\( | \[\[?\ .*\ \]\]?$
    | [^=]*(?:\.should\b|\.Should\(\)|\ shouldBe\ |\.assert_\w+\()""",
    re.VERBOSE,
)
_GUARD_OF_SET_UP = re.compile(r"\berr != nil \{$")
_ASSERTS_TRUE = re.compile(
    r"""\b(?:assert!?|XCTAssert|(?:assert|require|XCTAssert)[._]?(?:is)?(?:true|ok)|expect|\w+_TRUE|REQUIRE|CHECK)
    [\ (]+(?:t,\ )?(?:true|1)\ *(?:$|[),;\#])""",
    re.VERBOSE | re.IGNORECASE,
)
_ALWAYS_HOLDS = re.compile(
    r"""\bassert\w*!?[\ (]+([\w.]+)(?:\ ==\ |,\ )\1(?:$|[);]) | (?:\bor|\|\|)\ true\b""",
    re.VERBOSE | re.IGNORECASE,
)
_LOOSE = re.compile(
    r"""\bis\ not\ None$ | \bassert\ [\w.]+(?:\([^()]*\))?$ | >=?\ 0\)?;?$ | \bassert\ isinstance\(
    | Not(?:None|Nil|Null|Empty)\b | toBe(?:Defined|Truthy)\b | not\.toBe(?:Null|Undefined) | \.is_(?:ok|some)\(\)\);
    | \bbe_truthy\b | not_to\ be_nil""",
    re.VERBOSE,
)


def name_of_test(line: str, *, is_announced: bool) -> str:
    """Return the name of the test that begins in this line, or "". `is_announced` is for a line after `@Test`."""
    code = _code(line)
    for pattern in _NAMED_TESTS:
        if found := pattern.match(code):
            return next(filter(None, found.groups())).replace("DISABLED_", "")
    if (is_announced or announces_test(line)) and (found := _FUNCTION.match(code)):
        return found[1]
    return ""


def announces_test(line: str) -> bool:
    return bool(_ANNOUNCEMENT.match(_code(line)))


def is_attribute(line: str) -> bool:
    return _code(line).startswith(("@", "#[", "["))


def is_skip(line: str) -> bool:
    """True if the line keeps a test from running or from failing. `it.only` does that to all the others."""
    return bool(_SKIP.match(_code(line)))


def is_assertion(line: str, line_above: str) -> bool:
    code = _code(line)
    if _GUARD_OF_SET_UP.search(line_above) or (code.startswith("require.NoError(") and code.endswith(")")):
        return False
    return bool(_ASSERTION.match(code))


def always_holds(assertion: str) -> bool:
    return asserts_true(assertion) or bool(_ALWAYS_HOLDS.search(_code(assertion)))


def asserts_true(assertion: str) -> bool:
    """True for an assertion of nothing but the constant true, which even a new test has no use for."""
    return bool(_ASSERTS_TRUE.search(_code(assertion)))


def is_loose(assertion: str) -> bool:
    """True if an assertion asks only that there is some value."""
    return bool(_LOOSE.search(_code(assertion)))


def _code(line: str) -> str:
    """Return a line without its indent, or "" for a comment."""
    code = line.strip()[:_LONGEST_LINE]
    if _COMMENT.match(code) and not code.startswith("#expect("):
        return ""
    return code
