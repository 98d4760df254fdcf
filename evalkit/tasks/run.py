"""`task=run`: a plain exam, or a loop."""

from dataclasses import replace
from types import MappingProxyType

from evalkit._util.errors import BadInput
from evalkit.config.settings import Settings
from evalkit.job.job import Job
from evalkit.job.keys import refuse
from evalkit.parts.task import EXAM_KEYS, LOOP_KEYS, Task
from evalkit.store.outcome import Outcome

_CHOOSE_NO_EXAM = {"config", "report", "mlflow", "runs_dir", "fail_under"}
_START = """\
To start:
  python -m evalkit task=init agent.path=my_agent   # set up an exam of your own agent
  python -m evalkit judge=checker world=dinner      # try the bundled example, which needs no key
  python -m evalkit --help"""


class RunTask(Task):
    """Examine the agent, or run a loop on it."""

    name = "run"
    reads = (*EXAM_KEYS, "only", *LOOP_KEYS)
    instead = MappingProxyType({"baseline": "It belongs to task=gate and task=compare."})
    example = "agent.path=my_agent world=evalset world.path=cases.csv"
    examines = takes_agent = portable = True
    names_run = False

    @classmethod
    def check(cls, job: Job) -> None:
        settings = job.settings
        _check_chosen(settings)
        if settings.baseline:
            raise BadInput(
                "baseline= belongs to task=gate and task=compare. Choose one, or drop it."
            )
        if settings.loop:
            why = "{key}= belongs to a plain exam. Drop it: after a loop, the gate decides."
            refuse(settings, ("fail_under", "only", "skip_sealed"), why)
            return
        refuse(
            settings, ["gate"], "gate.sequential and gate.tolerance are for task=gate or a loop."
        )
        refuse(settings, ["margin"], "margin= is for task=gate, task=compare or a loop.")
        if settings.baseline_model:
            raise BadInput(
                "baseline_model= belongs to the gate. Add task=gate or a loop, or drop it."
            )
        if settings.only and not (settings.run or settings.resume):
            raise BadInput("only=failed needs run=RUN: the run whose failed cases to run again.")

    async def perform(self, job: Job) -> Outcome:
        settings = job.settings
        if settings.loop:
            return await _improve(job)
        if settings.only and not settings.resume and "fail_under" not in settings.given:
            # The question is whether the failures are mended, which the exam's floor does not ask.
            job = replace(job, settings=settings.model_copy(update={"fail_under": 1.0}))
        return await job.examine()


def _check_chosen(settings: Settings) -> None:
    """The default world is a demo, which nobody is given for naming no exam at all."""
    if settings.chosen <= _CHOOSE_NO_EXAM:
        from evalkit.config.project.file import NAME  # late: the MLflow writer needs no Hydra

        unread = settings.project.unread
        advice = f"To use the one nearby, add {f'config={unread}'!r}.\n" if unread else ""
        raise BadInput(
            f"No {NAME} in this folder names an exam, so nothing was run.\n{advice}{_START}"
        )


async def _improve(job: Job) -> Outcome:
    from evalkit.job.launch import launch
    from evalkit.job.prepare import build_context
    from evalkit.loop.prepare import prepare_loop
    from evalkit.tasks.calibrate.subjects import calibration_warnings

    settings = job.settings
    assert settings.loop
    context = build_context(settings, job.agent, gated=True)
    async with context.agent.closing_if_refused():
        warnings = calibration_warnings(
            settings.judge, context.world, context.models, settings.runs_dir
        )
        loop = await prepare_loop(settings, context, settings.loop, warnings)
        return await launch(settings, context, loop.work, loop.identity, stages=loop.list_stages())
