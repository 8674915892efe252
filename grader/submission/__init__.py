"""Reading what a student handed in. Nothing here runs it."""
