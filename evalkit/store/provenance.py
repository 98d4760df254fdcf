"""What a run was made with."""

import platform
import subprocess
import uuid
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from evalkit.store.records import Manifest

PACKAGES = ("adk-evalkit", "google-adk", "google-genai", "mlflow", "hydra-core", "gepa")


def new_manifest(**fields: Any) -> Manifest:
    return Manifest(
        id=uuid.uuid4().hex,
        created=datetime.now(UTC),
        versions=versions(),
        commit=_commit(),
        **fields,
    )


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def _commit() -> str | None:
    """Of the repository that the user works in, marked if it has uncommitted changes."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=10, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
