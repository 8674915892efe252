"""`grader mark`: a local web server for marking answers and settling reviews."""
