"""Which ADK is installed. It is the team's choice, so some features may be missing."""

from functools import cache
from importlib.metadata import version

from packaging.version import Version

from evalkit._util.errors import BadInput


@cache
def at_least(release: str) -> bool:
    return Version(version("google-adk")).release >= Version(release).release


def require(release: str, feature: str) -> None:
    if not at_least(release):
        raise BadInput(
            f"{feature} needs ADK {release} or newer, and {version('google-adk')} is installed. "
            f"Do without it, or run: pip install 'google-adk[eval]>={release}'"
        )
