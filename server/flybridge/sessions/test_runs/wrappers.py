"""The programs that only start another, such as `timeout`, `npx`, `docker exec` and `bash -c`."""

import re
import shlex
from collections.abc import Collection
from typing import NamedTuple


class _Wrapper(NamedTuple):
    with_value: str = ""  # the options that take a value
    operands: int = 0  # its own, before the command: a duration, a container, a host


_UV = _Wrapper(
    "--with --with-requirements --with-editable --python -p --project --directory --package --extra --group "
    "--only-group --no-group --env-file --from --index --cache-dir"
)
_NPX = _Wrapper("-p --package -w --workspace --prefix")
_CONDA = _Wrapper("-n --name -p --prefix --cwd")
_CONTAINER = _Wrapper(
    "-e --env --env-file -v --volume --mount -w --workdir -u --user -p --publish --name --network --net --platform "
    "--entrypoint -m --memory --cpus --add-host --cap-add --security-opt --shm-size --tmpfs --gpus --ipc --pull -l",
    operands=1,
)
_WRAPPERS = {
    **dict.fromkeys(("time", "nohup", "exec", "command", "setsid", "stdbuf", "unbuffer", "chronic"), _Wrapper()),
    **dict.fromkeys(("caffeinate", "arch", "corepack", "cross-env", "rtk", "winpty", "spring", "sail"), _Wrapper()),
    **dict.fromkeys(("rtk proxy", "rtk test", "rtk err", "bundle exec", "rbenv exec", "pyenv exec"), _Wrapper()),
    **dict.fromkeys(("asdf exec", "composer exec", "poetry run", "pipenv run", "pipx run", "rye run"), _Wrapper()),
    **dict.fromkeys(("devbox run", "volta run", "ddev exec", "ddev", "lando", "fvm", "go tool", "go run"), _Wrapper()),
    **dict.fromkeys(("npx", "bunx", "pnpx", "npm exec", "bun x"), _NPX),
    **dict.fromkeys(("uv run", "uvx", "uv tool run"), _UV),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), _CONDA),
    **dict.fromkeys(("docker exec", "docker run", "podman exec", "podman run"), _CONTAINER),
    **dict.fromkeys(("timeout", "gtimeout"), _Wrapper("-s --signal -k --kill-after", operands=1)),
    **dict.fromkeys(("direnv exec", "rustup run", "flock", "taskset", "nvm exec"), _Wrapper(operands=1)),
    **dict.fromkeys(("c8", "nyc"), _Wrapper("-r --reporter --include --exclude")),
    **dict.fromkeys(("dotenv", "dotenvx run", "env-cmd"), _Wrapper("-e -f -c -v")),
    "env": _Wrapper("-u --unset -C --chdir"),
    "sudo": _Wrapper("-u -g"),
    "nice": _Wrapper("-n"),
    "xargs": _Wrapper("-n -I -P -L -d"),
    "xvfb-run": _Wrapper("-s -n --server-args"),
    "xcrun": _Wrapper("--sdk --toolchain"),
    "wsl": _Wrapper("-d --distribution -u --user --cd"),
    "coverage run": _Wrapper("--source --rcfile --include --omit --data-file"),
    "php": _Wrapper("-d -c"),
}
_COMPOSE = ("docker compose", "docker-compose", "podman compose", "podman-compose")
_COMPOSE_WITH_VALUE = ("-f", "--file", "-p", "--project-name", "--profile", "--env-file", "--project-directory")
_BEFORE_DASHES = (  # their command comes after `--`
    *("mise exec", "mise x", "kubectl exec", "doppler run", "op run", "infisical run", "aws-vault exec", "fnm exec"),
    *("opam exec", "flox activate"),
)
_SHELLS = ("sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell", "cmd", "nix-shell", "su")
_SCRIPT_OPTION = re.compile(r"-[a-z]{0,3}c|-[Cc]ommand|/+[cC]|--run")
_SSH_WITH_VALUE = ("-i", "-p", "-o", "-l", "-F", "-J")
_ASSIGNMENT = re.compile(r"\w+=")
_PYTHON = re.compile(r"(python|pypy)[\d.]*|py|\0")  # a program in a variable is most often Python
_MOST_WRAPPERS = 8


def name_of(word: str) -> str:
    """Return a program's name without its folder, version or ending: `jest` for `./bin/jest@29`."""
    name = word.rpartition("/")[2].rpartition("\\")[2].lstrip(".") or word
    name = name.partition("@")[0] or name
    if name.endswith((".exe", ".cmd", ".bat", ".phar")):
        name = name.rpartition(".")[0]
    if _PYTHON.fullmatch(name):
        return "python"
    return name


def after_options(words: list[str], with_value: Collection[str] = ()) -> list[str]:
    """Return the words from the first that is no option, no option's value and no assignment."""
    place = 0
    while place < len(words) and (words[place].startswith(("-", "+")) or _ASSIGNMENT.match(words[place])):
        place += 2 if words[place] in with_value else 1
    return words[place:]


def unwrapped(words: list[str]) -> list[str]:
    """Return the command that does the work, without the programs that only start it."""
    for _ in range(_MOST_WRAPPERS):
        inner = _started_by([name_of(words[0]), *words[1:]]) if words else []
        if not inner:
            break
        words = inner
    return words


def script_of(words: list[str]) -> str:
    """Return the command line that a shell or `ssh` is given to run, or an empty text."""
    name = name_of(words[0])
    if name == "eval":
        return " ".join(words[1:])
    if name == "ssh":
        return " ".join(after_options(words[1:], _SSH_WITH_VALUE)[1:])
    if name in _SHELLS:
        for place, word in enumerate(words[:-1]):
            if _SCRIPT_OPTION.fullmatch(word):
                script = words[place + 1 :]
                return script[0] if " " in script[0] else shlex.join(script)
    return ""


def opens_a_shell(words: list[str]) -> bool:
    """True if a command is a shell with no script, which runs what is typed into it."""
    return name_of(words[0]) in _SHELLS and all(word.startswith("-") for word in words[1:])


def _started_by(words: list[str]) -> list[str]:
    """Return the command that a wrapper starts. Empty if the program is no wrapper."""
    if words[:2] in (["command", "-v"], ["command", "-V"]):
        return ["which", *words[2:]]
    if words[0] == "python":
        return after_options(words[1:], ("-W", "-X")) if _names_module(words) else []
    if words[:2] in (["nix", "develop"], ["nix", "shell"]):
        return _after(words, "-c") or _after(words, "--command")
    if words[0] in ("uv", "poetry"):
        words = [words[0], *after_options(words[1:], ("--directory", "--project", "-C", "-P"))]
    for length in (3, 2, 1):
        name, rest = " ".join(words[:length]), words[length:]
        if name in _BEFORE_DASHES:
            return _after(rest, "--")
        if name in _COMPOSE:
            rest = after_options(rest, _COMPOSE_WITH_VALUE)
            return ["docker", *rest] if rest else []
        if wrapper := _WRAPPERS.get(name):
            rest = after_options(rest, wrapper.with_value.split())
            return after_options(rest[wrapper.operands :])
    return []


def _names_module(words: list[str]) -> bool:
    """Return whether Python's own options hold `-m`."""
    operands = after_options(words[1:], ("-W", "-X"))
    return "-m" in words[: len(words) - len(operands)]


def _after(words: list[str], mark: str) -> list[str]:
    return words[words.index(mark) + 1 :] if mark in words else []
