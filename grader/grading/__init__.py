"""Grading of one submission: scoring, redaction and caching."""
