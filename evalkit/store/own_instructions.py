"""What the agent's own instructions were when the gate ran, for `task=install` to check."""

from evalkit.store.records import NoteData

KEY = "at the gate"
"""With a key, the note stays out of the reports."""


class OwnInstructions(NoteData):
    topic = "own_instructions"

    digests: dict[str, str]
    """By the name of the agent."""
