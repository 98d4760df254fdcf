"""The data of an exam, what a plugin implements, and the statistics. No ADK and no MLflow."""
