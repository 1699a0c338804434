"""What `tune all` adds to the textbook: all that reads labels to shape the model."""
