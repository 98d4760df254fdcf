"""`task=serve`: the workbench, on loopback."""

import errno
import os
import secrets
import socket
from pathlib import Path

import uvicorn

from evalkit._util import interrupts, terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import check_writable
from evalkit._util.phrases import counted
from evalkit.config.settings import Settings
from evalkit.store.outcome import Outcome
from evalkit_plugins.workbench.app import build_app
from evalkit_plugins.workbench.curating.drafts import list_old_saved
from evalkit_plugins.workbench.guard import HOST
from evalkit_plugins.workbench.workbench import Workbench


async def perform(settings: Settings, port: int, folder: Path | None) -> Outcome:
    home = settings.project.path.parent if settings.project.path else Path.cwd()
    folder = folder or home / "workbench"
    check_writable(folder, "serve.folder", folder=True)
    check_writable(settings.runs_dir, "runs_dir", folder=True)
    with _listen(port) as listener:
        with interrupts.at_once():
            workbench = Workbench(settings, folder)
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        config = uvicorn.Config(
            build_app(workbench, port, token),
            log_level="warning" if os.environ.get("EVALKIT_DEBUG") else "critical",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        terminal.say(f"Open http://{HOST}:{port}/?token={token}", "bold")
        terminal.say("The link lets its holder spend money and change files, so keep it private.")
        terminal.say("Ctrl-C closes the workbench. Runs that it has started go on.")
        if left := list_old_saved(workbench):
            terminal.warn(
                f"No exam runs the {counted(len(left), 'case')} in {workbench.old_saved_cases}. "
                "Accept them on the Cases screen."
            )
        try:
            await uvicorn.Server(config).serve([listener])
        finally:
            with interrupts.at_once():
                for server in workbench.jobs.list_all("ui"):
                    server.stop()
                workbench.feedback.wait()
    return Outcome()


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        why = "is in use" if error.errno == errno.EADDRINUSE else f"is refused ({error.strerror})"
        raise BadInput(
            f"Port {port} {why}. Choose another with serve.port, or any free one with serve.port=0."
        ) from None
