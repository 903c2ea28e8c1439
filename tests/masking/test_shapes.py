"""Secrets of a known shape are masked, and ordinary text stays."""

import subprocess

import pytest

from flybridge.masking import masked
from flybridge.model.patch import parse_patch, without_secrets
from flybridge.model.wording import one_line
from tests.support.projects import git, write
from tests.support.secrets import KEY, LONG_KEY, PRIVATE_KEY

RANDOM = "q7Lm2Xw9Rt4Vb6Nk1Hs8Pd3Jf5Gc0YzE" + "u4Ta"


@pytest.mark.parametrize("key", [KEY, LONG_KEY, f"ghp_{RANDOM}", f"sk-proj-{RANDOM}", "AKIA" + "Q7LM2XW5RT4VB6NK"])
@pytest.mark.parametrize(
    "sentence", ["{}", "Use {}.", "use {}, or the old one", "({})", "KEY={}\r\n", "密钥：{}。", "**{}**"]
)
def test_a_key_is_masked_wherever_it_stands_in_a_sentence(key, sentence):
    assert masked(sentence.format(key)) == sentence.format("[masked]")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f'api_key = "{RANDOM}"', 'api_key = "[masked]"'),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [masked]"),
        ("postgresql://app:" + "tr0ub4dor&3@db.example/shop", "postgresql://app:[masked]@db.example/shop"),
        ("redis://:" + "hunter2@cache", "redis://:*******@cache"),
        (f"before\n{PRIVATE_KEY}\nafter", "before\n[masked]\nafter"),
        (f"my api key for staging is {RANDOM}.", "my api key for staging is [masked]."),
        ("PGPASSWORD=" + "correcthorse9 psql", "PGPASSWORD=[masked] psql"),
        ("AKIA" + f"Q7LM2XW5RT4VB6NK and {RANDOM}/+aB", "[masked] and [masked]"),
        (f"sb_secret_{RANDOM}, re_{RANDOM}, 123456789:AA{RANDOM}", "[masked], [masked], [masked]"),
        (f"\udc80 {KEY}", "\udc80 [masked]"),
    ],
)
def test_other_shapes(text, expected):
    assert masked(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Revert 3f2a9c1e7b5d4f60a8c2e1b9d7f3a5c4e6b8d0f2 and 3f2a9c1e7b5d",
        "Fixed the API, 3f2a9c1e7b5d4f60a8c2e1b9d7f3a5c4e6b8d0f2 has it",
        "Reverted the API change: 3f2a9c1e7b5d4f60a8c2e1b9d7f3a5c4e6b8d0f2",
        "Use api_model=claude-opus-4-20250514 in re_compile_all_patterns_v2, where the token is getAccessTokenForUser2",
        "Session 550e8400-e29b-41d4-a716-446655440000 lost its token",
        "The key: src/auth/token_v2_x9q7.py, and /tmp/pytest-42/test_key0/sk-learn-notes.md",
        "postgresql://user:password@localhost/db and https://user:${TOKEN}@example.com",
        "API_KEY=$STRIPE_KEY; token = os.environ['GITHUB_TOKEN']; use Bearer authentication-with-refresh",
        "sha512-9fK2LmQ7xW4rT6vB1nH8sP3dJ5gC0yZe==",
    ],
)
def test_hashes_ids_paths_and_placeholders_stay(text):
    assert masked(text) == text


@pytest.mark.parametrize("limit", range(10, 130, 7))
def test_a_cut_leaves_no_start_of_a_key(limit):
    assert "Zq7L" not in one_line(f"Please go on and use {LONG_KEY} for the tests that follow", limit)


def test_a_masked_patch_keeps_its_lines_is_marked_and_is_refused_by_git(project):
    write(project, "id.pem", f"{PRIVATE_KEY}\n")
    write(project, "plain.py", "x = 1\n")
    git(project, "add", "-A")
    patch = git(project, "diff", "--cached") + "\n"
    git(project, "reset", "--hard")
    safe = without_secrets(patch.encode())
    assert b"MII" not in safe
    assert without_secrets(safe) == safe
    assert [(file.path, file.added, file.masked) for file in parse_patch(safe.decode())] == [
        ("id.pem", 5, True),
        ("plain.py", 1, False),
    ]
    assert subprocess.run(["git", "apply"], cwd=project, input=safe, capture_output=True, check=False).returncode
    assert not git(project, "status", "--porcelain")
