"""Records and pure rules. Nothing here touches a disk, a process or the network."""
