"""Stops a loop that no rewrite could help, on the evidence of the start's own attempts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from google.adk.models import LlmRequest

from evalkit._util.errors import Exit, Halt
from evalkit._util.phrases import counted, listed
from evalkit.adk.agents.inventory import list_tools
from evalkit.adk.agents.probe import probe_app
from evalkit.adk.agents.texts import find_sharers, list_declarations
from evalkit.adk.models.attempt_context import AttemptContext
from evalkit.core.route import list_choices
from evalkit.core.text_ids import TextId
from evalkit.core.transcript import ModelCall, ToolCall
from evalkit.core.verdict import Attempt
from evalkit.loop import display
from evalkit.loop.record import Futile
from evalkit.loop.text_choice import TextChoice
from evalkit.loop.validation import placeholders
from evalkit.runner.exam import Run
from evalkit.store.records import Instructions

ENOUGH_ATTEMPTS = 10
"""Fewer say too little, unless they are a whole split."""
FEWEST_CRASHES = 3
"""A loop may be set on a case or two because the model's own mistake crashes them."""

_MARK = "evalkit-probe"


class FutileLoop(Halt):
    def __init__(self, stopped: Futile, message: str) -> None:
        super().__init__(f"The loop stops at its start, as {message}", Exit.BAD_INPUT)
        self.stopped = stopped


class StartCheck:
    def __init__(
        self, run: Run, baseline: Instructions, names: Sequence[str], choice: TextChoice
    ) -> None:
        self._run = run
        self._baseline = baseline
        self._targets = list(map(TextId.parse, names))
        self._inventory = list_tools(run.context.agent.app)
        self._choice = choice
        self._settled = False

    async def review(self, attempts: Sequence[Attempt], *, whole: bool) -> None:
        """Takes the start's attempts at a split so far. `whole` says that none is left."""
        attempts = [each for each in attempts if not each.transcript.error]
        if self._settled or not attempts or not (whole or len(attempts) >= ENOUGH_ATTEMPTS):
            return
        self._settled = whole
        self._check_crashes(attempts)
        if whole:
            self._check_used(attempts)
        if self._inventory.open_ended:  # or no code could replace a text
            for target in self._targets:
                await self._check_sent(target, attempts)

    def reaches(self, name: str, attempt: Attempt) -> bool:
        """Whether the attempt sent the text of this name to a model."""
        return bool(self._find_calls(TextId.parse(name), attempt))

    def _check_crashes(self, attempts: Sequence[Attempt]) -> None:
        transcripts = [each.transcript for each in attempts]
        asked = any(each.model_calls for each in transcripts)
        if not all(each.crash for each in transcripts) or (
            asked and len(attempts) < FEWEST_CRASHES
        ):
            return
        [(fault, _)] = Counter(str(each.fault) for each in transcripts).most_common(1)
        mend = "Mend that, and start a new run."
        for name in sorted(set().union(*map(placeholders, self._baseline.values()))):
            if f"`{name[1:-1]}`" in fault:  # as ADK quotes a variable that it cannot fill
                mend = (
                    f"ADK fills {name} in an instruction from the session's state. Give the cases "
                    f"that state, or write <{name[1:-1]}> if it is no placeholder."
                )
        raise FutileLoop(
            "crashing", f"every attempt crashes ({len(attempts)} so far). {fault}\n{mend}"
        )

    def _check_used(self, attempts: Sequence[Attempt]) -> None:
        unused = [
            t for t in self._targets if not any(self._find_calls(t, each) for each in attempts)
        ]
        fact = (
            f"no model is sent {listed([each.describe() for each in unused], 5)} "
            f"in any of {counted(len(attempts), 'attempt')}"
        )
        if unused == self._targets:
            called = sorted({c.agent for each in attempts for c in each.transcript.model_calls})
            mend = (
                f"Add cases that reach it, or set loop.agents to any of: {', '.join(called)}."
                if called
                else "A callback or a plugin answers in the model's place."
            )
            raise FutileLoop("unreachable", f"{fact}. {mend}")
        if unused and not self._choice.auto:  # a rewrite of another text may yet send cases its way
            display.warn_at_start(fact)

    async def _check_sent(self, target: TextId, attempts: Sequence[Attempt]) -> None:
        """The attempts cannot tell: a callback may put a copy of the same text in its place."""
        using = [each for each in attempts if self._find_calls(target, each)]
        for attempt in using:
            if not await self._is_replaced(target, attempt):
                return
        if using and self._choice.auto:
            if self._choice.rule_out(target.name):
                display.warn_at_start(f"code replaces {target.describe()}, so it is left alone")
        elif using:
            raise FutileLoop(
                "unreachable",
                f"no rewrite would reach the model: a callback, a plugin or other code replaces "
                f"{target.describe()}. Have that code add to the text that it finds, or use a "
                "{placeholder} for what it adds to an instruction. Then start a new run.",
            )

    async def _is_replaced(self, target: TextId, attempt: Attempt) -> bool:
        """Whether a marked text is surely gone from the request. No model or tool is called."""
        calls, transcript = self._find_calls(target, attempt), attempt.transcript
        if len({call.instruction for call in calls}) > 1:  # the first call is not like the rest
            return False
        made: list[ModelCall | ToolCall] = [*transcript.model_calls, *transcript.tool_calls]
        alone = any(each.started < calls[0].started for each in made)
        case, context = attempt.case, self._run.context
        if alone:  # it may need what the agents before it wrote
            case = case.model_copy(update={"state": transcript.state | case.state})
        seen: list[LlmRequest] = []
        app = probe_app(context.agent.app, calls[0].agent, seen, alone=alone)
        marked = self._baseline | {target.name: f"{self._baseline[target.name]}\n{_MARK}"}
        side = replace(context, under_test=replace(context.agent, app=app))
        with AttemptContext():
            await self._run.prepare_agent(marked, side)(case, 0)
        return bool(seen) and _lacks_mark(target, seen[0])

    def _find_calls(self, target: TextId, attempt: Attempt) -> list[ModelCall]:
        """Those that should hold the text."""
        calls = attempt.transcript.model_calls
        own = [call for call in calls if call.agent == target.agent]
        if target.kind == "description":  # ADK also tells an agent its own
            return [call for call in calls if target.agent in _offered(call)] or own
        if target.kind != "tool":
            return own
        agents = find_sharers(target, self._inventory)
        return [call for call in calls if call.agent in agents and target.tool in _offered(call)]


def _offered(call: ModelCall) -> set[str]:
    return set(list_choices(call.tools or ()))


def _lacks_mark(target: TextId, request: LlmRequest) -> bool:
    if target.kind == "tool" and all(d.name != target.tool for d in list_declarations(request)):
        return False
    config = request.config.model_dump(include={"system_instruction", "tools"})
    return _MARK not in str([config, request.model_dump(include={"contents"})])
