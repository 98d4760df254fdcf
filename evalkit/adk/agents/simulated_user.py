"""The user of a `conversation_scenario`: a model that is given the prompt of ADK's simulator.

ADK's own class makes its own client, drops a message that comes with the stop signal, and compiles
its template on every turn. So only its prompt, its personas and its config are used.

Importing this module imports ADK's evaluation package, so import it where it is needed.
"""

import json
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

from google.adk.evaluation.conversation_scenarios import ConversationScenario
from google.adk.evaluation.simulation.llm_backed_user_simulator import LlmBackedUserSimulatorConfig
from google.adk.evaluation.simulation.llm_backed_user_simulator_prompts import (
    get_llm_backed_user_simulator_prompt,
)
from google.adk.events import Event
from google.adk.models import LlmRequest
from google.genai import types
from pydantic import ValidationError

from evalkit._util.errors import BadInput, ProviderError, describe
from evalkit._util.phrases import counted
from evalkit._util.stopwatch import waiting
from evalkit.adk.agents.adk_private import list_shown
from evalkit.adk.agents.target import AgentFault, AttemptError
from evalkit.adk.agents.user_reply import STOP_SIGNAL, read_decision, read_message
from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.calls import spoken
from evalkit.adk.models.generation_config import takes_thinking_budget
from evalkit.core.case import Case, Turn

T = TypeVar("T")

_HISTORY = "\0history\0"

_NO_HISTORY = "(Nothing has been said yet. Write the user's first message.)"

_ONLY_THE_MESSAGE = f"""

# Your reply

Write only the words that the user types next: no analysis, no steps, no label, and nothing for \
the agent. If the conversation is over, write only {STOP_SIGNAL}"""

_CONFIRM = """You are a Simulated User who is talking to an AI Agent.

# Conversation Plan

{plan}

# Conversation History

{history}

# Request for confirmation

The agent needs your permission to do this: {action}

Do you allow it, by your plan? Answer yes or no."""

_ONLY_THE_WORD = " Write that one word, and nothing else."


class SimulatedUser:
    """One conversation's user. Making one calls nothing."""

    def __init__(self, case: Case, stated: dict[str, Any], models: ModelAccess) -> None:
        """`stated` is ADK's `user_simulator_config`."""
        self._id = case.id
        try:
            self._config = LlmBackedUserSimulatorConfig.model_validate(stated)
            self._scenario = ConversationScenario.model_validate(case.scenario)
        except ValidationError as error:
            first = error.errors()[0]
            where = (
                "conversation_scenario" if "Scenario" in error.title else "user_simulator_config"
            )
            key = ".".join([where, *map(str, first["loc"])])
            raise BadInput(f"Cannot play the user of {case.id!r}. {key}: {first['msg']}.") from None
        self._llm = models.for_role("user", default=stated.get("model"))
        self._settings = _choose_settings(self._config, self._llm.model)
        self.most_turns, self._limit = models.tracker.limits.turns, "limits.turns"
        own = self._config.max_allowed_invocations
        if "max_allowed_invocations" in self._config.model_fields_set and 0 < own < self.most_turns:
            self.most_turns, self._limit = own, "max_allowed_invocations in the criteria"
        self._dialogue: list[str] = []
        self._agents: set[str] = set()
        self._turns = 0
        self._is_done = False
        self._needs_reminder = False

    def check(self) -> None:
        """Raises `BadInput` if a template of the criteria or of the persona cannot be filled."""
        try:
            self._render("")
        except Exception as error:
            raise BadInput(f"Cannot play the user of {self._id!r}. {describe(error)}") from None

    async def speak(self) -> Turn | None:
        if self._is_done:
            return None
        text = self._scenario.starting_prompt
        if self._turns or not text.strip():
            text, self._is_done = await self._ask(
                self._write_prompt(), _ONLY_THE_MESSAGE, lambda it: read_message(it, self._agents)
            )
            if not text and not self._turns:
                raise _failure("it ended the conversation before saying anything")
            if not text:
                return None
        if self._turns == self.most_turns and not self._is_done:  # a farewell is no further turn
            raise AgentFault(
                f"The conversation was cut off after {counted(self._turns, 'turn')} "
                f"({self._limit}). The user went on: {_quote(text)}"
            )
        self._turns += 1
        self._dialogue.append(f"user: {text}")
        return Turn(user=text)

    def hear(self, event: Event) -> None:
        if event.partial:
            return
        author, sees_calls = event.author, self._config.include_function_calls
        self._agents |= {author} - {"user"}
        for part in event.content.parts or [] if event.content else []:
            if part.text and not part.thought:
                self._dialogue.append(f"{author}: {part.text}")
            elif sees_calls and (call := part.function_call):
                self._dialogue.append(f"{author} called tool '{call.name}' with args: {call.args}")
            elif sees_calls and (answer := part.function_response):
                self._dialogue.append(f"Tool '{answer.name}' returned: {answer.response}")
        self._dialogue += [f"{author}: {text}" for text in list_shown(event) if text]

    async def confirm(self, request: types.FunctionCall) -> bool:
        asked = request.args or {}
        call = asked.get("originalFunctionCall") or {}
        action = f"{call['name']} {_quote(call.get('args') or {})}" if call else _quote(asked)
        plan, history = self._scenario.conversation_plan, "\n\n".join(self._dialogue)
        if persona := self._scenario.user_persona:
            plan = f"{persona.description}\n\n{plan}"
        prompt = _CONFIRM.format(plan=plan, history=history, action=action)
        allows = await self._ask(prompt, _ONLY_THE_WORD, read_decision)
        self._dialogue.append(f"user: I {'approve' if allows else 'reject'} {action}")
        return allows

    async def _ask(self, prompt: str, reminder: str, read: Callable[[str], T | None]) -> T:
        """A model that strays from its part is reminded of it, for the rest of the conversation."""
        context, reply = attempt_context.current(), ""
        try:
            # The last try passes the cache by, or a resume would meet the same replies.
            for context.again in (False, True) if self._needs_reminder else (False, False, True):
                reply = await self._call(prompt + reminder if self._needs_reminder else prompt)
                if (found := read(reply)) is not None:
                    return found
                self._needs_reminder = True
        finally:
            context.again = False
        raise _failure(f"it did not answer as the user, but wrote {_quote(reply)}")

    async def _call(self, prompt: str) -> str:
        request = LlmRequest(
            model=self._llm.model,
            config=self._settings.model_copy(),
            contents=[types.Content(role="user", parts=[types.Part(text=prompt)])],
        )
        try:
            with waiting():
                reply = [each async for each in self._llm.generate_content_async(request)][-1]
        except Exception as error:
            raise _failure(
                error if isinstance(error, ProviderError) else describe(error)
            ) from error
        if reply.finish_reason == "MAX_TOKENS":
            raise _failure("its reply was cut off. Raise max_tokens for its model")
        if reply.error_code:
            code = getattr(reply.error_code, "value", reply.error_code)
            raise _failure(f"it gave no reply ({code})")
        if not (text := spoken(reply.content)).strip():
            raise _failure("its reply was empty")
        return text

    def _write_prompt(self) -> str:
        history = "\n\n".join(self._dialogue) or _NO_HISTORY
        if self._config.custom_instructions:  # which may do more with the history than show it
            return self._render(history)
        return history.join(self._around_history)

    @cached_property
    def _around_history(self) -> list[str]:
        return self._render(_HISTORY).split(_HISTORY)

    def _render(self, history: str) -> str:
        return get_llm_backed_user_simulator_prompt(
            conversation_plan=self._scenario.conversation_plan,
            conversation_history=history,
            stop_signal=STOP_SIGNAL,
            custom_instructions=self._config.custom_instructions,
            user_persona=self._scenario.user_persona,
        )


def _choose_settings(
    config: LlmBackedUserSimulatorConfig, model: str
) -> types.GenerateContentConfig:
    settings = config.model_configuration
    settings.http_options = None  # retries there would multiply ours
    if model != config.model:  # another model may refuse this one's thinking settings
        settings.thinking_config = None
    elif "model_configuration" not in config.model_fields_set and not takes_thinking_budget(model):
        level = types.ThinkingLevel.MEDIUM  # which ADK sends in place of its default budget
        settings.thinking_config = types.ThinkingConfig(include_thoughts=True, thinking_level=level)
    return settings


def _failure(why: object) -> AttemptError:
    return AttemptError(f"The simulated user failed: {why}")


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
