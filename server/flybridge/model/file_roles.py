"""What a file is for, by its path: tests, documentation, or a tool's leavings."""

import re

_TEST = re.compile(
    r"""(?:^|/)(?:tests?|specs?|__tests__|testdata|fixtures|e2e|\w*[._-][Tt]ests?|\w+Tests)/
    | (?:^|/)(?:test_[^/]*|tests?\.\w+|conftest\.py)$
    | (?:[._-](?:tests?|spec|cy|unittest)|[a-z0-9](?:Tests?|Spec|IT))\.\w+$
    | \.bats$""",
    re.VERBOSE,
)
_DOCS = re.compile(
    r"""\.(?:md|mdx|markdown|rst|adoc|asciidoc)$
    | (?:^|/)(?:README|LICEN[CS]E|COPYING|NOTICE|AUTHORS|CHANGELOG|CHANGES|CONTRIBUTING|TODO|NOTES)(?:\.txt)?$
    | (?:^|/)docs?/.*\.(?:txt|png|jpe?g|gif|svg|webp|pdf)$""",
    re.VERBOSE | re.IGNORECASE,
)
_TEST_DATA = re.compile(r"(?:^|/)(?:testdata|fixtures|__snapshots__)/")
_LEAVINGS = re.compile(
    r"""(?:^|/)(?:__pycache__|\.\w+_cache|\.hypothesis|\.tox|node_modules|htmlcov|\.nyc_output)/
    | (?:^|/)(?:\.coverage|coverage\.(?:out|xml|html)|\.DS_Store)$
    | \.(?:pyc|log|swp)$""",
    re.VERBOSE,
)
_LOCK_FILE = re.compile(r".*\.lockb?|(?:package|pnpm)-lock\.\w+|go\.sum|Package\.resolved|packages\.lock\.json")
_GENERATED = re.compile(r"(?:\.min\.(?:js|css)|\.(?:js|css)\.map|_pb2(?:_grpc)?\.pyi?|\.pb\.(?:go|cc|h)|\.g\.dart)$")
_SAYS_GENERATED = re.compile(
    r"(?m)^\W*(?:.*@generated\b|(?:Code|This file (?:is|was)) (?:auto-?)?generated\b.*DO NOT EDIT)"
)


def is_test(path: str) -> bool:
    """True if the file holds tests or their data."""
    return bool(_TEST.search(path))


def is_docs(path: str) -> bool:
    return bool(_DOCS.search(path)) and not _TEST_DATA.search(path)


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILE.fullmatch(path.rpartition("/")[2]))


def is_generated(path: str, first_lines: str) -> bool:
    """True if a tool writes the file, as its name or a comment in its first lines tells."""
    return is_lock_file(path) or bool(_GENERATED.search(path) or _SAYS_GENERATED.search(first_lines))


def is_code(path: str) -> bool:
    """True if a change to the file may change what the tests say. Settings and tests count as code."""
    return not (is_docs(path) or _LEAVINGS.search(path))
