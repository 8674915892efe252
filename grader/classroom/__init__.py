"""Grading a class: from an LMS download to a gradebook."""
