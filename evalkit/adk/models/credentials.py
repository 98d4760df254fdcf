"""Where keys come from. Only the place is ever reported, never the key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

from dotenv import dotenv_values

from evalkit._util import process, redaction
from evalkit._util.errors import BadInput
from evalkit._util.files import read_text

GEMINI_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")

_loaded_from: dict[str, tuple[str, Path]] = {}


def find_dotenv(start: Path) -> Path | None:
    """The nearest `.env` at or above a folder, as in ADK."""
    if _is_on("ADK_DISABLE_LOAD_DOTENV"):
        return None
    return next(filter(Path.is_file, (each / ".env" for each in (start, *start.parents))), None)


@process.noting_changes()
def load_dotenv(start: Path) -> None:
    """Loads the nearest `.env`. Exported variables win."""
    if path := find_dotenv(start):
        values = dotenv_values(stream=StringIO(read_text(path, "the .env")))
        redaction.remember(values)
        for name, value in values.items():
            if value is not None and name not in os.environ:
                os.environ[name] = value
                _loaded_from[name] = (value, path)
    redaction.reread_environment()


@process.noting_changes()
def forget_dotenv() -> None:
    """Unsets what earlier runs in this process loaded, lest one agent be given another's key."""
    for name, (value, _) in _loaded_from.items():
        if os.environ.get(name) == value:
            del os.environ[name]
    _loaded_from.clear()


@contextmanager
def apart_from_earlier_dotenv() -> Iterator[None]:
    """`forget_dotenv`, for a block after which the environment is restored."""
    earlier = dict(_loaded_from)
    forget_dotenv()
    try:
        yield
    finally:
        _loaded_from.clear()
        _loaded_from.update(earlier)


def origin(*names: str) -> str | None:
    """The first of these variables that is set, and where it was set."""
    for name in names:
        if current := os.environ.get(name):
            value, path = _loaded_from.get(name, (None, None))
            return f"{name} in {path if value == current else 'the environment'}"
    return None


def vertex_switch() -> str | None:
    """The variable that asks for Vertex, if one does. The newer name overrules the older."""
    for name in ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI"):
        if name in os.environ:
            return name if _is_on(name) else None
    return None


def has_gemini() -> bool:
    return bool(vertex_switch() or origin(*GEMINI_KEYS))


def for_gemini() -> str:
    key = origin(*GEMINI_KEYS)
    if not (switch := vertex_switch()):
        if key is None:
            raise BadInput(
                "Gemini needs credentials. Set GOOGLE_API_KEY in the environment or in a .env "
                "file, or GOOGLE_GENAI_USE_ENTERPRISE=true with GOOGLE_CLOUD_PROJECT for Vertex."
            )
        return key
    if project := origin("GOOGLE_CLOUD_PROJECT"):
        for_google_cloud("Vertex")
        return f"Vertex, by application default credentials and {project}"
    if key is None:
        raise BadInput(f"{switch} asks for Vertex. Set GOOGLE_CLOUD_PROJECT too, or unset it.")
    return f"Vertex, by {key}"


def for_google_cloud(service: str, scopes: list[str] | None = None) -> Any:
    """The application default credentials. `service` names who needs them, in the error."""
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    try:
        return google.auth.default(scopes)[0]
    except GoogleAuthError as error:
        raise BadInput(
            f"{service} needs Google Cloud credentials: {str(error).partition('. ')[0]}. "
            "Run `gcloud auth application-default login`."
        ) from None


def _is_on(name: str) -> bool:
    return os.environ.get(name, "").lower() in ("1", "true")
