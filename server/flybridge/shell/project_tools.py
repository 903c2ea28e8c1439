"""What formatters and package managers write: the files of their language, and their manifests and lock files."""

import re

from flybridge.edits.rewrite import Write
from flybridge.shell.words import Command, has_option, operands

_PYTHON = "py|pyi|ipynb"
_SCRIPTS = "js|jsx|mjs|cjs|ts|tsx|mts|cts|vue|svelte"
_WEB = f"{_SCRIPTS}|json|jsonc|css|scss|less|html|md|mdx|yaml|yml|graphql"
# The words that begin the command, the endings of its files, and the options without which it only reports.
_FORMATTERS: dict[str, tuple[str, tuple[str, ...]]] = {
    "black": (_PYTHON, ()),
    "isort": (_PYTHON, ()),
    "ruff format": (_PYTHON, ()),
    "ruff check": (_PYTHON, ("--fix", "--fix-only")),
    "autopep8": (_PYTHON, ("-i", "--in-place")),
    "gofmt": ("go", ("-w",)),
    "gofumpt": ("go", ("-w",)),
    "goimports": ("go", ("-w",)),
    "go fmt": ("go", ()),
    "golangci-lint fmt": ("go", ()),
    "golangci-lint run": ("go", ("--fix",)),
    "rustfmt": ("rs", ()),
    "cargo fmt": ("rs", ()),
    "prettier": (_WEB, ("-w", "--write")),
    "eslint": (_SCRIPTS, ("--fix",)),
    "biome format": (_WEB, ("--write", "--fix")),
    "biome check": (_WEB, ("--write", "--fix")),
    "deno fmt": (_WEB, ()),
    "clang-format": ("c|h|cc|cpp|cxx|hpp|hh|m|mm", ("-i",)),
    "rubocop": ("rb|rake|gemspec", ("-a", "-A", "--autocorrect", "--autocorrect-all")),
    "shfmt": ("sh|bash", ("-w",)),
    "terraform fmt": ("tf|tfvars", ()),
    "dotnet format": ("cs|vb", ()),
    "dart format": ("dart", ()),
    "mix format": ("ex|exs", ()),
    "zig fmt": ("zig", ()),
}
_ONLY_REPORTING = ("--check", "-check", "--check-only", "--diff", "--dry-run", "--verify-no-changes", "--help")
_WITH_VALUE = ("--config", "--line-length", "--select", "--ignore", "--exclude", "--edition", "-p", "-local", "-r")
_CHANGING_VERBS = (
    *("install", "i", "add", "remove", "rm", "uninstall", "update", "up", "upgrade", "dedupe"),
    *("lock", "sync", "require", "get", "mod"),
)
_MANIFESTS = {
    "npm": ("package.json", "package-lock.json", "npm-shrinkwrap.json"),
    "pnpm": ("package.json", "pnpm-lock.yaml"),
    "yarn": ("package.json", "yarn.lock"),
    "bun": ("package.json", "bun.lock", "bun.lockb"),
    "uv": ("pyproject.toml", "uv.lock"),
    "poetry": ("pyproject.toml", "poetry.lock"),
    "pdm": ("pyproject.toml", "pdm.lock"),
    "pipenv": ("Pipfile", "Pipfile.lock"),
    "cargo": ("Cargo.toml", "Cargo.lock"),
    "go": ("go.mod", "go.sum"),
    "bundle": ("Gemfile", "Gemfile.lock"),
    "composer": ("composer.json", "composer.lock"),
}


def formatted_by(name: str, command: Command) -> list[Write] | None:
    """Return the writes that a formatter may make, [] if it only reports, or None if the program is no formatter."""
    arguments = command.words[1:]
    if (with_verb := " ".join([name, *arguments[:1]])) in _FORMATTERS:
        name, arguments = with_verb, arguments[1:]
    if name not in _FORMATTERS:
        return None
    endings, writing_options = _FORMATTERS[name]
    if has_option(arguments, "", *_ONLY_REPORTING):
        return []
    if writing_options and not has_option(arguments, "", *writing_options):
        return []
    of_its_language = rf".*\.({endings})"
    writes = []
    for word in operands(arguments, _WITH_VALUE) or ["."]:
        write = command.write_to(word.removesuffix("...") or ".")  # Go writes `./...` for all below a folder
        write.pattern = f"(?={of_its_language}$){write.pattern or '.*'}"
        write.revises = True
        writes.append(write)
    return writes


def installed_by(name: str, command: Command) -> list[Write] | None:
    """Return a write that covers a package manager's manifest and lock file.

    Returns None if the program is no package manager, or if its subcommand does not change them.
    """
    if name not in _MANIFESTS or "".join(command.words[1:2]) not in _CHANGING_VERBS:
        return None
    write = Write(command.folder, pattern=f"(.*/)?({'|'.join(map(re.escape, _MANIFESTS[name]))})")
    write.revises = True
    return [write]
