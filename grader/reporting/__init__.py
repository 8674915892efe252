"""Rendering of results. Nothing in this package executes student code."""
