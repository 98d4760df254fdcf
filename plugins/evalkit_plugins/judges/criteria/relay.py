"""The model that ADK's evaluators are given in place of their own."""

from collections.abc import AsyncGenerator
from dataclasses import replace

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from pydantic import Field, InstanceOf

from evalkit.adk.models import attempt_context
from evalkit.adk.models.calls import spoken


class Relay(BaseLlm):
    """Passes one grading's requests to the grader, and keeps what ADK would throw away."""

    grader: InstanceOf[BaseLlm]
    replies: dict[str, list[str]] = Field(default_factory=dict)
    """By prompt, one for each sample."""
    failure: InstanceOf[Exception] | None = None

    async def generate_content_async(
        self, llm_request: LlmRequest, stream: bool = False
    ) -> AsyncGenerator[LlmResponse, None]:
        if self.failure:  # the verdict is an error already, so further samples would be wasted
            raise self.failure
        request = llm_request.model_copy(deep=True)
        request.config.http_options = None  # ADK's retries would multiply ours
        if request.model != self.grader.model:
            request.model, request.config.thinking_config = self.grader.model, None
        samples = self.replies.setdefault(spoken(request.contents[-1]), [])
        sample = len(samples)
        samples.append("")
        try:
            with attempt_context.activate(replace(attempt_context.current(), sample=sample)):
                reply = [each async for each in self.grader.generate_content_async(request)]
        except Exception as error:
            self.failure = error
            raise
        samples[sample] = spoken(reply[-1].content)
        yield reply[-1]
