"""Worker processes, for foreign environments and for whole runs."""
