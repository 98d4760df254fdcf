"""The work behind `task=init`: what a project holds, and the files that describe its exam."""
