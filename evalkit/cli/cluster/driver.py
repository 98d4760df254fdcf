"""The driver's side: joins the cluster, and gathers what the jobs left on its disk."""

import asyncio
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import hydra
import ray
from omegaconf import OmegaConf
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit, describe
from evalkit._util.redaction import redact
from evalkit.cli.cluster.collector import Collector, JobRecord
from evalkit.cli.cluster.worker import Cluster
from evalkit.config import compose
from evalkit.config.settings import Settings
from evalkit.reports import stored
from evalkit.reports.console import shortest
from evalkit.store.folder import MANIFEST, RunFolder
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import RunRef, tracking_uri
from evalkit.tasks.sync import perform as sync

RETRIES = 3
"""Ray's own default."""

_LOCAL_STORE_BYTES = 75 * 2**20  # as Hydra's launcher sets it, which Ray refuses for a cluster


@contextmanager
def join(
    overrides: list[str], settings: Settings, sweep: RunFolder | None
) -> Iterator[Cluster | None]:
    """Connects as Hydra's launcher would, which then finds Ray running.

    `sweep` is `None` in a dry run. Gives `None` where no node can reach the driver's disk.
    """
    options = _read_options(overrides)
    init, retries = options["init"], options["remote"].get("max_retries", RETRIES)
    if (init.get("address") or os.environ.get("RAY_ADDRESS") or "local") == "local":
        init.setdefault("object_store_memory", _LOCAL_STORE_BYTES)
    try:
        ray.init(**init)
    except ConnectionError as error:
        raise BadInput(
            f"Cannot reach Ray ({describe(error)}). Check hydra.launcher.ray.init.address."
        ) from None
    try:
        node, project = ray.get_runtime_context().get_node_id(), Path.cwd()
        beside = NodeAffinitySchedulingStrategy(node, soft=False)
        actor: Any = ray.remote(Collector).options(num_cpus=0, scheduling_strategy=beside)
        collector = actor.remote(project, settings.runs_dir)
        if ray.get(collector.sees.remote(sweep.path if sweep else project)):
            yield Cluster(
                collector, node, project, settings.runs_dir, settings.report, sweep, retries
            )
        else:
            terminal.warn(
                "This machine is no node of the cluster, so every node needs your files at the "
                "same paths, run folders stay there, and a job whose worker dies starts afresh."
            )
            yield None
    finally:
        ray.shutdown()


def _read_options(overrides: list[str]) -> dict[str, Any]:
    own = [each for each in overrides if re.match(r"[+~]*hydra[./]launcher", each)]
    with compose.session():
        config = hydra.compose("config", own, return_hydra_config=True)
    return cast(dict[str, Any], OmegaConf.to_container(config.hydra.launcher.ray, resolve=True))


def gather(
    cluster: Cluster, settings: Settings, *, interrupted: bool
) -> Iterator[tuple[list[str], Outcome]]:
    """The overrides and the outcome of every job that began. No worker is heeded after this."""
    for record in ray.get(cluster.collector.close.remote()):
        yield record.overrides, _collect(record, settings, interrupted)


def _collect(record: JobRecord, settings: Settings, interrupted: bool) -> Outcome:
    why = "The sweep was stopped." if interrupted else "Its worker died, and no retry was left."
    code, report = record.ended or (Exit.INCOMPLETE, {"stopped": why})
    if not (record.folder and (record.folder / MANIFEST).exists()):
        return Outcome(code, report)
    folder = RunFolder(record.folder)
    history = folder.history()
    if not (interrupted or folder.is_live()):
        stored.write_pages(folder, history)  # with this machine's paths
        _upload(folder, settings, again=record.starts > 1)
    rebuilt = stored.json_report(folder, history)
    if not record.ended:
        resume = f"python -m evalkit resume={shlex.quote(str(shortest(folder.path)))}"
        rebuilt |= {"exit_code": int(code), "stopped": f"{why} To finish it: {resume}"}
    stored.write_json_report(folder, report := report | rebuilt)
    return Outcome(code, report, history)


def _upload(folder: RunFolder, settings: Settings, *, again: bool) -> None:
    """`again` mends whatever the writer of a dead worker sent last."""
    ref, uri = RunRef.read(folder), redact(tracking_uri(settings.runs_dir))
    uploaded = ref and ref.synced_bytes and ref.tracking_uri == uri
    if folder.manifest.config["mlflow"]["enabled"] and (again or not uploaded):
        asyncio.run(sync.perform(settings.model_copy(update={"run": str(folder.path)})))
