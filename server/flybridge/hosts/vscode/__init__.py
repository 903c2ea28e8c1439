"""VS Code, which gets the server only."""

from flybridge.hosts.host import Host

HOST = Host("vscode", "VS Code", program="code", rank=7)
