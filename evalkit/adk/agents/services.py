"""An attempt's Runner and session: ADK's services, and what they hold before the first turn."""

import copy
import hashlib
import mimetypes
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from google.adk.apps import App
from google.adk.artifacts import BaseArtifactService, InMemoryArtifactService
from google.adk.events import Event
from google.adk.memory import BaseMemoryService, InMemoryMemoryService
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService, InMemorySessionService, Session
from google.genai import types

from evalkit._util.errors import BadInput, describe
from evalkit.adk.agents.target import AttemptError
from evalkit.core.case import Case
from evalkit.core.stubs import Artifact


@dataclass(frozen=True)
class Services:
    """The caller's own, which all attempts share. Where one is `None`, each has a new one."""

    artifact_service: BaseArtifactService | None = None
    memory_service: BaseMemoryService | None = None
    session_service: BaseSessionService | None = None

    def __post_init__(self) -> None:
        kinds = (BaseArtifactService, BaseMemoryService, BaseSessionService)
        for (name, given), kind in zip(vars(self).items(), kinds, strict=True):
            if given is not None and not isinstance(given, kind):
                raise BadInput(f"{name} must be an instance of ADK's {kind.__name__}: {given!r}.")


async def open_session(
    app: App, case: Case, events: Sequence[Event], services: Services
) -> tuple[Runner, Session]:
    """`events` are the case's earlier ones.

    The runner is never closed, because that would close the toolsets and plugins that all attempts
    share.
    """
    given = services.session_service
    runner = Runner(
        app=app,
        # Repeats cannot share the session that a case names, so each continues a copy of it.
        session_service=given if given and not case.session_id else InMemorySessionService(),
        artifact_service=services.artifact_service or InMemoryArtifactService(),
        memory_service=services.memory_service or InMemoryMemoryService(),
    )
    try:
        return runner, await _fill(runner, case, events, given)
    except Exception as error:
        raise AttemptError(f"The session could not be set up: {describe(error)}") from error


async def _fill(
    runner: Runner, case: Case, events: Sequence[Event], given: BaseSessionService | None
) -> Session:
    state = copy.deepcopy(case.state)
    if given and case.session_id:
        kept = await _read_session(given, runner.app_name, case)
        state, events = kept.state | state, [*map(_without_state, kept.events), *events]
    session = await runner.session_service.create_session(
        app_name=runner.app_name, user_id=case.user_id, state=state, session_id=case.session_id
    )
    for event in events:
        await runner.session_service.append_event(session, event)
    for name, artifact in case.artifacts.items():
        assert runner.artifact_service
        await runner.artifact_service.save_artifact(
            app_name=runner.app_name,
            user_id=case.user_id,
            session_id=session.id,
            filename=name,
            artifact=_read_artifact(name, artifact),
        )
    return session


async def _read_session(service: BaseSessionService, app: str, case: Case) -> Session:
    assert case.session_id
    user = case.user_id
    if found := await service.get_session(app_name=app, user_id=user, session_id=case.session_id):
        return found
    blank = await service.create_session(app_name=app, user_id=user)  # for `user:` and `app:` state
    await service.delete_session(app_name=app, user_id=user, session_id=blank.id)
    return blank


def _without_state(event: Event) -> Event:
    event = event.model_copy(deep=True)
    event.actions.state_delta = {}
    return event


def _read_artifact(name: str, artifact: Artifact) -> types.Part:
    """Plain text as a text part. Any other file as inline data, as an upload arrives."""
    content = Path(artifact.path).read_bytes()
    if hashlib.sha256(content).hexdigest() != artifact.sha256:
        raise ValueError(f"{artifact.path} has changed since the case was read")
    kind = mimetypes.guess_type(name)[0] or mimetypes.guess_type(artifact.path)[0]
    if kind == "text/plain":
        with suppress(UnicodeDecodeError):
            return types.Part(text=content.decode("utf-8-sig"))
    return types.Part.from_bytes(data=content, mime_type=kind or "application/octet-stream")
