"""`task=sync` and `task=ui`, which work on the MLflow store."""
