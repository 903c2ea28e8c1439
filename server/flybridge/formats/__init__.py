"""Import and export. A format is one module in `known/` and one line in `catalog.py`."""
