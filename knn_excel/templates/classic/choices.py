"""What the classic templates offer, and how far they go."""

METRICS = ("Euclidean", "Manhattan")
SCALINGS = ("zscore", "minmax", "robust", "none")
LISTED = 15  # nearest rows, on the first sheet
MOST_CLASSES = 10
MOST_HELD_OUT = 100  # each of these is measured against each other one
