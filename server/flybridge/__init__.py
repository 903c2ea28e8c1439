"""Flybridge: a shared task board for coding agents.

Names load on first use, because a hook imports this package around every tool call and cannot afford pydantic.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.manager import TaskManager
    from flybridge.model.errors import FlybridgeError
    from flybridge.model.task import Task

__all__ = ["FlybridgeError", "Task", "TaskManager", "__version__"]
__version__ = "0.3.0"

_MODULES = {
    "TaskManager": "flybridge.manager",
    "Task": "flybridge.model.task",
    "FlybridgeError": "flybridge.model.errors",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'flybridge' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_MODULES[name]), name)
