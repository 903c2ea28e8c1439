"""Import and export. A format is one module here and one line in `catalog.py`."""
