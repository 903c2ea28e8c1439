"""Cursor, which gets the server only."""

from flybridge.hosts.host import Host

HOST = Host("cursor", "Cursor", rank=6)
