"""Runs inside a fresh network namespace: hands a loopback listener out to the test, then runs the host."""

import socket
import subprocess
import sys

channel, port, *command = sys.argv[1:]
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
test = socket.socket(fileno=int(channel)) if channel.isdigit() else socket.socket(socket.AF_UNIX)
with socket.create_server(("127.0.0.1", int(port))) as listener, test:
    if not channel.isdigit():
        test.connect(channel)  # tmux hands no descriptor down
    socket.send_fds(test, [b"."], [listener.fileno()])
sys.exit(subprocess.run(command, check=False).returncode)
