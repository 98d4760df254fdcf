"""A worker's side: finds the user's files, runs the job, and hands over each line at once."""

import os
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, Halt, describe
from evalkit.cli.cluster import files
from evalkit.cli.cluster.collector import JobRecord
from evalkit.cli.guarded import guarded, run_job
from evalkit.config.settings import ReportOptions, Settings, read
from evalkit.reports.stored import load_cases
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.outcome import Outcome
from evalkit.store.placement import PLACEMENT, Placement, move_paths
from evalkit.store.run_ref import is_served, tracking_uri


@dataclass(frozen=True)
class Cluster:
    """What a job knows of its driver. The paths are the driver's."""

    collector: Any
    node: str
    project: Path
    """The working folder."""
    runs_dir: Path
    reports: ReportOptions
    """Those of the whole sweep, which no job may write."""
    sweep: RunFolder | None
    retries: int
    """How often a job is taken up again after its worker died. -1 is always."""

    @property
    def overrides(self) -> list[str]:
        """For Hydra's launcher."""
        return [
            # One more start, only to give up: left to Ray, that would end the other jobs too.
            f"++hydra.launcher.ray.remote.max_retries={self.retries + (self.retries >= 0)}",
            # A process for each job, since it imports the agent from a copy that is then deleted.
            "++hydra.launcher.ray.remote.max_calls=1",
        ]

    def call(self, method: str, *args: object, **options: object) -> Any:
        try:
            return ray.get(getattr(self.collector, method).remote(*args, **options))
        except RayError as error:
            cause = error.cause if isinstance(error, RayTaskError) else error
            raise Halt(f"Cannot use the driver's disk: {describe(cause)}") from None

    def work(self, number: int, overrides: list[str], settings: Callable[[], Settings]) -> None:
        """Runs a job, or goes on with one whose worker died. Its outcome goes to the collector."""
        record: JobRecord = self.call("begin", number, overrides)
        if record.ended or 0 <= self.retries < record.starts - 1:
            self.call("release", number)
            return
        with tempfile.TemporaryDirectory(prefix="evalkit-", ignore_cleanup_errors=True) as scratch:
            job = _Job(self, number, record, Path(scratch).resolve())
            outcome = guarded(lambda: job.run(settings))
            report = load_cases(outcome.report)  # while its run folder is there
        if outcome.code == Exit.INTERRUPTED:
            os._exit(outcome.code)  # the node is being shut down, so Ray is to find the job another
        self.call("end", number, record.starts, outcome.code, report)


class _Job:
    def __init__(self, cluster: Cluster, number: int, record: JobRecord, scratch: Path) -> None:
        self._cluster = cluster
        self._turn = (number, record.starts)
        self._begun = record.folder
        self._copy = scratch / (cluster.project.name or "project")
        self._shares_runs = bool(cluster.sweep and os.path.exists(cluster.sweep.path))  # noqa: PTH110
        self._has_folder = False
        self._mirror: files.Mirror | None = None

    def run(self, compose: Callable[[], Settings]) -> Outcome:
        with chdir(here := self._find_project()):
            settings, placement = compose(), Placement(on_append=self._hand_over)
            if here == self._copy:
                settings = self._move(settings)
                commit = self._cluster.sweep.manifest.commit if self._cluster.sweep else None
                placement = replace(placement, copied=(here, self._cluster.project), commit=commit)
            # A database's artifacts are in the `runs_dir` of whoever writes to it.
            uploads = self._shares_runs or is_served(tracking_uri(settings.runs_dir))
            begun = self._fetch_begun(settings.runs_dir)
            PLACEMENT.set(replace(placement, uploads=uploads, begun=begun))
            cache = self._fetch_cache(settings)
            outcome = run_job(lambda: settings)
            for mirror in filter(None, (self._mirror, cache)):
                mirror.push(self._send)
            self._send_reports(settings)
        return outcome

    def _find_project(self) -> Path:
        """The driver's working folder, where this node has the same, and else a copy of it."""
        cluster = self._cluster
        shares_disk = self._shares_runs and cluster.runs_dir.is_relative_to(cluster.project)
        if shares_disk or ray.get_runtime_context().get_node_id() == cluster.node:
            return cluster.project
        if (project := cluster.call("read_project")) is None:
            terminal.warn(
                f"{cluster.project} holds over {files.MOST_BYTES // 2**20} MB, so this node gets "
                "no copy, and uses its own files. List what jobs do not need in .gitignore."
            )
            return cluster.project if os.path.isdir(cluster.project) else Path.cwd()  # noqa: PTH112
        if files.holds(cluster.project, project):
            return cluster.project
        terminal.say(f"Working in a copy of {cluster.project}, without hidden or ignored files.")
        self._copy.mkdir()
        files.write_files(self._copy, project)
        return self._copy

    def _move(self, settings: Settings) -> Settings:
        """The same settings, with the copy's files for the driver's."""
        if not settings.task.part.portable or settings.report.adk_web:
            what = "report.adk_web" if settings.report.adk_web else f"task={settings.task.name}"
            raise BadInput(f"{what} would write in a worker's copy of your files. Run it locally.")
        tree = move_paths(settings.stored(), self._cluster.project, self._copy)
        if self._shares_runs:
            tree["runs_dir"] = str(self._cluster.runs_dir)
        moved, project = read(tree, settings.overrides), settings.project
        if project.path and project.path.is_relative_to(self._cluster.project):
            inside = project.path.relative_to(self._cluster.project)
            project = replace(project, path=self._copy / inside)
        stored = {key: getattr(moved, key) for key in tree if hasattr(moved, key)}
        return settings.model_copy(update=stored | {"project": project})

    def _fetch_begun(self, runs_dir: Path) -> RunFolder | None:
        if not (folder := self._begun):
            return None
        if not self._shares_runs:
            kept = self._cluster.call("read_folder", folder)
            files.write_files(folder := runs_dir / folder.name, kept)
        if not (folder / MANIFEST).exists():
            return None
        terminal.warn("This job's worker died. Going on from its finished attempts.")
        return RunFolder(folder)

    def _fetch_cache(self, settings: Settings) -> files.Mirror | None:
        """A cache inside the copy starts as the driver's, and gives it what it gains."""
        if not (settings.cache and (original := self._find_original(settings.cache_folder))):
            return None
        files.write_files(settings.cache_folder, self._cluster.call("read_folder", original))
        mirror = files.Mirror(settings.cache_folder, original)
        mirror.push(lambda changes: None)  # the driver has these
        return mirror

    def _hand_over(self, folder: RunFolder) -> None:
        """Returns only once the driver has the folder's every line."""
        if not self._has_folder:
            place = folder.path if self._shares_runs else self._cluster.runs_dir / folder.path.name
            self._cluster.call("note_folder", *self._turn, place, mirrored=not self._shares_runs)
            self._mirror = None if self._shares_runs else files.Mirror(folder.path, place)
            self._has_folder = True
        if self._mirror:
            self._mirror.push(self._send)

    def _send_reports(self, settings: Settings) -> None:
        whole = (self._cluster.reports.json_path, self._cluster.reports.junit)
        for path in filter(None, (settings.report.json_path, settings.report.junit)):
            if path.exists() and (original := self._find_original(path)) and original not in whole:
                self._send([files.Change(original, 0, path.read_bytes())])

    def _send(self, changes: list[files.Change]) -> None:
        self._cluster.call("write", *self._turn, changes)

    def _find_original(self, path: Path) -> Path | None:
        inside = path.is_relative_to(self._copy)
        return self._cluster.project / path.relative_to(self._copy) if inside else None
