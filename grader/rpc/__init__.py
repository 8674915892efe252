"""The messages between the judge and a worker, and their encoding."""
