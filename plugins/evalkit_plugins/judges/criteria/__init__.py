"""The judge that stands in for `adk eval`: one verdict for each metric of a criteria file."""

from collections.abc import Sequence
from pathlib import Path

from evalkit import BadInput, Case, Grade, Judge, Models, Transcript, World
from evalkit.grading import load_object
from evalkit.plugin import Fraction, warn
from evalkit_plugins.judges.criteria.base import MetricJudge
from evalkit_plugins.judges.criteria.catalogue import FINAL_STATE_NAME, RESPONSE_MATCH, TRAJECTORY
from evalkit_plugins.judges.criteria.file import DEFAULT, CriteriaFile, Metric, read_criteria
from evalkit_plugins.judges.criteria.native import FinalState, ResponseMatch, ToolTrajectory

FINAL_STATE = Metric(FINAL_STATE_NAME, threshold=1.0)


class Criteria(Judge):
    """The metrics of an ADK criteria file, one verdict each, with ADK's names and meaning."""

    name = "criteria"

    class Options(Judge.Options):
        threshold: Fraction | None = None

    def __init__(self, options: Options, world: World, models: Models) -> None:
        super().__init__(options, world, models)
        self._models = models
        self._judges: list[MetricJudge] = []
        stated = world.criteria_files_with_final_state()
        for path in world.criteria_files():
            criteria = self.read(path)
            metrics = list(criteria.metrics)
            if metrics and path in stated and all(m.name != FINAL_STATE.name for m in metrics):
                metrics.append(FINAL_STATE)
            for metric in metrics:
                judge = self._judge_for(metric, criteria.user_simulator, path)
                judge.beside[path] = metrics
                named = (each for each in (path, metric.function) if each)
                judge.sources = (*judge.sources, *named)
                judge.notes = (*judge.notes, *criteria.notes)

    @classmethod
    def misfit(cls, options: Options, world: World) -> str | None:
        return None if world.criteria_files() else "its cases come with no ADK criteria"

    @classmethod
    def verify(cls, options: Options, world: World) -> None:
        for path in world.criteria_files():
            for metric in read_criteria(path).metrics if path else ():
                try:
                    if metric.function:
                        load_object(metric.function, f"custom_metrics.{metric.name}")
                except BadInput as error:
                    # It may yet load in a run, which has the agent's folder and its .env.
                    warn(f"{path}: {error}")

    def read(self, path: Path | None) -> CriteriaFile:
        return read_criteria(path) if path else DEFAULT

    def delegates(self) -> Sequence[Judge]:
        return self._judges

    async def grade(self, case: Case, transcript: Transcript) -> Grade:
        raise TypeError("The criteria judge gives its verdicts through its delegates.")

    def _judge_for(
        self, metric: Metric, user_simulator: dict[str, object] | None, path: Path | None
    ) -> MetricJudge:
        """The judge of a metric. Files that ask for the same share one."""
        for judge in self._judges:
            if (judge.metric, judge.user_simulator) == (metric, user_simulator):
                return judge
        try:
            judge = _judge_of(metric)(self.options, self.world, self._models, metric)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from error
        judge.user_simulator = user_simulator
        self._judges.append(judge)
        return judge


def _judge_of(metric: Metric) -> type[MetricJudge]:
    native: dict[str, type[MetricJudge]] = {
        TRAJECTORY: ToolTrajectory,
        RESPONSE_MATCH: ResponseMatch,
        FINAL_STATE.name: FinalState,
    }
    # The other two import ADK's evaluation package.
    if metric.function:
        from evalkit_plugins.judges.criteria.custom import CustomMetric

        return CustomMetric
    if metric.name in native:
        return native[metric.name]
    from evalkit_plugins.judges.criteria.delegated import DelegatedMetric

    return DelegatedMetric
