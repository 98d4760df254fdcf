"""`task=doctor`: checks the set-up before anything is spent."""
