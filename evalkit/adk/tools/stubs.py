"""The answerers whose answers are written down: stubs, and an evalset's recorded responses."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from evalkit.adk.tools.adk_private import CONFIRMATION_REPLIES
from evalkit.adk.tools.chain import Call, Rest
from evalkit.core.alignment import differences
from evalkit.core.case import Case
from evalkit.core.stubs import Stub, Stubs
from evalkit.core.transcript import ToolCall


class StubAnswers:
    """A case's stubs or a run's, for one attempt."""

    def __init__(self, stubs: Stubs) -> None:
        self._stubs = stubs
        self._used: Counter[tuple[str, int]] = Counter()

    async def __call__(self, call: Call, rest: Rest) -> Any:
        if (n := self._take(call.record)) is None:
            return await rest(call)
        try:
            return await call.answer_with(self._stubs[call.name][n])
        finally:
            if not call.record.stubbed:  # it was malformed, or is yet to be confirmed
                self._used[call.name, n] -= 1

    def take(self, call: ToolCall) -> Stub | None:
        n = self._take(call)
        return None if n is None else self._stubs[call.name][n]

    def _take(self, call: ToolCall) -> int | None:
        """The place of the first that fits and is not used up. This counts as a use."""
        for n, stub in enumerate(self._stubs.get(call.name, ())):
            if stub.fits(call.args) and self._used[call.name, n] != stub.times:
                self._used[call.name, n] += 1
                return n
        return None


class Recordings:
    """One attempt's. Repeated calls get their responses in order, and the last one repeats."""

    def __init__(self, case: Case, read_turn: Callable[[], int] = lambda: 0) -> None:
        self._calls = [
            (turn, call.name, Stub(when=call.args or {}, returns=call.response))
            for turn, each in enumerate(case.turns)
            for call in each.recorded
            if call.response not in CONFIRMATION_REPLIES
        ]
        self._read_turn = read_turn
        self._used: set[int] = set()

    async def __call__(self, call: Call, rest: Rest) -> Any:
        stub = self.find(call.name, call.record.args, self._read_turn())
        if stub is None or call.contained:
            return await rest(call)

        async def answer() -> Any:
            self.use(stub)
            return await call.withhold("recording", lambda: call.play(stub))

        return await call.after_checks(answer)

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

    def use(self, stub: Stub) -> None:
        self._used |= {n for n, (_, _, each) in enumerate(self._calls) if each is stub}
