"""Areas, and whose work a changed file is."""

import pytest

from flybridge.changes.diffs.attribution_rules import Footprint, attribute
from flybridge.model.scope import areas_overlap, as_area, in_areas


@pytest.mark.parametrize(
    ("area", "inside", "outside"),
    [
        ("auth", ["src/auth/x.py", "auth_utils.py", "AuthForm.tsx", "ui/useAuth.ts"], ["author.md", "oauth2.py"]),
        ("AUTH", ["src/auth.py"], ["src/authors/x.py"]),
        ("oauth", ["OAuth.ts"], ["auth.ts"]),
        ("sign in", ["SignIn.tsx", "sign-in/page.ts"], ["signing.py"]),
        ("README.md", ["README.md", "docs/readme.md"], ["README.rst"]),
        ("认证", ["src/认证/x.py"], ["src/其他/x.py"]),
        ("src/auth", ["src/auth/x.py"], ["lib/src/auth/x.py", "src/auth.py"]),
        ("./src/", ["src/a/b.py"], ["srcs/a.py"]),
        ("*.py", ["a.py", "deep/b.py"], ["a.pyc"]),
        ("src/**/test_*.py", ["src/a/b/test_x.py"], ["src/a/x.py"]),
        ("app/[id]/page.tsx", ["app/[id]/page.tsx"], ["app/other/page.tsx"]),
        ("broken/[z-a]", ["broken/[z-a]"], ["broken/z"]),
        ("folder/\\", [], ["other"]),
        ("src/**", ["src/a.py", "src/a/b.py"], ["src", "lib/src/a.py"]),
        ("src/**/", ["src/a.py", "src/a/b.py"], ["src"]),
        ("build/", ["build/a", "deep/build/a"], ["build"]),
        ("v[0-9]/[^a]?.md", ["v1/bc.md"], ["vx/bc.md", "v1/ac.md", "v1/b/.md"]),
        pytest.param("*a" * 20 + "*b", ["a" * 60 + "b"], ["a" * 200], id="many stars"),
        pytest.param("**/a/" * 30 + "b", ["a/" * 60 + "b"], ["a/" * 90 + "c"], id="many double stars"),
        pytest.param("[" * 1000, ["[" * 1000], ["["], id="many brackets"),
        (".", ["a.py", "deep/b.py"], []),
    ],
)
def test_an_area_holds(area, inside, outside):
    assert [path for path in inside + outside if in_areas(path, [area])] == inside


def test_a_negated_pattern_takes_paths_out():
    assert in_areas("src/auth/x.py", ["auth", "src/", "!src/auth/old/"])
    assert not in_areas("src/auth/old/x.py", ["auth", "src/", "!src/auth/old/"])


@pytest.mark.parametrize("path", ["a.py", "what?.md", "*.py", "app/[id]/page.tsx", "#notes", "!bang"])
def test_a_file_as_an_area_holds_only_itself(path):
    assert [other for other in (path, f"deep/{path}", "whats.md", "b.py") if in_areas(other, [as_area(path)])] == [path]


@pytest.mark.parametrize(
    ("one", "other", "overlap"),
    [
        ("auth", "src/auth/", True),
        ("src/**", "src/api/*.py", True),
        ("src/api/", "/src/api/users.py", True),
        ("src/api/", "src/web/", False),
        ("auth", "billing", False),
    ],
)
def test_areas_overlap(one, other, overlap):
    assert areas_overlap([one], [other]) == areas_overlap([other], [one]) == overlap


NOTHING, AREA = Footprint(()), Footprint(["*.py"])


@pytest.mark.parametrize(
    ("own", "others", "whose"),
    [
        (NOTHING, [], "own"),
        (NOTHING, [NOTHING], "shared"),
        (AREA, [NOTHING], "own"),
        (NOTHING, [AREA], "another"),
        (AREA, [NOTHING, AREA], "shared"),
        (NOTHING, [AREA._replace(saved={"b.py"})], "own"),
        (NOTHING, [NOTHING._replace(saved={"a.py"})], "shared"),
    ],
)
def test_areas_decide_between_tasks_that_may_have_changed_a_file(own, others, whose):
    assert attribute(["a.py"], own, others) == whose


def test_thousands_of_areas_are_compared_without_trying_every_pair():
    some, others = ([f"*/{number}.{ending}/*" for number in range(10_000)] for ending in ("py", "js"))
    assert not areas_overlap(some, others)
    assert areas_overlap(["src/1.js/a", *some], others)
