"""How a judge reaches a model. Every call is paced, retried, cached and counted by the run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

if TYPE_CHECKING:
    from google.adk.models import LlmRequest, LlmResponse
    from pydantic import BaseModel


@runtime_checkable
class Grader(Protocol):
    """The model that `grader=` chose. `sample` keeps repeats of a request apart in the cache."""

    model: str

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
        """The reply's text. A model may ignore `schema`, so the caller still has to validate."""

    def takes_temperature(self, value: float) -> bool:
        """False where the model is known to refuse or ignore it, and the run would say so."""

    async def generate(self, request: LlmRequest, *, sample: int = 0) -> LlmResponse:
        """The whole reply to a request of the caller's own making."""


class Models(Protocol):
    default_model: str
    dry_run: bool
    """No model will be called, so no credentials are needed."""

    def grader(self, default: str | None = None) -> Grader:
        """Checks credentials, so call it in `__init__`. `default` serves under `model=auto`."""
