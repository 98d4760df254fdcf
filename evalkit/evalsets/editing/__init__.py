"""Changes a user's files in place. Whatever is not changed stays as it was typed."""
