"""What a command line is known to write, and that it counts as read-only only where that is known."""

import os
import subprocess

import pytest

from flybridge.edits.new_content import rewritten
from flybridge.shell.effects import effects_of
from tests.support.projects import write

FILES = ("a.py", "b.py", "a b.txt", "lib/a.py", "lib/deep/c.go", "package.json", "web/package-lock.json")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="compares with bash")


@pytest.fixture
def folder(tmp_path):
    for path in FILES:
        write(tmp_path, path, "one one\ntwo (2)\na/b.c\n")
    return tmp_path


@pytest.mark.parametrize(
    "command",
    [
        r'grep -n "total\|tax" a.py',
        "git -C . status --short && git --no-pager log -3 | head",
        "cd lib; ls -la 2>&1 >/dev/null",
        "sed -n '1,20p;/def /p' a.py | nl -ba",
        "awk 'NR>=3 && NR<9' a.py | sort | uniq -c",
        'for f in *.py; do echo "$f > $(wc -l < "$f")"; done',
        "find . -name '*.py' -exec grep -l x {} + | xargs wc -l",
        "cat <<'EOF'\nrm a.py > b.py\nEOF",
        "timeout 5 bash -lc 'rg x'",
        "git switch -c topic",
    ],
)
def test_it_only_looks(command):
    assert effects_of(command).only_looks


@pytest.mark.parametrize(
    "command",
    [
        *("source ./gen.sh", ". ./gen.sh", "./cat a.py", "eval $x", "$EDITOR a.py", "make", "ls; (", "ls \0"),
        *("echo $(rm a.py)", 'echo "`rm a.py`"', "cat <(rm a.py)", "X=$(make) ls", "cat <<EOF\n$(make)\nEOF"),
        *(
            "cat <<EOF\n`make`\nEOF",
            "cat <<EOF | sh\nmake\nEOF",
            "ls > $out",
            "> a.py",
            "{ ls; } >> a.py",
            "ls &> a.py",
        ),
        *("sed -n 'w out' a.py", "sed 's/a/b/e' a.py", "sed -f script a.py", "sort -o a.py a.py", "uniq a.py b.py"),
        *("awk '{print > \"x\"}' a.py", "awk -i inplace 1 a.py", "rg --pre make x", "git diff --output=a.py"),
        *("find . -delete", "find . -exec rm {} ;", "ls | xargs rm", "git stash", "git -C lib checkout main"),
        *("gh pr checkout 7", "env -S 'rm a.py'", "if true; then rm a.py; fi", "f() { rm a.py; }; f"),
    ],
)
def test_it_may_write(command):
    assert not effects_of(command, "/project").only_looks


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("cd lib && echo x > a.py", ["lib/a.py"]),
        ("(cd lib && make); echo x > a.py", ["a.py"]),
        ("ls | sort | head\nsed -i s/x/y/ a.py 2>&1", ["a.py"]),
        ("cd $somewhere && echo x > a.py", []),
        ("cat a.py | tee -a b.py 'a b.txt'", ["b.py", "a b.txt"]),
        (r"rm a\ b.txt", ["a b.txt"]),
        ("rm *.py", ["a.py", "b.py"]),
        ("rm '*.py'", []),
        ("rm -r lib", ["lib/a.py", "lib/deep/c.go"]),
        ("cp a.py lib/", ["lib/a.py"]),
        ("git mv a.py b.py", ["a.py", "b.py"]),
        ('f=lib/a.py; sed -i "" -e 1d "$f"', ["lib/a.py"]),
        ("for f in a b; do perl -pi -e s/x/y/ $f.py; done", ["a.py", "b.py"]),
        ("find lib -type f -name '*.go' -exec sed -i 1d {} +", ["lib/deep/c.go"]),
        ("grep -rl x . | xargs sed -i 1d", []),
        ("uv run ruff format lib && pytest b.py", ["lib/a.py"]),
        ("gofmt -l .", []),
        ("go fmt ./...", ["lib/deep/c.go"]),
        ("npm install x", ["package.json", "web/package-lock.json"]),
        ("git restore --staged a.py", []),
        ("git apply <<'EOF'\n--- a/b.py\n+++ b/b.py\nEOF", ["b.py"]),
        ("python3 -c \"print(open('a.py').read()); open('b.py', 'w').write(str(1))\"", ["b.py"]),
        ("python3 fix.py a.py", []),
    ],
)
def test_the_files_that_it_names_as_written(folder, command, named):
    writes = effects_of(command, str(folder)).writes
    assert [path for path in FILES if any(write.covers(str(folder / path)) for write in writes)] == named


@pytest.mark.parametrize(
    "command",
    [
        "cat > a.py <<'EOF'\n\n  $x `y` \\n\n\nEOF",
        "cat <<EOF >> a.py && ls\n    indented\nEOF",
        "cat > a.py <<-END\n\tone\n\tEND",
        "cat > a.py <<'EOF'\nEOF",
        'echo \'x\' "y \\" z" >> a.py; echo >> a.py',
        'v=1; echo "a\n\n  $v b" > a.py',
        "printf 'a\\tb\\n' >> a.py",
        "sed -i 's/one/1/' a.py",
        "sed -i 's/one/1/g; s/two (2)/2\\n\\&/' a.py",
        r"sed -i -E -e 's|two \(2\)|x|' -e 's/a\/b\.c/y/' a.py",
        r"sed -i 's/^\(o[a-z]*\) .*$/<\1&>/; 3s/[[:alpha:]]\+/x/g' a.py",
        "sed -i -E 's/(one|two) \\(?/\\1-/' a.py",
        "sed -i '1d;3d' a.py",
        "sed -i '/two/,$d' a.py",
        "sed -i -e '2a added; too' a.py",
        "sed -i '/^two/i\\    before' a.py",
        "perl -pi -e 's/(o)ne/${1}& /g' a.py",
        "perl -0pi -e 's/one\\ntwo/x/' a.py",
        "python3 -c \"import re; s = open('a.py').read(); "
        "s = re.sub('^t.*', 'x', s, flags=re.M); open('a.py', 'w').write(s)\"",
        "python3 - <<'PY'\np = 'a.py'\ns = open(p).read()\nold = '''one\ntwo'''\nassert old in s\n"
        "s = s.replace(old, old + '!').replace('one', 'x', 1)\nwith open(p, 'w') as f:\n    f.write(s)\nPY",
        "python3 - <<'PY'\nimport pathlib\ndef sub(p, a, b):\n    f = pathlib.Path(p)\n"
        "    f.write_text(f.read_text().replace(a, b))\nfor a, b in [('one', '1'), ('two', '2')]:\n"
        "    sub('a.py', a, b)\nPY",
    ],
)
def test_what_it_spells_out_is_what_bash_writes(folder, command):
    file = folder / "a.py"
    rewrites = [step for write in effects_of(command, str(folder)).writes for step in write.rewrites]
    predicted = rewritten(file.read_bytes(), rewrites)
    subprocess.run(["bash", "-c", command], cwd=folder, check=True, capture_output=True)
    assert predicted == file.read_bytes()


@pytest.mark.parametrize("command", ["sed -i 'N;d' a.py", "sed -i -E 's/(o+)+x//' a.py", "cat > a.py <<EOF\n$x\nEOF"])
def test_what_it_does_not_spell_out_is_not_guessed(command):
    assert [write.rewrites for write in effects_of(command, "/project").writes] == [None]
