"""The student's tools: watch, the notebook check, hints, reports and packing."""
