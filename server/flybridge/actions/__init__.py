"""What can be done to a board, one module per family. The only code that changes one."""
