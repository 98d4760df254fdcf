"""Our judges as an MLflow scorer, and what MLflow's scorers take as our judges."""
