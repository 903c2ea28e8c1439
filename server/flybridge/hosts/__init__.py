"""Agent hosts. Each is a package that turns its host's settings, payloads and transcripts into our own types.

No other folder names a host or one of its tools. The rest of the code finds a host's parts through `registry`.
"""
