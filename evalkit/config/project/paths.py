"""Makes the project file's paths start from its own folder."""

import os.path
import re
from pathlib import Path

from evalkit._util.options import is_file, looks_like_file

_CASE_FILES = re.compile(r"world\.(path|train|val|test)")
"""Their type is text, since ids may follow the name."""

_FUNCTIONS = re.compile(r"(judge|audit)\.(checker\.function|mlflow\.scorer)(\..+)?|tools\.backend")
_NAME_OR_PATH = ("instruction", "baseline", "run", "resume")
_TEXT_OR_PATH = ("loop.advice", "loop.keep")

_LIKE_A_FILE = re.compile(r"/|\.(txt|md)$")


def anchor(text: str, folder: Path) -> str:
    # Joined as text, because Path would tidy the slashes in `file:case1,case2`.
    return text and os.path.join(folder, os.path.expanduser(text))  # noqa: PTH111, PTH118


def anchor_if_path(key: str, text: str, folder: Path) -> str:
    """For a key whose type does not say that it is a path."""
    anchored = anchor(text, folder)
    source, colon, _ = text.rpartition(":")
    if key == "agent.path":  # anything but module:attribute
        is_module = colon and re.fullmatch(r"[\w.]+", source) and not source.endswith(".py")
        is_path = not is_module or _exists(anchored) or _exists(anchor(source, folder))
    elif _FUNCTIONS.fullmatch(key):
        is_path = source.endswith(".py")
    elif key in _NAME_OR_PATH:
        is_path = text != "installed" and bool(_exists(anchored) or _LIKE_A_FILE.search(text))
    elif key in _TEXT_OR_PATH:
        is_path = is_file(anchored) or looks_like_file(text)
    else:
        is_path = bool(_CASE_FILES.fullmatch(key))
    return anchored if is_path else text


def _exists(path: str) -> bool:
    return os.path.exists(path)  # noqa: PTH110  # `Path.exists` raises on a long text
