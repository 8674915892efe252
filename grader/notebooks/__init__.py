"""Notebook assignments: reading their source, and finding their questions in a submission."""
