"""Single questions to a model, as judges and the coach ask them. It is `evalkit.Grader`."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from google.adk.models import BaseLlm, LlmRequest, LlmResponse
from google.genai import types
from pydantic import BaseModel

from evalkit.adk.models import attempt_context
from evalkit.adk.models.calls import spoken
from evalkit.adk.models.generation_config import takes
from evalkit.adk.models.managed import ManagedLlm


def write_request(
    system: str, message: str, attachments: Sequence[dict[str, Any]] = ()
) -> LlmRequest:
    parts = [types.Part(text=message), *map(types.Part.model_validate, attachments)]
    return LlmRequest(
        contents=[types.Content(role="user", parts=parts)],
        config=types.GenerateContentConfig(system_instruction=system),
    )


class LlmClient:
    def __init__(self, llm: BaseLlm) -> None:
        self._llm = llm
        self.model = llm.model

    async def ask(
        self,
        system: str,
        message: str,
        *,
        attachments: Sequence[dict[str, Any]] = (),
        schema: type[BaseModel] | None = None,
        sample: int = 0,
        temperature: float | None = None,
    ) -> str:
        request = write_request(system, message, attachments)
        request.config.temperature = temperature
        if schema:
            request.config.response_schema = schema
            request.config.response_mime_type = "application/json"
        return spoken((await self.generate(request, sample=sample)).content)

    def takes_temperature(self, value: float) -> bool:
        llm = self._llm.endpoint.llm if isinstance(self._llm, ManagedLlm) else self._llm
        return takes(llm, "temperature", value)

    async def generate(self, request: LlmRequest, *, sample: int = 0) -> LlmResponse:
        request.model = request.model or self.model
        with replace(attempt_context.current(), sample=sample):
            return [each async for each in self._llm.generate_content_async(request)][-1]
