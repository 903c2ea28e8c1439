"""One module per host, each with a `HOST`. Hooks import these, so they keep to `json`, `os` and `re`."""
