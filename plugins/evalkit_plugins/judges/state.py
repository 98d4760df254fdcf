"""The judge of the state that a session ends in."""

from evalkit import Case, Grade, Judge, Transcript
from evalkit.grading import differences


class State(Judge):
    """The session's final state, against the keys that the case states."""

    name = "state"
    checks = ("final_state",)

    def skips(self, case: Case) -> str | None:
        return lacks_state(case)

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        return compare_state(case, transcript)


def lacks_state(case: Case) -> str | None:
    return None if case.final_state else "The case states no final_session_state."


def compare_state(case: Case, transcript: Transcript) -> Grade:
    """The share of the stated keys that end with the stated value."""
    assert case.final_state
    wrong = differences(case.final_state, transcript.state)
    return Grade(
        score=1 - len(wrong) / len(case.final_state),
        reasons=[f"Final state: {each}" for each in wrong] or ["The final state is as stated."],
    )
