"""Everything that a run needs, built and checked before the first model call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from pydantic import ValidationError

from evalkit._util.errors import BadInput
from evalkit.adk.agents.attempt import earlier_events
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.models import credentials
from evalkit.adk.models.access import Models
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.world import World
from evalkit.runner import instructions
from evalkit.runner.judging import JudgeSet
from evalkit.store.records import Instructions


class NothingToGrade(BadInput):
    def __init__(self, message: str, skipped: dict[str, list[str]]) -> None:
        super().__init__(message)
        self.skipped = skipped
        """What each case lacks."""


@runtime_checkable
class DirectsUser(Protocol):
    """A judge whose criteria also say how the user is played in the scenarios that it covers."""

    user_simulator: dict[str, Any] | None

    def covers(self, case: Case) -> bool: ...


@dataclass(frozen=True)
class RunContext:
    settings: Settings
    world: World
    models: Models
    judge_set: JudgeSet
    examinee: AgentUnderTest | None = None
    """`None` where stored transcripts are judged and no agent is called."""

    @classmethod
    def prepare(
        cls,
        settings: Settings,
        *,
        agent: object = None,
        gated: bool = False,
        models_class: type[Models] = Models,
    ) -> RunContext:
        """For a run that calls the agent. `gated` says that it ends at the gate."""
        world = settings.world.part(settings.world.options)
        examinee = AgentUnderTest.load(settings, world, agent)
        credentials.load_dotenv(Path.cwd())
        models = models_class(settings, world, examinee.root_model)
        examinee.instrumented(models, {})  # checks the credentials of every model in the tree
        judge_set = JudgeSet.build(settings, world, models, gated=gated)
        examinee = replace(examinee, user_config=lambda case: _user_config(judge_set, case))
        return cls(settings, world, models, judge_set, examinee)

    @classmethod
    def for_judging(cls, settings: Settings) -> RunContext:
        """For a run that only judges. The agent is loaded, if there is one, to lend its model."""
        world = settings.world.part(settings.world.options)
        users_model = (
            AgentUnderTest.load(settings, world).root_model if settings.agent.path else None
        )
        credentials.load_dotenv(Path.cwd())
        models = Models(settings, world, users_model)
        return cls(settings, world, models, JudgeSet.build(settings, world, models))

    @property
    def agent(self) -> AgentUnderTest:
        assert self.examinee, "this run was set up only to judge"
        return self.examinee

    def instructions(self, key: str = "instruction") -> Instructions:
        """The texts that the config key `instruction` or `baseline` stands for."""
        name = getattr(self.settings, key)
        return instructions.resolve(name, key, self.world, self.agent, self.settings.install.path)

    def check_cases(self, cases: Sequence[Case], what: str = "these cases") -> None:
        """Refuses an exam that could grade nothing, and checks what its cases need."""
        if all(self.judge_set.skips(case) for case in cases):
            raise NothingToGrade(
                f"No judge can grade any of {what} ({'; '.join(self.judge_set.skips(cases[0]))}). "
                "Choose another judge, or add what is missing to the cases.",
                {case.id: self.judge_set.skips(case) for case in cases},
            )
        for case in cases if self.examinee else ():
            _check_events(case)
            if case.scenario and not self.judge_set.skips(case):
                from evalkit.adk.agents.user import SimulatedUser

                SimulatedUser(case, self.agent.user_config(case), self.models)


def _user_config(judge_set: JudgeSet, case: Case) -> dict[str, Any]:
    for judge in (*judge_set.judges, *judge_set.audit):
        if isinstance(judge, DirectsUser) and judge.user_simulator and judge.covers(case):
            return judge.user_simulator
    return {}


def _check_events(case: Case) -> None:
    try:
        earlier_events(case)
    except ValidationError as error:
        first = error.errors()[0]
        raise BadInput(
            f"ADK cannot read the session_input.events of {case.id!r}. "
            f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None
