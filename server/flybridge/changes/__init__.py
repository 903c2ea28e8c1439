"""Who changed each line: agents' calls, the versions of files, the grades of evidence, and changing the tree safely."""
