"""Finds the response that an evalset has recorded for a call."""

from typing import Any

from evalkit.adk.tools.adk_private import CONFIRMATION_REPLIES
from evalkit.core.alignment import differences
from evalkit.core.case import Case
from evalkit.core.stubs import Stub


class Recordings:
    """One attempt's. Repeated calls get their responses in order, and the last one repeats."""

    def __init__(self, case: Case) -> None:
        self._calls = [
            (turn, call.name, Stub(when=call.args or {}, returns=call.response))
            for turn, each in enumerate(case.turns)
            for call in each.recorded
            if call.response not in CONFIRMATION_REPLIES
        ]
        self._used: set[int] = set()

    @property
    def names(self) -> set[str]:
        return {name for _, name, _ in self._calls}

    def find(self, name: str, args: dict[str, Any], turn: int) -> Stub | None:
        """The best fit: by its arguments, then by its turn, then the first that is unused."""

        def rank(n: int) -> tuple[int, ...]:
            its_turn, _, stub = self._calls[n]
            used = n in self._used
            nearness = (its_turn > turn, abs(turn - its_turn))
            return (-len(stub.when), *nearness, used, -n if used else n)

        fitting = [
            n
            for n, (_, its_name, stub) in enumerate(self._calls)
            if its_name == name and not differences(stub.when, args)
        ]
        return self._calls[min(fitting, key=rank)][2] if fitting else None

    def use(self, stub: Stub) -> bool:
        """Notes that the stub has answered. False if it is none of these."""
        places = {n for n, (_, _, each) in enumerate(self._calls) if each is stub}
        self._used |= places
        return bool(places)
