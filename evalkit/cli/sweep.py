"""`-m`: Hydra launches the jobs, and they are gathered under one parent run and in one table."""

import os
import platform
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from xml.etree.ElementTree import Element

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from evalkit._util import quiet, terminal
from evalkit._util.daemon_thread import DaemonThread
from evalkit._util.errors import BadInput, Exit
from evalkit._util.files import check_writable
from evalkit.cli import dispatch
from evalkit.cli.guarded import run_job
from evalkit.config import compose, hydra_private
from evalkit.config.overrides import as_text, parse, parseable, quoted
from evalkit.config.project.file import is_file_choice
from evalkit.config.project.layer import Layer
from evalkit.config.settings import ReportOptions, Settings
from evalkit.dry_run.plan import Plan
from evalkit.mlflow.writer_client import WriterClient, sharing
from evalkit.parts.task import SWEEP
from evalkit.reports import console, junit, scoreboard, stored
from evalkit.store.folder import RunFolder
from evalkit.store.locate import LAST, locate
from evalkit.store.outcome import Outcome
from evalkit.store.provenance import new_manifest
from evalkit.store.records import End, Spent, Start
from evalkit.store.sweep import JobSummary, SweepJob

if TYPE_CHECKING:
    from evalkit.cli.cluster.worker import Cluster

_OF_THE_WHOLE = ("name=", "runs_dir", "dry_run", "mlflow.", "report.")
_COPIED = ("pass_rate", "interval", "score", "stopped", "run_dir")


@dataclass(frozen=True)
class JobResult:
    """What comes back from a job, perhaps from another machine."""

    overrides: list[str]
    code: Exit
    report: dict[str, Any]
    suite: Element

    @classmethod
    def of(cls, overrides: list[str], outcome: Outcome) -> Self:
        report = stored.load_cases(outcome.report)
        return cls(overrides, outcome.code, report, junit.suite_of(outcome))


def sweep(arguments: list[str], config_dir: Path | None) -> Outcome:
    arguments = [parseable(each) for each in arguments]
    parsed = list(map(parse, arguments))
    swept = {each.key_or_group for each in parsed if each.is_sweep_override()}
    if "dry_run" in swept:
        raise BadInput("dry_run cannot be swept. It is true or false for the whole sweep.")
    shared = [
        text
        for text, each in zip(arguments, parsed, strict=True)
        if each.key_or_group not in swept
        and text.lstrip("+").startswith(_OF_THE_WHOLE)
        and "${" not in text
    ]
    layer = Layer.find(arguments, config_dir)
    settings = compose.load([*shared, *filter(is_file_choice, arguments)], config_dir)
    dispatch.check_reports(settings.report)
    arguments = [_fix_last(each, settings.runs_dir) for each in arguments]
    overrides = [*layer.for_hydra(arguments), *compose.search_path(config_dir)]
    with compose.session():
        hydra_private.check_sweep(overrides)
    if settings.dry_run:
        planned: list[JobResult] = []
        _launch(overrides, swept, layer, None, settings, planned)
        return _report_plans(planned, swept, settings.report)
    check_writable(settings.runs_dir, "runs_dir", folder=True)
    manifest = new_manifest(
        name=settings.name or " ".join(["sweep", *sorted(swept)]),
        task=SWEEP,
        config={"sweep": arguments, "mlflow": settings.mlflow.model_dump()},
        overrides=compose.record(arguments, layer),
    )
    folder = RunFolder.create(settings.runs_dir, manifest)
    jobs: list[JobResult] = []
    with folder.journal() as journal:
        journal.append(Start(at=datetime.now(UTC)))
        if writer := WriterClient.start(folder, settings.mlflow, settings.runs_dir):
            writer.wait_until_open()
        code = Exit.INCOMPLETE
        try:
            with sharing():
                _launch(overrides, swept, layer, folder, settings, jobs)
            code = Exit.worst(job.code for job in jobs)
        except KeyboardInterrupt:
            code = Exit.INTERRUPTED
        finally:
            for number, job in enumerate(jobs):
                journal.append(_summarise(job, swept).to_note(str(number)))
                journal.append(Spent(usage=job.report.get("model", {}).get("roles", {})))
            journal.append(End(at=datetime.now(UTC), code=code))
            stored.write_pages(folder, journal.history)
            problem = _finish(writer, wait=code != Exit.INTERRUPTED) if writer else None
    scoreboard.show_jobs([each.row for each in journal.history.read_all(SweepJob)])
    report = stored.json_report(folder, journal.history)
    stored.write_json_report(folder, report)
    outcome = Outcome(code, report, journal.history)
    suites = [job.suite for job in jobs]
    if code != Exit.DONE and not any(map(junit.is_red, suites)):  # it was stopped between jobs
        suites.append(junit.suite_of(outcome))
    dispatch.write_reports(settings.report, outcome, suites)
    console.show_footer(folder, journal.history, problem)
    return outcome


def _fix_last(argument: str, runs_dir: Path) -> str:
    """Names the last run now, since each job would otherwise find the job before it."""
    key, _, value = argument.partition("=")
    if key not in ("run", "baseline") or value != LAST:
        return argument
    return f"{key}={as_text(str(locate(LAST, runs_dir, key).path))}"


def _finish(writer: WriterClient, *, wait: bool) -> str | None:
    """Unless it is waited for, the writer ends its work by itself."""
    with DaemonThread("evalkit-mlflow") as thread:
        finished = thread.submit(writer.finish)
    return finished.result() if wait else None


def _report_plans(jobs: list[JobResult], swept: set[str], report: ReportOptions) -> Outcome:
    from evalkit.dry_run.perform import plan_sweep  # with a launcher, a sweep needs no ADK here

    plans = [Plan(**job.report["plan"]) if "plan" in job.report else None for job in jobs]
    outcome = plan_sweep(
        list(zip((_summarise(job, swept).row for job in jobs), plans, strict=True))
    )
    dispatch.write_reports(report.model_copy(update={"junit": None}), outcome)
    return outcome


def _launch(
    overrides: list[str],
    swept: set[str],
    layer: Layer,
    folder: RunFolder | None,
    settings: Settings,
    jobs: list[JobResult],
) -> None:
    """Fills `jobs`. Those run in this process are there even if the sweep is then interrupted."""
    home, sweep_id = (platform.node(), os.getpid()), folder.manifest.id if folder else None
    job = partial(
        _job, swept=swept, layer=layer, sweep_id=sweep_id, whole=settings, finished=jobs, home=home
    )
    if "hydra/launcher=ray" not in overrides:
        jobs[:] = _multirun(overrides, job, settings.runs_dir if folder else None) or jobs
        return
    from evalkit.cli.cluster import driver

    with driver.join(overrides, settings, folder) as cluster:
        if cluster is None:
            jobs[:] = _multirun(overrides, job)
            return
        stopped = True
        try:
            _multirun([*overrides, *cluster.overrides], partial(job, cluster=cluster))
            stopped = False
        finally:
            for each, outcome in driver.gather(cluster, settings, interrupted=stopped):
                jobs.append(JobResult.of(each, outcome))


def _multirun(
    overrides: list[str], job: Callable[[DictConfig], JobResult | None], parent: Path | None = None
) -> list[JobResult]:
    # Hydra insists on a folder of its own, on every node, for files that run folders make needless.
    with tempfile.TemporaryDirectory(dir=parent, prefix=".hydra-") as scratch, compose.session():
        place = f"hydra.sweep.dir={quoted(scratch)}"
        return hydra_private.multirun([*overrides, place], job)


def _job(
    config: DictConfig,
    swept: set[str],
    layer: Layer,
    sweep_id: str | None,
    whole: Settings,
    finished: list[JobResult],
    home: tuple[str, int],
    cluster: "Cluster | None" = None,
) -> JobResult | None:
    """On a cluster it returns nothing, since the driver has its outcome by then."""
    if home != (platform.node(), os.getpid()):  # a launcher's worker, which no `main` has set up
        quiet.stay_offline()
        quiet.hush()
    overrides = layer.from_hydra(HydraConfig.get().overrides.task)

    def settings() -> Settings:
        choice = filter(is_file_choice, whole.overrides)  # Hydra never sees `config=`
        own = compose.settings_of(config, [*choice, *overrides], layer)
        if own.dry_run != whole.dry_run:
            raise BadInput("dry_run is for the whole sweep. Set it on the command line.")
        # A report path that all the jobs share is the sweep's to write.
        paths = {
            key: None
            for key in ("json_path", "junit")
            if getattr(own.report, key) == getattr(whole.report, key)
        }
        place = {"sweep": sweep_id, "job": _list_varied(overrides, swept) or None}
        return own.model_copy(update=place | {"report": own.report.model_copy(update=paths)})

    number = HydraConfig.get().job.num
    terminal.say(f"\nJob {number}: {' '.join(overrides)}", "bold blue")
    if cluster:
        cluster.work(number, overrides, settings)
        return None
    outcome = run_job(settings)
    job = JobResult.of(overrides, outcome)
    finished.append(job)
    if job.code == Exit.INTERRUPTED:
        raise KeyboardInterrupt
    return job


def _list_varied(overrides: list[str], swept: set[str]) -> str:
    return " ".join(each for each in overrides if each.partition("=")[0].lstrip("+") in swept)


def _summarise(job: JobResult, swept: set[str]) -> SweepJob:
    report = job.report
    judges = report.get("judges", {})
    row = JobSummary(
        job=_list_varied(job.overrides, swept) or " ".join(job.overrides),
        exit_code=int(job.code),
        simulated=report.get("model", {}).get("simulated", False),
        gate=report.get("gate", {}).get("decision"),
        run_id=report.get("mlflow", {}).get("run_id"),
        critical_failures=report.get("critical_failures", []),
        audit={
            label: each["pass_rate"]
            for label, each in judges.items()
            if each["audit"] and each["pass_rate"] is not None
        },
        **report.get("counts", {}),
        **{key: report.get(key) for key in _COPIED},
    )
    cases = [(each["id"], each["status"]) for each in report.get("cases", [])]
    disputed = [
        each["id"]
        for each in report.get("cases", [])
        if each["status"] == "passed" and "failed" in (v["status"] for v in each["audit"].values())
    ]
    reasons = report.get("gate", {}).get("reasons", [])
    return SweepJob(row=row, judges=judges, cases=cases, disputed=disputed, gate_reasons=reasons)
