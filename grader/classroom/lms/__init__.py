"""The file formats of learning management systems (LMS)."""
