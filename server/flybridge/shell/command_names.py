"""Finding a short name for a shell command, and whether it runs tests. `effects.py` says what it does to files.

Hooks use this around every call, so it imports only modules that `json` has loaded already.
"""

import os
import re
from functools import lru_cache

_WORD = r"""&&|\|\||[;|&\n()]|(?:[^\s;|&()'"]|'[^']*'|"[^"]*")+"""
_SEPARATORS = ("&&", "||", ";", "|", "&", "\n", "(", ")")
_PREFIXES = ("env", "time", "nice", "nohup", "exec", "command", "sudo", "timeout", "xvfb-run", "npx", "bunx", "uvx")
_RUNNERS = ("uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "pnpm exec", "pnpm dlx")
_PREPARATIONS = ("cd", "pushd", "export", "set", "unset", "source", ".")
_WITH_VERBS = (
    *("git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "make", "just", "docker", "kubectl", "pip"),
    *("uv", "poetry", "ruff", "dotnet", "mvn", "gradle", "gradlew", "swift", "mix", "rake", "rails", "flybridge"),
    *("apt", "apt-get", "brew", "terraform", "composer", "playwright", "bazel", "zig", "flutter", "manage.py"),
)
_TESTERS = ("pytest", "unittest", "tox", "nox", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "bats")


def program_of(command: str) -> str:
    """Return a short name for a command, such as `git status` or `pytest`.

    The rest of the command line is left out, since it may hold a file's content or a secret.
    """
    return next((_name(words) for words in _commands(command[:2000])), "")


def tester_in(command: str) -> str:
    """Return the name of the test runner in a command line, such as `pytest` or `npm test`, or "" if it has none."""
    names = map(_name, _commands(command[:2000].partition("<<")[0]))
    return next((name for name in names if name in _TESTERS or re.search(r" (nex)?test(s|:\S+)?$", name)), "")


@lru_cache(maxsize=4)
def _commands(line: str) -> list[list[str]]:
    """Split a command line into simple commands, each as its words from the program's name on.

    The result is cached, since several questions are asked about one line in a row.
    """
    commands: list[list[str]] = [[]]
    for word in re.findall(_WORD, line):
        if word in _SEPARATORS:
            commands.append([])
        else:
            commands[-1].append(word)
    return [words for words in map(_unwrapped, commands) if words and words[0] not in _PREPARATIONS]


def _unwrapped(words: list[str]) -> list[str]:
    """Return a command's words without leading variables and wrappers, such as `env`, `uv run` and `python -m`."""
    while words:
        program = os.path.basename(words[0])
        if " ".join(words[:2]) in _RUNNERS or (re.fullmatch(r"python[\d.]*", program) and words[1:2] == ["-m"]):
            words = words[2:]
        elif program in _PREFIXES or re.match(r"\w+=|-|\d[\d.]*[smh]?$", words[0]):
            words = words[1:]
        else:
            break
    return words


def _name(words: list[str]) -> str:
    program = os.path.basename(words[0].strip("'\""))
    verbs = words[1:2]
    if verbs == ["run"] and program in ("npm", "pnpm", "yarn", "bun"):
        verbs = words[1:3]
    if program in _WITH_VERBS and all(re.fullmatch(r"[a-z][a-z:_-]*", verb) for verb in verbs):
        return " ".join([program, *verbs])
    return program


def status_is_testers(command: str) -> tuple[bool, bool]:
    """Return two flags: whether the command's success means that its tests passed, and its failure that they failed.

    For `pytest && ruff check` only the first is true, and for `pytest | tail` neither is.
    """
    words = re.findall(_WORD, re.sub(r"\d?>&\d|&>", " ", command).strip())
    ends = [number for number, word in enumerate(words) if word in _SEPARATORS and word not in "()"]
    first = next((end for end in ends if tester_in(" ".join(words[:end]))), len(words))
    later = {words[end] for end in ends if end >= first}
    is_plain = len(command) < 2000 and "<<" not in command and "||" not in words
    return is_plain and later <= {"&&"}, is_plain and not later
