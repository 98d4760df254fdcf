"""evalkit's judges for `mlflow.genai.evaluate`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from evalkit.cli.api import settings_for

if TYPE_CHECKING:
    from mlflow.genai.scorers import Scorer


def mlflow_scorer(*overrides: str, **config: Any) -> Scorer:
    """An MLflow scorer that gives a feedback for each verdict of the configured judges.

    It takes config as `evaluate` does, as in `mlflow_scorer(judge="trajectory")`, laid over the
    working folder's `evalkit.yaml`. Raises `BadInput` for a judge or a grader that cannot work.
    """
    settings = settings_for(None, *overrides, **config)
    if "world" not in settings.given | settings.project.sections:
        settings = settings_for(None, "world=evalset", *overrides, **config)
    # Only now, since `settings_for` switches MLflow's telemetry off.
    from evalkit.cli.scorers.scorer import JudgeScorer

    return JudgeScorer(settings)
