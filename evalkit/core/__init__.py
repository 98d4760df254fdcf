"""The data of an exam: cases, transcripts and verdicts. No ADK and no MLflow."""
