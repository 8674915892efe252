"""The instructor's HTML report and its statistics."""
