"""Sparing one of Flybridge's own processes the search for pydantic's plugins."""

import sys
from types import ModuleType

_LOADER = "pydantic.plugin._loader"


class _NoPlugins(ModuleType):
    def get_plugins(self) -> tuple[()]:
        return ()

    def __getattr__(self, name: str) -> object:
        """A later pydantic may want more of its loader, and then gets the real one."""
        if name.startswith("__"):
            raise AttributeError(name)
        from importlib import import_module

        if sys.modules.get(_LOADER) is self:
            del sys.modules[_LOADER]
        return getattr(import_module(_LOADER), name)


def skip_search() -> None:
    """For an entry point, never for a program that imports Flybridge.

    The search reads every installed package's metadata. With PYDANTIC_DISABLE_PLUGINS the loader still imports
    `importlib.metadata`, which is most of the cost, and the project's checks would inherit the variable.
    """
    sys.modules.setdefault(_LOADER, _NoPlugins(_LOADER))
