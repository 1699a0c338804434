"""Cells, DataFrames or ranges to a typed table that remembers where each cell was."""
