"""The manual agrees with the product."""

import re
from pathlib import Path

import pytest

from flybridge_tui.dashboard.keys import KEYS

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_ci_runs_the_test_command_of_the_readme():
    [command] = [line for line in text_of("README.md").splitlines() if "bin/pytest" in line]
    assert command in text_of(".ci/run")


def test_the_dashboard_page_lists_every_key():
    rows = re.findall(r"(?m)^\| (.+) \| `(\w+)` \| (.+) \|$", text_of("docs/dashboard.md"))
    listed = {name: (",".join(re.findall(r"`(.+?)`", keys)), words) for keys, name, words in rows}
    assert listed == {key.name: (key.default, key.help) for key in KEYS.values()}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text_of(page))):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)$", text_of(file))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
