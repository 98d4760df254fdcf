"""What `task=` chooses. Each is a `Task`, whose module imports nothing slow."""
