"""What a shell is offered, asked for as the shells' scripts ask."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from flybridge.board.agents import presence
from tests.support.servers import FLYBRIDGE, flybridge


def in_bash(folder, line):
    """Through the script that `completion` prints."""
    script = f"""
        eval "$(flybridge completion bash)"
        COMP_WORDS=({shlex.join(line.split(" "))}) COMP_CWORD={line.count(" ")}
        _flybridge_completion flybridge
        printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    env = os.environ | {"PATH": f"{Path(FLYBRIDGE).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", script], cwd=folder, env=env, capture_output=True, encoding="utf-8", check=True
    )
    assert done.stderr == ""
    return done.stdout.strip().splitlines()


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
def test_bash_completes_commands_ids_and_names(client, project, tmp_path):
    assert in_bash(project, "flybridge show ") == []
    assert not (project / ".flybridge").exists()
    for subject in ("Jam", "Bread"):
        client.add(subject)
    for name in ("api", "web ui", "auth"):
        client.register_agent(name=name)
    presence.end(client.person, "auth")

    assert in_bash(project, "flybridge re") == ["resume", "reject", "reopen", "redo", "restore"]
    assert in_bash(project, "flybridge nonsense --j") == []
    assert in_bash(project, "flybridge undo ") == ["1", "2"]
    assert in_bash(project, "flybridge add Tea --after 2") == ["2"]
    assert in_bash(project, "flybridge send ") == ["api", "'web ui'"]
    assert in_bash(project, "flybridge diff --agent a") == ["api", "auth"]
    assert in_bash(tmp_path, f"flybridge --board {project / '.flybridge'} show ") == ["1", "2"]


def test_a_subject_stays_one_line_of_text(client, project):
    client.add("Jam\x1b[2J $(date)")
    asking = {"_FLYBRIDGE_COMPLETE": "zsh_complete", "COMP_WORDS": "flybridge show ", "COMP_CWORD": "2"}
    kind, value, words = flybridge(project, env=os.environ | asking).stdout.splitlines()
    assert (kind, value) == ("plain", "1")
    assert words.endswith("$(date) (pending)")
    assert "\x1b" not in words
