"""The names by which a host is known. Each host's package has one `Host`, called `HOST`, in its `__init__.py`."""

SERVER = "flybridge"  # the name of our MCP server in every host's settings


class Host:
    """A program that runs coding agents."""

    def __init__(self, name: str, title: str, *, program: str = "", tool_prefix: str = "", rank: int = 99) -> None:
        self.name = name  # the name of its package, which is also what `--host` takes and what the board stores
        self.title = title  # shown to the person
        self.program = program or name  # the executable on the PATH
        self.tool_prefix = tool_prefix  # what the host puts before the name of one of our MCP tools
        self.rank = rank  # its place where the dashboard lists all hosts, lowest first
