"""Metrics of the agent's calls: how long they took, and which were answered without their tool."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from evalkit.core.latency import summarise_latency
from evalkit.core.transcript import Transcript
from evalkit.core.verdict import Attempt
from evalkit.reports.mlflow.figures import name_metric
from evalkit.reports.stubbed import count_sources
from evalkit.store.records import Exam
from evalkit.store.run_ref import trace_key

_CONTENT: dict[str, Any] = {
    "state": True,
    "turns": {
        "__all__": {
            "response": True,
            "model_calls": {"__all__": {"text", "instruction", "tools", "grounding"}},
            "tool_calls": {"__all__": {"args", "result"}},
        }
    },
}


class CallLog:
    """Keeps transcripts without their content, as JSON: a tenth of their size as objects."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], str] = {}

    def add(self, exam_id: str, attempt: Attempt) -> None:
        turns = [turn.model_copy(update={"user": ""}) for turn in attempt.transcript.turns]
        transcript = attempt.transcript.model_copy(update={"turns": turns})
        text = transcript.model_dump_json(exclude=_CONTENT, exclude_defaults=True)
        self._kept[exam_id, trace_key(attempt)] = text

    def measure(self, exam: Exam, attempts: Sequence[Attempt]) -> dict[str, float | None]:
        latency = summarise_latency(each.transcript for each in self._restore(exam, attempts))
        timings = {"attempt": latency.attempt}
        for kind, by_name in (("model", latency.models), ("tool", latency.tools)):
            for name, each in by_name.items():  # a model's name keeps its dots
                plain = re.fullmatch(r"\w[\w.-]{0,59}", name)
                timings[f"{kind}/{name if plain else name_metric(name)}"] = each
        sources = count_sources(self._restore(exam, attempts))
        return {
            f"latency/{name}/{figure}": getattr(each, figure)
            for name, each in timings.items()
            for figure in ("median", "p95")
        } | {f"stubbed_calls/{source}": n for source, n in sources.items() if source}

    def _restore(self, exam: Exam, attempts: Sequence[Attempt]) -> Iterator[Attempt]:
        for attempt in attempts:
            transcript = Transcript.model_validate_json(self._kept[exam.id, trace_key(attempt)])
            yield attempt.model_copy(update={"transcript": transcript})
