"""The pytest session: plugin, collection, assertions, recordings and case runner."""
