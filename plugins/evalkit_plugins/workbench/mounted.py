"""`adk web` on the workbench's port, cut down to talking with the one agent.

Its other routes write files, build agents from YAML, run tests and evals, and deploy.
"""

import asyncio
import json
import re
import tempfile
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic_core import from_json
from starlette.datastructures import MutableHeaders
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact
from evalkit.adk.models import credentials
from evalkit.adk.models.access import ModelAccess
from evalkit.job.prepare import load_agent
from evalkit.runner.tool_guard import check_allowed
from evalkit_plugins.workbench.guard import (
    POLICY,
    NotFound,
    get_root,
    get_status,
    read_body,
    refuse,
    replay,
)
from evalkit_plugins.workbench.project import Project
from evalkit_plugins.workbench.workbench import Workbench

if TYPE_CHECKING:
    from evalkit.adk.web import AdkWeb

_SESSIONS = r"/apps/{app}/users/[\w-]+/sessions(/[\w-]+)?"
_ALLOWED = (
    r"GET /dev-ui/[\w./-]*",
    r"GET /(list-apps|version|apps/{app}/app-info)",
    r"GET /dev/apps/{app}/(build_graph|build_graph_image|debug/trace/(session/)?[\w-]+)",
    r"GET /dev/apps/{app}/(eval[_-]sets|eval[_-]results)",
    r"GET /dev/apps/{app}/users/[\w-]+/sessions/[\w-]+/events/[\w-]+/graph",
    rf"GET {_SESSIONS}/artifacts(/.+)?",
    rf"(GET|POST|PATCH|DELETE) {_SESSIONS}",
    r"POST /(run|run_sse)",
)

# Left to ADK, its page would ask at each visit for leave to report to Google.
_SETTINGS = {"telemetry": False}
_SETTINGS_PATHS = ("/dev-ui/assets/config/runtime-config.json", "/config/telemetry")

# ADK's page switches its style sheet on with one inline handler, and draws graphs in WebAssembly.
_HANDLER = b64encode(sha256(b"this.media='all'").digest()).decode()
_POLICY = POLICY.format(scripts=f" 'wasm-unsafe-eval' 'unsafe-hashes' 'sha256-{_HANDLER}'")

# ADK's page takes its icons from Google's host, which the policy does not allow.
_ICONS = b"""<style>
@font-face { font-family: icons; src: url(../static/material-symbols-outlined.woff2); }
.material-icons, .material-symbols-outlined { font-family: icons !important; }
</style>"""


class MountedAdkWeb:
    """Serves whatever the workbench's own routes do not. It is built when first asked for."""

    def __init__(self, workbench: Workbench) -> None:
        self._workbench = workbench
        self._building = asyncio.Lock()
        self._built: tuple[Project, AdkWeb] | None = None
        self._folder = tempfile.TemporaryDirectory(prefix="evalkit-")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_page = scope["path"] in ("/dev-ui/", "/dev-ui/index.html")

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["content-security-policy"] = _POLICY
                if is_page:
                    del headers["content-length"]
            elif is_page and not message.get("more_body"):
                message["body"] = message.get("body", b"") + _ICONS
            await send(message)

        if scope.get("method") == "GET" and scope["path"] in _SETTINGS_PATHS:
            await JSONResponse(_SETTINGS | {"backendUrl": get_root()})(scope, receive, send)
            return
        try:
            project = await asyncio.to_thread(lambda: self._workbench.project)
            if not _is_allowed(scope, project.agent_name):
                raise NotFound("The workbench has no such page. Of adk web, it has only the chat.")
            body = await read_body(receive) or b""
            _check_no_file(body)
            runs_agent = scope["path"].startswith("/run")
            if runs_agent:
                check_allowed(project.inventory, project.tools, [])
            web = await self._get_web(project)
        except BadInput as error:
            await _refuse(scope, error)(scope, receive, send)
            return
        if runs_agent:
            await web.serve_turn(project.tools, scope, replay(body, receive), send_with_policy)
        else:
            await web.serve(scope, replay(body, receive), send_with_policy)

    async def _get_web(self, project: Project) -> "AdkWeb":
        async with self._building:
            if not self._built or self._built[0] is not project:
                self._built = project, await asyncio.to_thread(self._build, project)
            return self._built[1]

    def _build(self, project: Project) -> "AdkWeb":
        from evalkit.adk.web import AdkWeb  # late, since it takes seconds to import

        agent = load_agent(project.settings, project.world)
        credentials.load_dotenv(Path.cwd())
        models = ModelAccess(project.settings.models, project.world, agent.root_model)
        return AdkWeb(agent.instrumented(models, project.live), Path(self._folder.name))


def _refuse(scope: Scope, error: BadInput) -> ASGIApp:
    why, status = redact(str(error)), get_status(error)
    if scope["path"] != "/run_sse":
        return refuse(scope, why, status)
    # The chat shows nothing but events, whatever the status.
    return Response(f"data: {json.dumps({'error': why})}\n\n", status, None, "text/event-stream")


def _is_allowed(scope: Scope, app: str) -> bool:
    asked = f"{scope.get('method')} {scope['path']}"
    patterns = (each.format(app=re.escape(app)) for each in _ALLOWED)
    return ".." not in asked and any(re.fullmatch(each, asked) for each in patterns)


def _check_no_file(body: bytes) -> None:
    """A part may name a file by its address, which the model's client might then open."""
    try:
        waiting = [from_json(body)] if body else []
    except ValueError:
        raise BadInput("The request is not JSON.") from None
    while waiting:
        if isinstance(value := waiting.pop(), dict):
            if value.get("fileUri") or value.get("file_uri"):
                raise BadInput("A message may hold a file, but may not name one. Attach it.")
            waiting += value.values()
        elif isinstance(value, list):
            waiting += value
