"""A set of judges as one MLflow scorer."""

import asyncio
import threading
import weakref
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from mlflow.entities import AssessmentError, AssessmentSource, Feedback, Trace
from mlflow.genai.scorers import Scorer

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact
from evalkit.cli.scorers.rows import ScoredRow, read_row
from evalkit.config.settings import Settings
from evalkit.core.case import Case
from evalkit.core.verdict import Verdict
from evalkit.job.prepare import build_judging_context
from evalkit.parts.judge import Skip
from evalkit.runner.context import RunContext
from evalkit.runner.judging import CasesUnknown


class JudgeScorer(Scorer):
    """Gives a feedback for each verdict: true, false, an error, or no value for a skip."""

    _context: RunContext
    _loop: asyncio.AbstractEventLoop

    def __init__(self, settings: Settings) -> None:
        # No timeout of MLflow's, which would cut short a grader that waits for its quota.
        super().__init__(name="_".join(j.name for j in settings.judge if not j.chooser), timeout=0)
        self._context = build_judging_context(_for_rows(settings))
        if self._is_simulated:
            terminal.warn("The grader is simulated: its verdicts say nothing about a real model.")
        # MLflow calls from many threads, and a grader's client and pace belong to one event loop.
        self._loop = loop = asyncio.new_event_loop()
        threading.Thread(target=_serve, args=(loop, self._context), daemon=True).start()
        weakref.finalize(self, loop.call_soon_threadsafe, loop.stop).atexit = False

    def __call__(  # type: ignore[override]  # MLflow passes only the arguments that are named
        self,
        *,
        inputs: Any = None,
        outputs: Any = None,
        expectations: Mapping[str, Any] | None = None,
        trace: Trace | None = None,
    ) -> list[Feedback]:
        try:
            work = self._judge(read_row(inputs, outputs, expectations, trace))
            verdicts = asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except (BadInput, Skip) as why:
            status = "skipped" if isinstance(why, Skip) else "error"
            verdict = Verdict.model_validate({"status": status, "reasons": [str(why)]})
            verdicts = {judge.label: verdict for judge in self._context.judge_set.judges}
        return [self._as_feedback(label, verdict) for label, verdict in verdicts.items()]

    @property
    def _is_simulated(self) -> bool:
        return any(model.simulated for model in self._context.models.in_use)

    async def _judge(self, row: ScoredRow) -> dict[str, Verdict]:
        world = self._context.world
        if world.forbidden and row.case.turns[-1].calls is None and not row.case.forbidden:
            row.case.forbidden = []  # they are forbidden only beyond the calls that a row expects
        attempt = await self._context.judge_set.judge(world.recognise(row.case), row.transcript)
        for label, verdict in attempt.verdicts.items():
            if (rule := verdict.details.call_rule) and (why := row.lacks(rule)):
                attempt.verdicts[label] = Verdict(status="error", reasons=[why])
        return attempt.verdicts

    def _as_feedback(self, label: str, verdict: Verdict) -> Feedback:
        reasons = redact("\n".join(verdict.reasons))
        about: dict[str, object] = {
            "status": verdict.status,
            "score": verdict.score,
            **verdict.counts,
        }
        about["simulated"] = "true" if self._is_simulated else None
        return Feedback(
            name=label.replace(".", "_"),
            # Only true and false count in MLflow's comparison of runs. Their mean is the pass rate.
            value={"passed": True, "failed": False}.get(verdict.status),
            error=AssessmentError("ERROR", reasons) if verdict.status == "error" else None,
            rationale=reasons or None,
            source=AssessmentSource("CODE", "evalkit"),
            metadata={key: str(value) for key, value in about.items() if value is not None},
        )


def _for_rows(settings: Settings) -> Settings:
    """No judge is refused for what the world's own cases lack, since the rows stand in for them."""

    class Rows(settings.world.part):  # type: ignore[misc,name-defined]
        def default_cases(self) -> list[Case]:
            raise CasesUnknown("The cases are the rows of mlflow.genai.evaluate.")

    world = replace(settings.world, part=Rows)
    tools = settings.tools.model_copy(update={"backend": None})  # a trace holds no changes
    return settings.model_copy(update={"world": world, "tools": tools, "audit": []})


def _serve(loop: asyncio.AbstractEventLoop, context: RunContext) -> None:
    loop.run_forever()
    loop.run_until_complete(context.models.close())
    loop.close()
