"""Marks for tests whose set-up a system does not allow."""

import os
import shutil
import sys

import pytest

deletes_open_files = pytest.mark.skipif(sys.platform == "win32", reason="Windows does not delete a file that is open")
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")


def not_under_wine(reason):
    return pytest.mark.skipif("WINEPREFIX" in os.environ, reason=f"Wine {reason}")
