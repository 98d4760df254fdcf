"""Where a link to MLflow leads: on to the server on this machine, which it can start first."""

import socket
from typing import Annotated, Literal

import httpx
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from evalkit.store.locate import stored_runs
from evalkit.store.run_ref import LOCAL_UI, RunRef, is_served
from evalkit_plugins.workbench.guard import HOST, NotFound
from evalkit_plugins.workbench.pages import Next, respond
from evalkit_plugins.workbench.workbench import CurrentWorkbench, Workbench

router = APIRouter(prefix="/mlflow")


@router.get("")
def show(
    workbench: CurrentWorkbench,
    at: Annotated[str, Query(pattern=r"^(/[\w/?=&%.,-]*)?$")] = "",
) -> HTMLResponse:
    """`at` is the place in MLflow's page, which follows the `#` of its address."""
    ref, job = _find_ref(workbench), workbench.jobs.find_latest("ui")
    running = job and job.is_running()
    return respond(
        "mlflow.html",
        project=workbench.project,
        address=f"{LOCAL_UI}:{ref.ui_port}/#{at}" if _ask_port(ref) == "ours" else None,
        starting=running,
        problem=job.read_errors() if job and not (running or job.was_stopped()) else "",
    )


@router.post("")
def start(workbench: CurrentWorkbench) -> Next:
    ref = _find_ref(workbench)
    if (found := _ask_port(ref)) != "ours":
        port = ref.ui_port if found == "free" else _find_free_port()
        with workbench.jobs.prepare("ui") as job:
            job.start(workbench.commands.build_on_run("task=ui", f"ui.port={port}"))
    return Next()


def _find_ref(workbench: Workbench) -> RunRef:
    """Of the newest run in the local store. A tracking server's links lead straight to it."""
    refs = filter(None, map(RunRef.read, reversed(stored_runs(workbench.runs_dir))))
    if ref := next((each for each in refs if not is_served(each.tracking_uri)), None):
        return ref
    raise NotFound("MLflow has none of these runs on this machine.")


def _ask_port(ref: RunRef) -> Literal["ours", "free", "taken"]:
    """Another program, or another project's MLflow, does not know the run."""
    address = f"{LOCAL_UI}:{ref.ui_port}/api/2.0/mlflow/runs/get"
    try:
        reply = httpx.get(address, params={"run_id": ref.run_id}, timeout=10, trust_env=False)
        return "ours" if reply.json()["run"]["info"]["run_id"] == ref.run_id else "taken"
    except httpx.ConnectError:
        return "free"
    except (httpx.HTTPError, ValueError, LookupError, TypeError):
        return "taken"


def _find_free_port() -> int:
    with socket.create_server((HOST, 0)) as probe:
        return int(probe.getsockname()[1])
