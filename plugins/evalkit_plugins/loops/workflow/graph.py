"""The graph, and its nodes.

    seed -> host -> judge -> router -> done
             ^                 |
          publish <- proposer <+

The instructions live in session state. With several agents, each has a proposer of its own.
"""

from collections.abc import Callable
from typing import Any

from google.adk.agents import LlmAgent, RunConfig
from google.adk.events import Event, EventActions
from google.adk.runners import InMemoryRunner
from google.adk.workflow import FunctionNode, Workflow
from google.genai import types

from evalkit import Ending, Proposal, Study, Trial

FLAT_ROUNDS = 2
LEAST_MAX_CHARS = 4000
"""By default a rewrite has room for the starting text twice over, and at least for this."""

_NAME = "rewrite"


class Rounds:
    def __init__(self, study: Study, max_rounds: int, max_chars: int | None) -> None:
        self._study = study
        self._max_rounds = max_rounds
        start = study.syllabus.start.instructions
        self._limits = {
            name: max_chars or max(LEAST_MAX_CHARS, 2 * len(text)) for name, text in start.items()
        }
        self._agents = list(start)
        self._trials: dict[int, Trial] = {}
        self._best = 0
        self._ending: Ending | None = None

    def workflow(self) -> Workflow:
        seed, host, judge, router, publish, done = (
            FunctionNode(func=step, name=step.__name__)
            for step in (self.seed, self.host, self.judge, self.router, self.publish, self.done)
        )
        first, *rest = (node for n in range(len(self._agents)) for node in self._proposer(n))
        edges: list[Any] = [
            ("START", seed, host, judge, router),
            (router, {"improve": first, "stop": done}),
            (first, *rest, publish, host),
        ]
        return Workflow(name=_NAME, edges=edges)

    async def run(self) -> Ending:
        message = types.Content(role="user", parts=[types.Part(text="Begin.")])
        config = RunConfig(max_llm_calls=self._max_rounds * len(self._agents))
        async with InMemoryRunner(node=self.workflow(), app_name=_NAME) as runner:
            session = await runner.session_service.create_session(app_name=_NAME, user_id=_NAME)
            async for _ in runner.run_async(
                user_id=_NAME, session_id=session.id, new_message=message, run_config=config
            ):
                pass
        # ADK ends a workflow without a word when a route leads nowhere.
        if self._ending is None:
            raise RuntimeError("The workflow ended without reaching its `done` node.")
        return self._ending

    def seed(self) -> Event:
        instructions = dict(self._study.syllabus.start.instructions)
        return _event(candidate=0, instructions=instructions, rounds=0, flat=0)

    async def host(self, candidate: int, instructions: dict[str, str], rounds: int) -> Event:
        """Runs the agent on the cases. After a refusal that is free, as nothing has changed."""
        proposal = Proposal(candidate, instructions)
        fresh = candidate not in self._trials
        self._trials[candidate] = await self._study.examine(proposal, self._study.syllabus.train)
        return _event(rounds=rounds + 1, fresh=fresh)

    def judge(self, candidate: int, fresh: bool, flat: int) -> Event:
        """Weighs the judges' verdicts against those of the best round so far."""
        trial, best = self._trials[candidate], self._trials[self._best]
        if fresh and (candidate == 0 or not trial.failures or trial.score > best.score + 1e-9):
            self._study.keep(trial)
            self._best = candidate
            return _event(flat=0)
        if fresh:
            self._study.drop(trial, f"no better than the best round's {best.score:.2f}")
        return _event(flat=flat + 1)

    def router(self, candidate: int, rounds: int, flat: int) -> Event:
        """ADK puts no bound on a cycle, so every way out is here."""
        if not self._trials[candidate].failures:
            stop = "passed", "all its cases pass"
        elif flat < FLAT_ROUNDS and rounds < self._max_rounds:
            # A blocked or empty reply writes no output, and must not leave the last one standing.
            return _event("improve", **{_reply_key(n): "" for n in range(len(self._agents))})
        elif rounds > 1 and candidate == 0:
            stop = "refused", "every proposal of the coach's was refused"
        elif flat >= FLAT_ROUNDS:
            stop = "flat", f"{flat} rounds in a row were no better than the best"
        else:
            stop = "max_rounds", f"it reached loop.max_rounds={rounds}"
        return _event("stop", stopped=stop[0], explanation=stop[1])

    def publish(self, ctx: Any, candidate: int) -> Event:
        texts, objection = {}, ""
        for agent in self._study.choose_texts(self._trials[candidate]):
            n = self._agents.index(agent)
            texts[agent] = self._study.coach.read(ctx.state[_reply_key(n)])
            if (length := len(texts[agent])) > (limit := self._limits[agent]):
                objection = f"{agent} has {length} characters, over loop.max_chars={limit}"
        child = self._study.propose(self._trials[candidate], texts, objection=objection)
        if child is None:
            return _event()
        return _event(candidate=child.number, instructions=dict(child.instructions))

    def done(self, stopped: str, explanation: str) -> None:
        self._ending = Ending(self._trials[self._best].candidate, stopped, explanation)

    def _proposer(self, n: int) -> tuple[FunctionNode, LlmAgent]:
        """An agent's proposer, after the node whose output becomes its message."""
        coach, limit = self._study.coach, self._limits[self._agents[n]]

        def brief(candidate: int) -> str:
            trial, name = self._trials[candidate], self._agents[n]
            if name not in self._study.choose_texts(trial):
                trial = Trial(trial.candidate, [])  # a brief with no attempts reaches no model
            return coach.brief(trial, name)

        suffix = f"_{n + 1}" if n else ""
        proposer = LlmAgent(
            name=f"proposer{suffix}",
            model=coach.model,
            instruction=_literal(f"{coach.instruction} Use at most {limit} characters."),
            output_key=_reply_key(n),
        )
        return FunctionNode(func=brief, name=f"brief{suffix}"), proposer


def _event(route: str | None = None, /, **state: Any) -> Event:
    return Event(actions=EventActions(state_delta=state, route=route))


def _reply_key(n: int) -> str:
    return f"reply_{n}"


def _literal(text: str) -> Callable[[object], str]:
    """ADK fills the braces of a text, and leaves alone what a function returns."""
    return lambda context: text
