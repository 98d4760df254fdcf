import asyncio
from typing import Any

import pytest
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

from evalkit import World
from evalkit.adk.models import attempt_context
from evalkit.adk.models.client import LlmClient


class ScriptedGrader(BaseLlm):
    """Answers with `reply(prompt, sample)`, and stands in for a run's `Models` too."""

    model: str = "scripted"
    default_model: str = "the-default"
    dry_run: bool = False
    reply: Any = None
    requests: list = []  # noqa: RUF012
    samples: list = []  # noqa: RUF012
    defaults: list = []  # noqa: RUF012

    def grader(self, default=None):
        self.defaults.append(default)
        return LlmClient(self)

    async def generate_content_async(self, llm_request, stream=False):
        sample = attempt_context.current().sample
        self.requests.append(llm_request)
        self.samples.append(sample)
        text = self.reply(llm_request.contents[-1].parts[0].text, sample)
        yield LlmResponse(content=types.Content(role="model", parts=[types.Part(text=text)]))


@pytest.fixture
def grader():
    return ScriptedGrader()


@pytest.fixture(scope="session")
def world():
    """Makes a world of these cases, with these class attributes."""

    def make(*cases, **attributes):
        members = {"name": "toy", "cases": lambda self, split: list(cases), **attributes}
        return type("Toy", (World,), members)(World.Options())

    return make


@pytest.fixture(scope="session")
def grade():
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        yield lambda judge, case, transcript: loop.run_until_complete(judge.grade(case, transcript))
