"""Masking text of a known secret shape, such as an API key, before it is stored or sent.

Hooks import this module, so the rules in `shapes.py` are loaded only for a text that may hold a secret.
"""

import re

MASK = "[masked]"
_MAY_HOLD_A_SECRET = re.compile(
    r"""
    (?<![\w+/=-]) (?=[\w+/=-]{10}) [a-zA-Z_+/=-]* [0-9]  # a long word with a digit in it
    | [a-zA-Z]{24}                                       # or a very long one
    | :[^\s/:]{1,200}@                                   # or a password in a URL
    | curl\s | PASSW
    """,
    re.VERBOSE | re.ASCII,
)


def masked(text: str) -> str:
    """Return the text with a mask in place of each secret. The result is never longer than the text."""
    if not _MAY_HOLD_A_SECRET.search(text):
        return text
    from flybridge.masking.shapes import spans_in

    content = text.encode(errors="surrogatepass")
    for start, end in reversed(spans_in(content)):
        content = content[:start] + mask_for(content[start:end]) + content[end:]
    return content.decode(errors="surrogatepass")


def secrets_in(text: str) -> set[str]:
    """Return each piece of the text that would be masked."""
    if not _MAY_HOLD_A_SECRET.search(text):
        return set()
    from flybridge.masking.shapes import spans_in

    content = text.encode(errors="surrogatepass")
    return {content[start:end].decode(errors="surrogatepass") for start, end in spans_in(content)}


def mask_for(secret: bytes) -> bytes:
    """Return the mask for a secret. A secret shorter than the mask gets stars, so that no text outgrows its limit."""
    characters = len(secret.decode(errors="ignore"))
    if characters < len(MASK):
        return b"*" * characters
    return MASK.encode()
