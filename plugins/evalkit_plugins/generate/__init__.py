"""The work behind `task=generate`."""
