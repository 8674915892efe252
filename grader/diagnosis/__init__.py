"""Explanations of failed cases: messages, known mistakes and generic diagnoses."""
