"""Making a course: stubs, recorded cases, verification and releases."""
