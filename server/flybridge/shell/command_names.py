"""Finding a short name for a shell command. `effects.py` says what it does to files.

Hooks use this around every call, so it imports only modules that `json` has loaded already.
"""

import os
import re

_WORD = r"""&&|\|\||[;|&\n()]|(?:[^\s;|&()'"]|'[^']*'|"[^"]*")+"""
_SEPARATORS = ("&&", "||", ";", "|", "&", "\n", "(", ")")
_PREFIXES = ("env", "time", "nice", "nohup", "exec", "command", "sudo", "timeout", "xvfb-run", "npx", "bunx", "uvx")
_RUNNERS = ("uv run", "poetry run", "pipenv run", "pdm run", "hatch run", "bundle exec", "pnpm exec", "pnpm dlx")
_PREPARATIONS = ("cd", "pushd", "export", "set", "unset", "source", ".")
_INTERPRETER = r"(ba|z|da|k|fi)?sh|python[\d.]*|node|ruby|perl"
_SCRIPT = r"\w[\w.-]*\.(sh|bash|zsh|fish|py|[cm]?[jt]s|rb|pl)"
_WITH_VERBS = (
    *("git", "gh", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "make", "just", "docker", "kubectl", "pip"),
    *("uv", "poetry", "ruff", "dotnet", "mvn", "gradle", "gradlew", "swift", "mix", "rake", "rails", "flybridge"),
    *("apt", "apt-get", "brew", "terraform", "composer", "playwright", "bazel", "zig", "flutter", "manage.py"),
)


def program_of(command: str) -> str:
    """Return a short name for a command, such as `git status`, `sh reset.sh` or `pytest`.

    The rest of the command line is left out, since it may hold a file's content or a secret.
    """
    return next((_name(words) for words in _commands(command[:2000])), "")


def _commands(line: str) -> list[list[str]]:
    """Split a command line into simple commands, each as its words from the program's name on."""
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
    if verbs and re.fullmatch(_INTERPRETER, program):
        script = os.path.basename(verbs[0].strip("'\""))
        if re.fullmatch(_SCRIPT, script) and not verbs[0].startswith("-"):
            return f"{program} {script}"
    if verbs == ["run"] and program in ("npm", "pnpm", "yarn", "bun"):
        verbs = words[1:3]
    if program in _WITH_VERBS and all(re.fullmatch(r"[a-z][a-z:_-]*", verb) for verb in verbs):
        return " ".join([program, *verbs])
    return program
