"""Shell commands that make one edit, in the shapes that agents use: a heredoc, `sed -i`, or a short Python script."""

import re
import shlex
from typing import NamedTuple

_ENDINGS = ("", "", " && go build ./...", " && npm test 2>&1 | tail -5", " && git diff --stat")


class Edit(NamedTuple):
    path: str
    before: str  # the whole file
    after: str
    old: str  # the changed lines, with enough context to be unique
    new: str
    first_line: int
    bare: list[str]  # the removed lines and the added ones


def command_for(edit, chance):
    path, ending, (removed, added) = shlex.quote(edit.path), chance.choice(_ENDINGS), edit.bare
    is_one_line = edit.old.count("\n") == edit.new.count("\n") == 1 and "\r" not in edit.old + edit.new
    if not edit.after:
        return f"{chance.choice(['rm', 'git rm -q'])} {path}{ending}"
    if not edit.before:
        return f"cat > {path} <<'END_OF_FILE'{ending}\n{edit.after.removesuffix(chr(10))}\nEND_OF_FILE"
    if edit.after == edit.before + added and added.endswith("\n"):
        return f"cat >> {path} <<'END_OF_FILE'{ending}\n{added}END_OF_FILE"
    if is_one_line and edit.old.strip() and edit.before.count(edit.old.strip("\n")) == 1:
        old, new = re.sub(r"[.*\[^$|\\]", r"\\\g<0>", edit.old[:-1]), re.sub(r"[&|\\]", r"\\\g<0>", edit.new[:-1])
        return f"sed -i {shlex.quote(f's|{old}|{new}|')} {path}{ending}"
    if not added and chance.random() < 0.5:
        return f"sed -i '{edit.first_line},{edit.first_line + len(removed.splitlines()) - 1}d' {path}{ending}"
    script = f"p = {edit.path!r}\ns = open(p).read()\nold = {edit.old!r}\nassert old in s\n"
    if chance.random() < 0.15:  # a pattern, whose result cannot be worked out
        script += f"import re\nopen(p, 'w').write(re.sub(re.escape(old), lambda _: {edit.new!r}, s))"
    else:
        script += f"s = s.replace(old, {edit.new!r}, 1)\nopen(p, 'w').write(s)"
    return f"python3 - <<'PY'{ending}\n{script}\nPY"
