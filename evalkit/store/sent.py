"""Which attempts have reached a remote agent. It is noted first, so that it outlives a kill."""

from evalkit.store.history import History
from evalkit.store.records import NoteData


class Sent(NoteData):
    topic = "sent"

    exam: str
    case: str
    repeat: int

    @property
    def key(self) -> str:
        return f"{self.exam}/{self.repeat}/{self.case}"


def list_unfinished(history: History) -> list[str]:
    """The cases that a resume sends again, although the agent may have acted on them."""
    cases = []
    for sent in history.read_all(Sent):
        stored = history.attempt(history.exams[sent.exam], sent.case, sent.repeat)
        if stored is None or stored.transcript.error:
            cases.append(sent.case)
    return list(dict.fromkeys(cases))
