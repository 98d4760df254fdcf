"""The user of a `conversation_scenario`, played by ADK's simulator on a `ManagedLlm`.

Importing this module imports ADK's evaluation package, so import it where it is needed.
"""

from typing import Any

from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.simulation.llm_backed_user_simulator import (
    LlmBackedUserSimulator,
    LlmBackedUserSimulatorConfig,
)
from google.adk.events import Event
from pydantic import ValidationError

from evalkit._util.errors import BadInput
from evalkit.adk.agents.adk_private import lend_model
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.calls import spoken
from evalkit.core.case import Case, Turn


class SimulatedUser:
    """One conversation's user. Making one checks all that it needs, and calls nothing."""

    def __init__(self, case: Case, stated: dict[str, Any], models: ModelAccess) -> None:
        """`stated` is ADK's `user_simulator_config`."""
        try:
            config = LlmBackedUserSimulatorConfig.model_validate(stated)
            scenario = ConversationScenario.model_validate(case.scenario)
        except ValidationError as error:
            first = error.errors()[0]
            where = (
                "conversation_scenario" if "Scenario" in error.title else "user_simulator_config"
            )
            key = ".".join([where, *map(str, first["loc"])])
            raise BadInput(f"Cannot play the user of {case.id!r}. {key}: {first['msg']}.") from None
        llm = models.for_role("user", default=stated.get("model"))
        if llm.model != config.model:  # another model may refuse this one's thinking settings
            config.model_configuration.thinking_config = None
        # The simulator refuses a name that ADK does not know, such as a local server's model.
        config.model = LlmBackedUserSimulatorConfig().model
        self._simulator = LlmBackedUserSimulator(config=config, conversation_scenario=scenario)
        lend_model(self._simulator, llm)

    async def reply(self, events: list[Event]) -> Turn | None:
        """What the user says next, or `None` once the plan is done or the turns are spent."""
        message = (await self._simulator.get_next_user_message(events)).user_message
        return Turn(user=spoken(message)) if message else None
