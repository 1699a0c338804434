"""The inner loops, compiled by Numba. Importing them is slow, so small jobs never do."""
