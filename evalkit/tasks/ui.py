"""`task=ui`: MLflow's UI on this store, on loopback."""

import asyncio
import os
import socket
import sys

from evalkit._util import terminal
from evalkit._util.errors import BadInput, Exit
from evalkit.config.settings import Settings
from evalkit.job.job import Job
from evalkit.parts.task import Task
from evalkit.store.outcome import Outcome
from evalkit.store.run_ref import (
    DEFAULT_UI_PORT,
    database_file,
    is_served,
    keep_ui_port,
    tracking_uri,
)

HOST = "127.0.0.1"


class Ui(Task):
    """Open the MLflow UI on this store."""

    name = "ui"
    example = "ui.port=5001"
    loads_adk = False

    async def perform(self, job: Job) -> Outcome:
        return await _serve(job.settings)


async def _serve(settings: Settings) -> Outcome:
    port, uri = settings.ui.port or DEFAULT_UI_PORT, tracking_uri(settings.runs_dir)
    if is_served(uri):
        terminal.say(f"The tracking server has its own UI: {uri}")
        return Outcome()
    if (database := database_file(uri)) and not database.exists():
        raise BadInput(f"There is no store at {uri} yet. Run an exam first, or set runs_dir.")
    if _is_taken(port):
        raise BadInput(f"Port {port} is in use. Choose another, as in ui.port={port + 1}.")
    from evalkit.mlflow.store import ARTIFACTS, Store

    if database:
        Store(uri, settings.runs_dir).check_not_moved()
    keep_ui_port(settings.runs_dir, port)
    terminal.say(f"Starting MLflow on {uri} ...")
    server = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)),
        *("--workers", "1", "--no-serve-artifacts"),
        *("--default-artifact-root", str(settings.runs_dir / ARTIFACTS)),
        # Through the environment, since a database's address may hold a password.
        env=os.environ
        | {"MLFLOW_BACKEND_STORE_URI": uri, "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"},
        stdout=asyncio.subprocess.DEVNULL,
        stderr=None if os.environ.get("EVALKIT_DEBUG") else asyncio.subprocess.DEVNULL,
    )
    try:
        while server.returncode is None and not _is_taken(port):
            await asyncio.sleep(0.2)
        if server.returncode is None:
            terminal.say(f"Open http://{HOST}:{port} and choose the experiment. Ctrl-C stops it.")
        if await server.wait():
            terminal.complain("MLflow's server stopped. Set EVALKIT_DEBUG=1 to see why.")
            return Outcome(Exit.BAD_INPUT)
    finally:
        if server.returncode is None:
            server.terminate()
            await server.wait()
    return Outcome()


def _is_taken(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
