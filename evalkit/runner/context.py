"""Everything that a run needs, built and checked before the first model call."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from evalkit._util.errors import BadInput
from evalkit.adk.agents.in_process import InProcessTarget, earlier_events
from evalkit.adk.agents.services import Services
from evalkit.adk.agents.target import Target
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.agents.user import FixedUser, User
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.tools.policy import ToolPolicy
from evalkit.core.case import Case
from evalkit.parts.world import World
from evalkit.runner import assertion_checks
from evalkit.runner.judging import JudgeSet
from evalkit.store.agent_version import AgentVersion
from evalkit.store.records import Instructions

if TYPE_CHECKING:
    from evalkit.adk.agents.simulated_user import SimulatedUser
    from evalkit.remote.agent import RemoteAgent


class NothingToGrade(BadInput):
    def __init__(self, message: str, skipped: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.skipped = skipped
        """What each case lacks."""


@dataclass(frozen=True)
class RunContext:
    world: World
    models: ModelAccess
    judge_set: JudgeSet
    under_test: AgentUnderTest | None = None
    """The agent in this process. `None` where it is `remote`, or only transcripts are judged."""
    tools: ToolPolicy = field(default_factory=ToolPolicy)
    services: Services = field(default_factory=Services)
    version: AgentVersion | None = None
    """That of the agent."""
    remote: "RemoteAgent | None" = None
    """An agent that runs elsewhere, whose texts, models and tools are beyond reach."""
    baseline_remote: "RemoteAgent | None" = None
    """The one at `baseline_url`, for the gate."""
    cases: list[Case] = field(default_factory=list)
    """All that the agent may be given in this run: those that `admit` has seen."""
    measured: list[Case] = field(default_factory=list)
    """Those of them that the run's figures may rest on: those that `check_cases` has seen."""

    @property
    def agent(self) -> AgentUnderTest:
        assert self.under_test, "this run has no agent in this process"
        return self.under_test

    @property
    def remotes(self) -> list["RemoteAgent"]:
        return [each for each in (self.remote, self.baseline_remote) if each]

    @property
    def agent_name(self) -> str | None:
        agent = self.under_test or self.remote
        return agent.name if agent else None

    @property
    def calls_agent(self) -> bool:
        return bool(self.under_test or self.remote)

    @property
    def resets_data(self) -> bool:
        return bool(self.under_test and self.under_test.reset)

    def make_target(self, instructions: Instructions) -> Target:
        if self.remote:
            return self.remote
        app = self.agent.instrumented(self.models, instructions, self.tools.cache)
        steps = self.models.tracker.limits.steps
        return InProcessTarget(app, self.services, steps, self.agent.reset)

    def make_user(self, case: Case) -> User:
        return FixedUser(case.turns) if case.scenario is None else self.simulate_user(case)

    def simulate_user(self, case: Case) -> "SimulatedUser":
        from evalkit.adk.agents.simulated_user import SimulatedUser

        return SimulatedUser(case, self.user_config(case), self.models)

    def user_config(self, case: Case) -> dict[str, Any]:
        """ADK's `user_simulator_config`, for a case that is a scenario."""
        for judge in (*self.judge_set.judges, *self.judge_set.audit) if case.scenario else ():
            if config := judge.user_config(case):
                return config
        return {}

    def check_cases(self, cases: Sequence[Case], what: str = "these cases") -> None:
        """Refuses an exam that could grade nothing, and checks what its cases need."""
        self.admit(cases)
        self.measured.extend(cases if self.calls_agent else ())
        if all(self.judge_set.lacks(case) for case in cases):
            why = "; ".join(self.judge_set.lacks(cases[0])).rstrip(".")
            raise NothingToGrade(
                f"No judge can grade any of {what} ({why}). "
                "Choose another judge, or add what is missing to the cases.",
                {case.id: self.judge_set.skips(case) for case in cases},
            )

    def admit(self, cases: Sequence[Case]) -> None:
        """Checks what these cases need, so that the agent may be given them."""
        for case in cases if self.remote else ():
            if not self.judge_set.skips(case):
                self.check_remote(case)
        self.judge_set.check_cases(cases)
        if self.under_test:
            judges = [*self.judge_set.judges, *self.judge_set.audit]
            assertion_checks.check_prices(cases, judges, self.under_test, self.models)
        for case in cases if self.calls_agent else ():
            self.cases.append(case)
            _check_events(case)
            if case.scenario and not self.judge_set.skips(case):
                self.simulate_user(case).check()

    def check_remote(self, case: Case) -> None:
        """Refuses a case whose setting would be dropped, or whose expectation would go unseen."""
        from evalkit.remote.checks import check_case

        needs, forbidden = self.judge_set.list_needs(case), set(self.tools.forbidden(case))
        for remote in self.remotes:
            check_case(remote, case, needs, forbidden)

    def list_texts(self) -> Instructions:
        """The agent's own, as far as they are known."""
        return self.remote.profile.instructions if self.remote else self.agent.list_texts()

    async def close_agent(self) -> list[str]:
        """Gives what the user should be warned of."""
        if self.under_test:
            await self.under_test.close()
        return [*filter(None, [await each.close() for each in self.remotes])]


def _check_events(case: Case) -> None:
    try:
        earlier_events(case)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(
            f"ADK cannot read the session_input.events of {case.id!r}. "
            f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None
