"""The hosts open each session with the same requests, so that the answers to one serve the next."""

import pytest

from tests.hosts.real.copilot import Copilot
from tests.hosts.real.model import Model
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.programs import Claude, Codex, Gemini

pytestmark = pytest.mark.real_host


@pytest.mark.parametrize("host", [Claude, Codex, Gemini, OpenCode, Copilot], ids=lambda one: one.name, indirect=True)
def test_a_second_session_needs_no_new_answer_and_has_the_tools(host, scratch_home):
    def kept():
        return {file: file.stat().st_mtime_ns for file in scratch_home.rglob("openings/*")}

    host.run(Model({"ROOT": ["done"]}))
    first = kept()
    host.run(model := Model({"ROOT": ["done"]}))
    assert len(first) >= 2
    assert kept() == first
    assert "execute_task" in model.requests["ROOT"][0]
