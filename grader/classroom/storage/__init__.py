"""The stored formats of an output directory."""
