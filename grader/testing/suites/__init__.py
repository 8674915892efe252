"""Ordinary pytest, unittest and doctest suites, which import the module under test."""
