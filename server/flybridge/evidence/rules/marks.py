"""Marks on a patch's changes to CI and to dependencies."""

import re
from collections.abc import Sequence

from flybridge.masking import masked
from flybridge.model.diff import FileDiff
from flybridge.model.file_roles import is_lock_file
from flybridge.model.hunks import changed_lines
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import Flag, FlagKind

_MOST_IN_A_MANIFEST = 10
_LONGEST_LINE = 400
_CI_FILE = re.compile(
    r"""^(?:\.github/(?:workflows|actions)|\.(?:gitea|forgejo)/workflows|\.circleci|\.buildkite|\.woodpecker|\.gitlab/ci)/
    | (?:^|/)(?:Jenkinsfile|\.(?:gitlab-ci|travis|drone|woodpecker|cirrus)\.ya?ml)$
    | (?:^|/)(?:azure-pipelines|bitbucket-pipelines|\.?appveyor|cloudbuild)[\w.-]*\.ya?ml$""",
    re.VERBOSE,
)
_NOT_A_PACKAGE = r"(?!\"?(?:version|edition|rust-version|resolver|requires-python|[\w-]*_version|minversion)\b)"
# Each manifest's name, and what a line that names a dependency has.
_MANIFESTS = {
    r"package\.json|composer\.json|deno\.jsonc?": (
        rf'{_NOT_A_PACKAGE}(?<![^\s{{,])"[@\w./-]+": *"(?:[~^<>=*]|\d+\.|latest|(?:workspace|npm|jsr|file|github):)'
    ),
    r"pyproject\.toml|Pipfile|setup\.py|Cargo\.toml": (
        r"""^(?:dependencies|install_requires) *= *\[.|["'][A-Za-z][\w.\[\],-]* ?[<>=~!]=? ?\d"""
        rf"""|^"[a-z][\w.-]*",?$|^{_NOT_A_PACKAGE}[\w-]+ = (?:"[~^<>=*\d]|\{{.*\b(?:version|git|path|workspace) =)"""
    ),
    r"(?:requirements|constraints)[\w.-]*\.(?:txt|in)": r"^[^#]",
    r"go\.mod": r"\S+ v\d| => ",
    r"Gemfile|.*\.gemspec|Podfile": r"^(?:gem|pod) |\.add_\w*dependency",
    r"pom\.xml": r"<(?:artifactId|version)>",
    r"build\.gradle(?:\.kts)?|build\.sbt": r"""["'][\w.-]+:[\w.-]+|\(libs\.|" %+ \"""",
    r"libs\.versions\.toml": r"=",
    r".*\.[cf]sproj|Directory\.Packages\.props": r"<Package(?:Reference|Version) ",
    r"mix\.exs": r"\{:\w+, ",
    r"Package\.swift": r"\.package\(",
    r"pubspec\.yaml": rf"^{_NOT_A_PACKAGE}\w+: *[\^\d]",
}


def mark(kind: FlagKind, path: str, line: int | None, text: str) -> Flag:
    return Flag(kind=kind, file=path, line=line, text=one_line(masked(text), 160))


def ci_changes_in(files: Sequence[FileDiff]) -> list[Flag]:
    """Return a flag for each file of CI, at its first changed line."""
    changed = [file for file in files if any(map(_CI_FILE.search, file.paths))]
    return [_at_first_change("ci_changed", file, "the settings of CI") for file in changed]


def dependency_changes_in(files: Sequence[FileDiff]) -> list[Flag]:
    """Return a flag for each changed dependency in a manifest. Without any, each changed lock file gets one."""
    if flags := [flag for file in files for flag in _in_manifest(file)]:
        return flags
    locks = [file for file in files if is_lock_file(file.path)]
    return [_at_first_change("dependency", file, "the locked dependencies") for file in locks]


def _in_manifest(file: FileDiff) -> list[Flag]:
    name = file.path.rpartition("/")[2]
    pattern = next((line for manifest, line in _MANIFESTS.items() if re.fullmatch(manifest, name)), None)
    if pattern is None:
        return []
    texts = [(line, line.text.strip().removesuffix(",")) for line in changed_lines(file)]
    named = [(line, text) for line, text in texts if re.search(pattern, text[:_LONGEST_LINE])]
    added = {text for line, text in named if line.sign == "+"}
    removed = {text for line, text in named if line.sign == "-"}
    still_named = {_package_in(text) for text in added}
    flags = []
    for line, text in named:
        if line.sign == "+" and text not in removed:
            flags.append(mark("dependency", file.path, line.number, f"now depends on {text}"))
        elif line.sign == "-" and _package_in(text) not in still_named:
            flags.append(mark("dependency", file.path, line.number, f"no longer depends on {text}"))
    return flags[:_MOST_IN_A_MANIFEST]


def _package_in(text: str) -> str:
    """Return a dependency's line without its version."""
    return re.split(r"[ \"':=<>~^!]+v?\d", text, maxsplit=1)[0]


def _at_first_change(kind: FlagKind, file: FileDiff, what: str) -> Flag:
    line = next((line.number for line in changed_lines(file)), None)
    return mark(kind, file.path, line, f"changed {what} (+{file.added} −{file.removed})")
