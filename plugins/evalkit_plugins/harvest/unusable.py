"""Why a conversation is skipped."""

from typing import Literal

Reason = Literal[
    "missing_rows",
    "unfinished",
    "truncated",
    "redacted",
    "not_text",
    "provider_error",
    "other_app",
    "not_recognised",
    "no_judge",
    "stopped",
]


class Unusable(Exception):
    """The conversation cannot be judged fairly."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason
