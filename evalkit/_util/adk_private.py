"""Names that ADK uses without promising them. tests/adk fails when one changes.

They are spelt out here, so that reading a file or a row need not import ADK.
"""

FRAMEWORK_CALLS = ("adk_request_confirmation", "adk_request_credential")
"""ADK makes these calls itself, and leaves them out of a trajectory."""

EVAL_SESSION = "adk-eval-session-"
"""How a session's id begins if it is an exam's, and not a real conversation."""

NO_CONTENT = "MODEL_RETURNED_NO_CONTENT"
"""The error code of an empty reply."""

TOOLSET_CACHE = "_use_invocation_cache"
"""Whether a toolset lists its tools only once in a turn. From ADK 2.15 an argument sets it."""
