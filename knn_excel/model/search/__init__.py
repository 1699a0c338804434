"""Finding neighbors: a shortlist proposes them, and one float64 judge settles the distances."""
