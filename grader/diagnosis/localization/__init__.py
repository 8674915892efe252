"""Fault localization: a search for small edits after which the public checks pass."""
