"""The user of a `conversation_scenario`: a model that is given the prompt of ADK's simulator.

ADK's own class makes its own client, drops a message that comes with the stop signal, and compiles
its template on every turn. So only its prompt, its personas and its config are used.

Importing this module imports ADK's evaluation package, so import it where it is needed.
"""

import json
from collections.abc import Callable
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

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
from evalkit.adk.agents.user_reply import STOP_SIGNAL, Said, is_echo, read_decision, read_message
from evalkit.adk.models import attempt_context
from evalkit.adk.models.access import ModelAccess
from evalkit.adk.models.calls import spoken
from evalkit.adk.models.generation_config import takes_thinking_budget
from evalkit.core.case import Case, Turn

T = TypeVar("T")

_HISTORY = "\0history\0"

_NO_HISTORY = "(Nothing has been said yet. Write the user's first message.)"

_IN_THE_CHAT = "(It follows, message by message.)"

_PART = """You are a Simulated User: a customer who is talking to an AI agent. You are never the \
agent.

Your plan: {plan}"""

_CHAT = f"""

Write only your next message to the agent, in one or two sentences. Give a fact from your plan \
when the agent needs it or has it wrong, and make up none. When the agent has done what you want, \
or has failed twice, or your plan says to end, write only {STOP_SIGNAL}"""

_GREETING = "Hello, how can I help you?"

_CONFIRM = """You are a Simulated User who is talking to an AI Agent.

# Conversation Plan

{plan}

# Conversation History

{history}

# Request for confirmation

The agent needs your permission to do this: {action}

Do you allow it, by your plan? Answer yes or no."""

_ONLY_THE_WORD = " Write that one word, and nothing else."


class _Line(NamedTuple):
    speaker: str
    """Empty for a tool's call or result."""
    text: str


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
        self._dialogue: list[_Line] = []
        self._agents: set[str] = set()
        self._turns = 0
        self._is_done = False
        self._plainly = False
        """The model has strayed from its part, and is asked in a chat from then on."""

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
            said, self._plainly = await self._ask(self._write_request, self._read, self._plainly)
            text, self._is_done = said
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
        self._dialogue.append(_Line("user", text))
        return Turn(user=text)

    def hear(self, event: Event) -> None:
        if event.partial:
            return
        author, sees_calls = event.author, self._config.include_function_calls
        self._agents |= {author} - {"user"}
        for part in event.content.parts or [] if event.content else []:
            if part.text and not part.thought:
                self._dialogue.append(_Line(author, part.text))
            elif sees_calls and (call := part.function_call):
                made = f"{author} called tool '{call.name}' with args: {call.args}"
                self._dialogue.append(_Line("", made))
            elif sees_calls and (answer := part.function_response):
                given = f"Tool '{answer.name}' returned: {answer.response}"
                self._dialogue.append(_Line("", given))
        self._dialogue += [_Line(author, text) for text in list_shown(event) if text]

    async def confirm(self, request: types.FunctionCall) -> bool:
        asked = request.args or {}
        call = asked.get("originalFunctionCall") or {}
        action = f"{call['name']} {_quote(call.get('args') or {})}" if call else _quote(asked)
        prompt = _CONFIRM.format(plan=self._plan, history=self._history, action=action)

        def write(plainly: bool) -> LlmRequest:
            return self._make_request([_say("user", prompt + _ONLY_THE_WORD * plainly)])

        allows, _ = await self._ask(write, lambda reply, _: read_decision(reply))
        self._dialogue.append(_Line("user", f"I {'approve' if allows else 'reject'} {action}"))
        return allows

    @property
    def _plan(self) -> str:
        plan, persona = self._scenario.conversation_plan, self._scenario.user_persona
        return f"{persona.description}\n\n{plan}" if persona else plan

    @property
    def _history(self) -> str:
        return "\n\n".join(": ".join(filter(None, line)) for line in self._dialogue)

    def _read(self, reply: str, plainly: bool) -> Said | None:
        said = read_message(reply, self._agents)
        heard = (line.text for line in self._dialogue if line.speaker != "user")
        # Only once, since a user may well repeat an address.
        return None if said and not plainly and is_echo(said.text, heard) else said

    async def _ask(
        self,
        write: Callable[[bool], LlmRequest],
        read: Callable[[str, bool], T | None],
        plainly: bool = False,
    ) -> tuple[T, bool]:
        """Asks `plainly` once a reply cannot be read. Gives the answer, and whether it came so."""
        context, reply = attempt_context.current(), ""
        try:
            # The last try passes the cache by, or a resume would meet the same replies.
            for context.again in (False, True) if plainly else (False, False, True):
                reply, is_whole = await self._call(write(plainly))
                found = read(reply, plainly)
                if not is_whole and (found is not None or not reply or context.again):
                    raise _failure("its reply was cut off. Raise max_tokens for its model")
                if found is not None:
                    return found, plainly
                plainly = True
        finally:
            context.again = False
        raise _failure(f"it did not answer as the user, but wrote {_quote(reply)}")

    async def _call(self, request: LlmRequest) -> tuple[str, bool]:
        """The reply, and whether it is whole."""
        try:
            with waiting():
                reply = [each async for each in self._llm.generate_content_async(request)][-1]
        except Exception as error:
            raise _failure(
                error if isinstance(error, ProviderError) else describe(error)
            ) from error
        if reply.finish_reason == "MAX_TOKENS":
            return spoken(reply.content), False
        if reply.error_code:
            code = getattr(reply.error_code, "value", reply.error_code)
            raise _failure(f"it gave no reply ({code})")
        if not (text := spoken(reply.content)).strip():
            raise _failure("its reply was empty")
        return text, True

    def _write_request(self, plainly: bool) -> LlmRequest:
        if not plainly:
            return self._make_request([_say("user", self._write_prompt())])
        # Given a transcript, a small model carries on as the agent. In a chat it keeps its side.
        chat = [_say("user", _GREETING)]
        for is_own, lines in groupby(self._dialogue, lambda line: line.speaker == "user"):
            chat.append(_say("model" if is_own else "user", "\n\n".join(e.text for e in lines)))
        if chat[-1].role == "model":
            chat.append(_say("user", "(No answer.)"))
        is_custom = self._config.custom_instructions
        part = self._render(_IN_THE_CHAT) if is_custom else _PART.format(plan=self._plan)
        return self._make_request(chat, system_instruction=part + _CHAT)

    def _make_request(self, contents: list[types.Content], **settings: str) -> LlmRequest:
        config = self._settings.model_copy(update=settings)
        return LlmRequest(model=self._llm.model, config=config, contents=contents)

    def _write_prompt(self) -> str:
        history = self._history or _NO_HISTORY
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


def _say(role: str, text: str) -> types.Content:
    return types.Content(role=role, parts=[types.Part(text=text)])


def _failure(why: object) -> AttemptError:
    return AttemptError(f"The simulated user failed: {why}")


def _quote(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
