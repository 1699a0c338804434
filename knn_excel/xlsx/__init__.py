"""Files: bytes to cells, and new sheets into a package. Knows nothing of kNN."""
