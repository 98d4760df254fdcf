"""Names in ADK's sessions that it does not promise. tests/adk fails when one changes."""

EVAL_SESSIONS = ("adk-eval-session-", "___eval___session___")
NO_CONTENT = "MODEL_RETURNED_NO_CONTENT"  # the error code of an empty reply
QUOTA_ERROR = "_ResourceExhaustedError"  # the exception for Gemini's 429
