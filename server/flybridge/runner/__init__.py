"""Starting hosts on tasks, and seeing each task through. Only the person's commands and keys come here."""
