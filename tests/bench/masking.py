"""What masking takes out of real prompts and closing words: `python -m tests.bench.masking FOLDER`.

FOLDER holds transcripts of Claude Code and Codex. It prints each masked piece with its surroundings, to be judged by
reading, and counts the commit hashes, UUIDs and paths that were lost. Then it plants keys in those texts.
"""

import random
import re
import string
import sys
import time
from pathlib import Path

from flybridge.hosts.transcript_entries import Prompt, Words
from flybridge.hosts.transcript_reader import reader_for
from flybridge.masking import masked, secrets_in

ORDINARY = {
    "commit hashes": r"\b(?=[a-f]*[0-9])(?=[0-9]*[a-f])(?:[0-9a-f]{7,12}|[0-9a-f]{40})\b(?!-)",
    "UUIDs": r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "paths": r"(?:[\w.-]+/)+[\w-]+\.\w+",
}
KEYS = {"sk_live_": 24, "ghp_": 36, "sk-ant-api03-": 95, "sk-proj-": 120, "glpat-": 20, "AIza": 35, "npm_": 36}
SENTENCES = ("use {} here", "The key is {}.", "({}, or the old one)", "`{}`", "KEY={}", '"{}"')


def texts_in(file):
    """Yield each prompt, and the last words before each prompt and before the end."""
    lines = file.read_bytes().splitlines()
    host = "codex" if b'"session_meta"' in lines[0] else "claude"
    reader, last_words = reader_for(host).of(file, "", {}), ""
    for entry in (entry for line in lines if line for entry in reader.read(line)):
        if isinstance(entry, Prompt):
            yield from (last_words, entry.text)
            last_words = ""
        elif isinstance(entry, Words):
            last_words = entry.text
    yield last_words


def main(folder):
    texts = sorted({text for file in Path(folder).glob("*.jsonl") for text in texts_in(file) if text})
    started = time.process_time()
    results = [masked(text) for text in texts]
    seconds = time.process_time() - started
    changed = [(text, result) for text, result in zip(texts, results, strict=True) if text != result]
    for text, _ in changed:
        for secret in secrets_in(text):
            start = text.index(secret)
            print(repr(text[max(0, start - 40) : start]), repr(secret[:80]))
    print(f"{len(texts):,} texts, {sum(map(len, texts)):,} characters, {seconds:.1f} s. {len(changed)} were changed.")
    for kind, pattern in ORDINARY.items():
        lost = sum(len(re.findall(pattern, text)) - len(re.findall(pattern, result)) for text, result in changed)
        print(f"{lost} of {sum(len(re.findall(pattern, text)) for text in texts):,} {kind} were lost.")
    draw, missed = random.Random(1), 0
    for text in draw.choices(texts, k=1000):
        prefix, length = draw.choice(list(KEYS.items()))
        key = "".join(draw.choices(string.ascii_letters + string.digits, k=length))
        missed += key in masked(f"{text[:500]} {draw.choice(SENTENCES).format(prefix + key)} {text[500:1000]}")
    print(f"{missed} of 1,000 planted keys were missed.")


if __name__ == "__main__":
    main(sys.argv[1])
