"""Where a run took place, and which options narrow it unseen."""

import json
import shutil

import pytest

from flybridge.hosts.transcript_entries import Call, Result
from flybridge.hosts.transcript_reader import reader_for
from flybridge.sessions.test_runs.places import placed
from flybridge.sessions.test_runs.tracker import Tracker
from tests.support.projects import commit_all, git, write

PASSED = "2 passed in 0.10s"
PLACES = {
    "here": [
        "cd api && pytest --junitxml /tmp/report.xml --basetemp /tmp/tests",
        'cd "$(git rev-parse --show-toplevel)" && pytest',
        "ROOT=$(pwd); cd /tmp; cd $ROOT/api; pytest",
        'cd "$CLAUDE_PROJECT_DIR" && pytest',
        "(cd /other && ls); pytest $FILES",
        "cd /other; cd -; pytest",
        "pushd /other; popd; pytest",
        "cd api && pytest ../tests",
        "/other/.venv/bin/python -m pytest",
        "conda run --prefix /opt/env pytest",
        "docker exec api sh -c 'cd /app && pytest /app/tests'",
        "go test -coverprofile /tmp/cover.out ./...",
        "cp -r packages/a packages/b && cd packages/b && npm test",
        "cd /template && cp -r . $CLAUDE_PROJECT_DIR/api && cd $CLAUDE_PROJECT_DIR/api && pytest",
        "cp -r . tmp/copy && pytest",
        "git stash && git pull && git stash pop && pytest",
    ],
    "elsewhere": [
        "cd /other && pytest",
        "cd ../copy && make check",
        "bash -c 'cd /other; pytest'",
        "cd /other && cd $(git rev-parse --show-toplevel) && pytest",
        "make -C /other test",
        "go -C /other test ./...",
        "env -C /other pytest",
        "uv run --directory /other pytest",
        "npm --prefix /other test",
        "cargo test --manifest-path=/other/Cargo.toml",
        "pytest --rootdir /other",
        "pytest -q /other/tests",
        "pytest --verbose ../copy/tests/test_cart.py::test_tax",
        "cd inner/api && pytest",
        "pytest inner/tests",
        "cp -r . tmp/copy && cd tmp/copy && pytest",
        "cp -a ./* old/ && (cd old/api && pytest); rm -rf old",
        "cp -R -t old $PWD/. && pytest old/tests",
        "cp -r src tests pyproject.toml .tmp/try && make -C .tmp/try test",
        "rsync -a ./ old --exclude old && cd old && pytest",
        "git archive HEAD | tar -x -C old && cd old && pytest",
        "tar cf - --exclude old . | tar xf - -C old; cd old; pytest",
        "git checkout-index -a --prefix=old/ && cd old && pytest",
        "git worktree add --detach gone HEAD && (cd gone && pytest); git worktree remove gone",
    ],
    "unknown": ["bash -i", 'cd "$(mktemp -d)" && pytest', "make -C $COPY test"],
    "stash": ["git stash -u -q && pytest -q | tail -1; git stash pop -q"],
}


def test_a_runs_place_is_read_from_its_line(run_of, project):
    write(project, "cart.py", "A = 1\n")
    commit_all(project)
    git(project, "worktree", "add", "--detach", "inner", "HEAD")
    expected = {line: place for place, lines in PLACES.items() for line in lines}
    assert {line: placed(run_of(line, PASSED), project)[1] for line in expected} == expected


def test_a_copy_is_known_by_its_files_and_a_package_with_like_names_is_none(run_of, project, tmp_path):
    for folder in (".", "packages/old"):
        for name in ("README.md", "package.json", "tests/cart.test.js"):
            write(project, f"{folder}/{name}", "The same everywhere\n")
    commit_all(project)
    shutil.copytree(project, tmp_path / "snapshot")
    shutil.copytree(tmp_path / "snapshot", project / "with_git")
    shutil.copytree(tmp_path / "snapshot", project / "var/before", ignore=shutil.ignore_patterns(".*"))
    shutil.copytree(project / "packages/old", project / "packages/new")
    write(project, "var/before/tests/cart.test.js", "Changed in the copy\n")
    expected = {
        **dict.fromkeys(("with_git", "var/before", "var/before/packages/old"), "elsewhere"),
        **dict.fromkeys(("tests", "var", "packages/old", "packages/new"), "here"),
    }
    assert {folder: placed(run_of(f"cd {folder} && npm test", PASSED), project)[1] for folder in expected} == expected


def test_a_whole_run_elsewhere_does_not_widen_a_narrow_one_here(run_of, project):
    run, place = placed(run_of("pytest -k tax; cd /other; pytest", PASSED), project)
    assert (run.narrowed, place) == (True, "here")


def claude_line(folder):
    block = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "pytest"}}
    message = {"id": "m", "model": "some", "content": [block], "usage": {"input_tokens": 1, "output_tokens": 1}}
    return "claude", {"type": "assistant", "cwd": folder, "message": message}


def codex_call(folder):
    arguments = json.dumps({"cmd": "pytest", "workdir": folder})
    payload = {"type": "function_call", "name": "exec_command", "call_id": "1", "arguments": arguments}
    return "codex", {"type": "response_item", "payload": payload}


def codex_script(folder):
    script = f'await tools.exec_command({{cmd: "pytest", workdir: {json.dumps(folder)}}})'
    payload = {"type": "custom_tool_call", "name": "exec", "call_id": "1", "input": script}
    return "codex", {"type": "response_item", "payload": payload}


def codex_item(folder):
    item = {"type": "CommandExecution", "id": "1", "command": ["bash", "-lc", "pytest"], "cwd": f"file://{folder}"}
    return "codex", {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}


@pytest.mark.parametrize("line_in", [claude_line, codex_call, codex_script, codex_item])
def test_a_call_starts_in_the_folder_that_its_transcript_tells(line_in, project):
    for folder, place in ((project / "api", "here"), (project.parent / "copy", "elsewhere")):
        host, line = line_in(str(folder))
        entries = reader_for(host).of(project / "session.jsonl", "", {}).read(json.dumps(line).encode())
        tracker = Tracker()
        tracker.take(next(entry for entry in entries if isinstance(entry, Call)))
        assert placed(tracker.take(Result(None, "1", False, PASSED)), project)[1] == place


@pytest.mark.parametrize(
    ("line", "narrowed"),
    [
        ("PYTEST_ADDOPTS='--ignore=tests/test_clamp.py' pytest -q", True),
        ("export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS -k 'not clamp'\"; make test", True),
        ("env PYTEST_ADDOPTS=--lf bash -c 'make check'", True),
        ("pytest -o 'addopts=--ignore=tests/test_clamp.py'", True),
        ("pytest --override-ini=testpaths=tests/unit", True),
        ("GOFLAGS=-run=TestTax go test ./...", True),
        ("jest --testPathIgnorePatterns=clamp", True),
        ("PYTEST_ADDOPTS='-q --tb short' pytest -o addopts=", False),
        ("PYTEST_ADDOPTS=--lf true; pytest", False),
        ("GOFLAGS=-mod=mod go test ./...", False),
    ],
)
def test_options_in_variables_and_settings_narrow_a_run(run_of, line, narrowed):
    assert run_of(line, PASSED).narrowed == narrowed


def test_a_variable_ends_with_the_call_that_exports_it():
    tracker = Tracker()
    tracker.take(Call(None, "1", "Bash", "export PYTEST_ADDOPTS=--lf", shell=True))
    tracker.take(Call(None, "2", "Bash", "pytest", shell=True))
    assert not tracker.take(Result(None, "2", False, PASSED)).narrowed


@pytest.mark.parametrize(
    ("opening", "typed", "narrowed", "place"),
    [
        ("bash", ["export PYTEST_ADDOPTS='-k tax'", "ls", "pytest"], True, "here"),
        ("bash", ["export GOFLAGS=-run=Tax", "make check"], True, "here"),
        ("PYTEST_ADDOPTS=--lf bash -l", ["pytest"], True, "here"),
        ("bash", ["pytest -k tax"], True, "here"),
        ("bash", ["export PYTEST_ADDOPTS=-q", "pytest"], False, "here"),
        ("bash", ["cd /other", "pytest"], False, "elsewhere"),
    ],
)
def test_a_shell_that_codex_keeps_open_keeps_its_variables_and_its_folder(project, opening, typed, narrowed, place):
    running = "Process running with session ID 7\nOutput:\n"
    calls = [("exec_command", {"cmd": opening, "tty": True, "workdir": str(project)}, running)]
    calls += [("write_stdin", {"session_id": 7, "chars": f"{line}\n"}, running) for line in typed]
    calls += [("write_stdin", {"session_id": 7, "chars": "exit\n"}, f"Process exited with code 0\nOutput:\n{PASSED}")]
    reader, tracker, runs = reader_for("codex").of(project / "session.jsonl", "", {}), Tracker(), []
    for number, (tool, arguments, output) in enumerate(calls):
        made = {"type": "function_call", "name": tool, "arguments": json.dumps(arguments)}
        for payload in (made, {"type": "function_call_output", "output": output}):
            line = {"type": "response_item", "payload": payload | {"call_id": str(number)}}
            runs += filter(None, map(tracker.take, reader.read(json.dumps(line).encode())))
    [(run, found)] = (placed(run, project) for run in runs)
    assert (run.result, run.narrowed, found) == ("passed", narrowed, place)
