"""Timings and accuracy beside peers. Run each from the project's folder; see docs/speed.md."""
