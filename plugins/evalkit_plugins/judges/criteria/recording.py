"""The model that ADK's evaluators are given in place of their own."""

from collections.abc import AsyncGenerator

from google.adk.models import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from pydantic import Field, InstanceOf

from evalkit import Grader
from evalkit.grading import text_of


class RecordingLlm(BaseLlm):
    """Passes one grading's requests to the grader, and keeps what ADK would throw away."""

    grader: InstanceOf[Grader]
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
        samples = self.replies.setdefault(text_of(request.contents[-1]), [])
        sample = len(samples)
        samples.append("")
        try:
            reply = await self.grader.generate(request, sample=sample)
        except Exception as error:
            self.failure = error
            raise
        samples[sample] = text_of(reply.content)
        yield reply
