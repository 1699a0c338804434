"""A result as sheets, terminal text, JSON and DataFrames. Never recomputes a number."""
