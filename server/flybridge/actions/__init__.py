"""What can be done to a board, one folder per subject. The only code that changes one."""
