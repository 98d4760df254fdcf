"""A conversation's events become a case and a transcript, or the reason why they cannot."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from evalkit._util.digest import digest
from evalkit.core.case import Case
from evalkit.core.transcript import Transcript
from evalkit_plugins.harvest.events import LoggedEvent, has_lost_text
from evalkit_plugins.harvest.logged_turn import LoggedTurn, Unusable


class Conversation:
    def __init__(self, events: Sequence[LoggedEvent]) -> None:
        self._events = events
        self._first = next((each for each in events if not each.parent), events[0])
        self.app = next((each.app for each in events if each.app), "")
        self.session = self._first.parent or self._first.session
        # With the first invocation, because a client may use a session id again.
        identity = [
            self.app,
            self._first.user,
            self.session,
            self._first.invocation or self._first.at,
        ]
        self.id = f"harvest_{digest(identity)}"

    def provenance(self) -> dict[str, Any]:
        """Enough to find the rows again."""
        own = [each for each in self._events if not each.parent]
        found = {
            "app": self.app,
            "session_id": self.session,
            "invocation_ids": list(dict.fromkeys(e.invocation for e in own if e.invocation)),
            "started": datetime.fromtimestamp(self._first.at, UTC).isoformat(),
            "unknown_state": self._first.data.get("unknown_state"),
        }
        return {key: value for key, value in found.items() if value}

    def rebuild(self) -> tuple[Case, Transcript]:
        """Raises `Unusable`. As in an exam, the agent's first fault ends the conversation."""
        invocations = _split_turns(self._events)
        opening = invocations[0]
        if any(request.data["has_history"] for request in opening.of("LLM_REQUEST")[:1]):
            raise Unusable("missing_rows", "It began before the first of these rows.")
        state = opening.state("INVOCATION_STARTING", "USER_MESSAGE_RECEIVED")
        if has_lost_text(state):
            raise Unusable("truncated", "Part of the initial state was not logged.")
        turns, transcript = [], Transcript(started=self._first.at)
        for invocation in invocations:
            turns.append(turn := invocation.turn())
            transcript.fault = invocation.fault()
            transcript.turns.append(invocation.exchange(turn.user, whole=not transcript.fault))
            transcript.latency += invocation.events[-1].at - invocation.events[0].at
            final = invocation.state("INVOCATION_COMPLETED")
            transcript.state = {k: v for k, v in final.items() if not has_lost_text(v)}
            if transcript.fault:
                break
        user = self._first.user or "user"
        return Case(id=self.id, turns=turns, state=state, user_id=user), transcript


def _split_turns(events: Sequence[LoggedEvent]) -> list[LoggedTurn]:
    found: dict[object, list[LoggedEvent]] = defaultdict(list)
    current: object = None
    for event in events:
        if not event.parent:
            opens = event.type == "USER_MESSAGE_RECEIVED"
            current = event.invocation or (len(found) if opens else current)
        found[current].append(event)
    return [LoggedTurn(each) for each in found.values()]
