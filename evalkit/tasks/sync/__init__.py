"""`task=sync`, which brings MLflow up to date with the run folders."""
