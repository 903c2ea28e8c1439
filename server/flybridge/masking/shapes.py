"""Finding secrets by the rules of gitleaks, and by a few of our own.

`gitleaks.toml` is the default configuration of gitleaks 8.30.1, unchanged, under the licence beside it. To take a later
one, replace the file and run `python -m tests.bench.masking`. Its patterns are for RE2, which takes linear time.
"""

import math
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import re2

Span = tuple[int, int]

# In code a secret ends at a quote or a space. In a sentence it also ends at a comma, a full stop or a bracket.
_END_IN_CODE = r"""(?:[\x60'"\s;]|\\[nr]|$)"""
_END_IN_PROSE = r"""(?:[^\w-]|$)"""
_GENERIC = "generic-api-key"
LOOSE_SHAPES = (  # these know a secret by what stands around it, and not by a provider's own form
    *(_GENERIC, "password-variable", "key-in-a-sentence", "bearer-token", "password-in-url", "jwt", "jwt-base64"),
    *("curl-auth-header", "curl-auth-user", "kubernetes-secret-yaml", "private-key-without-its-end"),
)
# The generic rule matches any random word near "key" or "token". We narrow it to a value that is assigned to a name
# with such a word in it, so that it passes over prose such as "the API, a1b2c3…" or "the API change: a1b2c3…".
_ANY_WORDS, _REST_OF_THE_NAME = r"(?:[ \t\w.-]{0,20})", r"(?:[\w.-]{0,20})"
_ANY_OPERATOR = r"(?:=|>|:{1,3}=|\|\||:|=>|\?=|,)"
_ASSIGNMENT = r"(?:=|:{1,3}=|:|=>|\?=)"


class _Exemption(NamedTuple):
    target: str  # "secret", "match" or "line"
    patterns: tuple[str, ...]
    stopwords: tuple[bytes, ...]


class _Rule(NamedTuple):
    name: str
    pattern: str
    keywords: tuple[bytes, ...]  # the rule is tried only on a text that has one of these, in any letter case
    group: int  # the regex group that holds the secret. 0 means the first group that matched, or else the whole match
    least_entropy: float
    exemptions: tuple[_Exemption, ...]


def spans_in(content: bytes) -> list[Span]:
    """Return the start and end of each secret in the content, in order and without overlaps."""
    spans: list[Span] = []
    for start, end in sorted(span for span, _ in shapes_in(content)):
        if spans and start <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
    return spans


def shapes_in(content: bytes) -> list[tuple[Span, str]]:
    """Return the start and end of each secret in the content, with the name of its shape. They may overlap."""
    lowered = content.lower()
    rules = (rule for rule in _rules() if any(keyword in lowered for keyword in rule.keywords))
    return [(span, rule.name) for rule in rules for span in _matches(rule, content)]


def _matches(rule: _Rule, content: bytes) -> Iterator[Span]:
    for match in _compiled(rule.pattern).finditer(content):
        filled = (number for number, group in enumerate(match.groups(), 1) if group)
        start, end = match.span(rule.group or next(filled, 0))
        secret = content[start:end].rstrip(b".")  # a full stop ends the sentence, and is not part of the secret
        line_end = content.find(b"\n", end)
        if line_end < 0:
            line_end = len(content)
        line = content[content.rfind(b"\n", 0, start) + 1 : line_end]
        targets = {"secret": secret, "match": match.group(), "line": line}
        is_exempt = any(_exempts(exemption, targets) for exemption in rule.exemptions)
        if _entropy(secret) > rule.least_entropy and not is_exempt:
            yield start, start + len(secret)


def _exempts(exemption: _Exemption, targets: dict[str, bytes]) -> bool:
    if any(_compiled(pattern).search(targets[exemption.target]) for pattern in exemption.patterns):
        return True
    secret = targets["secret"].lower()
    return any(word in secret for word in exemption.stopwords)


def _entropy(word: bytes) -> float:
    """Return the word's Shannon entropy in bits per byte. A random key has more than a placeholder."""
    return -sum(count / len(word) * math.log2(count / len(word)) for count in Counter(word).values())


@cache
def _compiled(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False  # a hook's stderr may reach the agent
    options.max_mem = 64 * 1024 * 1024
    return re2.compile(pattern.encode(), options)


@cache
def _rules() -> list[_Rule]:
    """Return the rules of gitleaks and our own, without the rules that depend on a file's name."""
    theirs, ours = (_read(name) for name in ("gitleaks.toml", "own_shapes.toml"))
    placeholders = _Exemption("secret", tuple(f"^(?:{one})$" for one in theirs["allowlist"]["regexes"]), ())
    rules = []
    for rule in (rule for rule in [*theirs["rules"], *ours["rules"]] if "path" not in rule):
        pattern = rule["regex"].replace(_END_IN_CODE, _END_IN_PROSE)
        allowlists = rule.get("allowlists", [])
        if rule["id"] == _GENERIC:
            pattern = pattern.replace(_ANY_WORDS, _REST_OF_THE_NAME).replace(_ANY_OPERATOR, _ASSIGNMENT)
            allowlists = [*allowlists, *ours["not_generic"]]
        exemptions = (placeholders, *(_exemption(one) for one in allowlists if one.get("condition") != "AND"))
        keywords = tuple(keyword.lower().encode() for keyword in rule["keywords"])
        group, entropy = rule.get("secretGroup", 0), rule.get("entropy", 0)
        rules.append(_Rule(rule["id"], pattern, keywords, group, entropy, exemptions))
    return rules


def _exemption(allowlist: dict[str, Any]) -> _Exemption:
    stopwords = tuple(word.encode() for word in allowlist.get("stopwords", ()))
    return _Exemption(allowlist.get("regexTarget", "secret"), tuple(allowlist.get("regexes", ())), stopwords)


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
