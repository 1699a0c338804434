"""Arrays to a frozen result. Never sees a cell or a file."""
