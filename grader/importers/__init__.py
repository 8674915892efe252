"""`grader import`: turning the assignments of other tools into exercises."""
