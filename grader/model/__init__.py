"""The data model: courses, settings, submissions and results."""
