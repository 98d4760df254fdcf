"""Statistics: what many attempts amount to, and how sure that is."""
