"""Errors that carry a message for the user instead of a traceback."""


class GraderError(Exception):
    """Invalid arguments, invalid course files or an internal error. Never a student's zero."""


class SubmissionError(GraderError):
    """One student's files cannot be read. Grading continues with the other students."""
