"""docs/tools.md says what the code does."""

import re
from pathlib import Path
from string import Template

from flybridge.tools import guidance
from tests.tools.reference import PAGE, current_page

TEXT = PAGE.read_text(encoding="utf-8")


def test_the_reference_is_current():
    assert current_page() == TEXT, "run `python -m tests.tools.reference`"


def test_every_template_is_listed_with_its_values():
    for file in Path(guidance.__file__).with_name("templates").iterdir():
        [row] = [line for line in TEXT.splitlines() if line.startswith("|") and f"`{file.name}`" in line]
        assert set(re.findall(r"`\$(\w+)`", row)) == set(Template(file.read_text(encoding="utf-8")).get_identifiers())


def test_the_python_example_prints_what_is_shown(project, monkeypatch, capsys):
    code, shown = re.search(r"(?s)```python\n(.*?)```\s*```text\n(.*?)```", TEXT).groups()
    monkeypatch.chdir(project)
    exec(code, {})
    assert capsys.readouterr().out == shown
