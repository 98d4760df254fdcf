"""Plumbing that knows nothing of exams: errors, files, the terminal, masking."""
