"""Changing the project's own cases and stubs from the page."""
