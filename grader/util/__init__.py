"""General utilities that know nothing about courses or grading."""
