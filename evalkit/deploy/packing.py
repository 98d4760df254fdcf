"""Which of a folder's files may be shipped: no secret, no exam, and nothing that is ignored."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from evalkit.errors import BadInput
from evalkit.export.recipe import INSTRUCTIONS, RECIPE
from evalkit.files import read_text
from evalkit.redaction import redact

_IGNORE_FILES = (".gitignore", ".gcloudignore", ".ae_ignore")
_CLUTTER = ("__pycache__", "*.pyc", "node_modules", ".git", ".adk", ".*_cache", *_IGNORE_FILES)
_EXAMS = ("*.evalset.json", "*.test.json", "test_config.json")
_KEY_FILES = ("*.env", "*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "*secret*", "*credential*")
_CODE = (".py", ".yaml", ".yml")
_KEY = re.compile(
    r"""-----BEGIN [A-Z ]*PRIVATE KEY|AIza[\w-]{35}|\bsk-[\w-]{32,}"""
    r"""|"(client_secret|refresh_token)"\s*:\s*"[^"]{16,}"""
)


@dataclass
class Packing:
    avoid: list[Path]
    """evalkit's own output, which may lie inside the agent's folder."""
    left_out: dict[Path, str] = field(default_factory=dict)

    def files_of(self, folder: Path) -> list[Path]:
        return self._walk(folder, _ignored_in(folder))

    def _walk(self, folder: Path, ignored: list[str]) -> list[Path]:
        files = []
        for path in sorted(folder.iterdir()):
            if _matches(path, _CLUTTER) or path in self.avoid or (path / "pyvenv.cfg").exists():
                continue
            if why := _objection(path, ignored):
                self.left_out[path] = why
            elif path.is_dir():
                files += self._walk(path, [] if path.name == INSTRUCTIONS else ignored)
            else:
                files.append(path)
        return files


def checked(content: bytes, source: Path | str) -> bytes:
    """For what the agent cannot do without, and so must not hold a secret."""
    if _holds_secret(content):
        raise BadInput(
            f"{source} seems to hold a key or a password, so it cannot be bundled. "
            "Read that from the environment instead."
        )
    return content


def _objection(path: Path, ignored: list[str]) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if _matches(path, _EXAMS):
        return "an exam"
    if (path / RECIPE).exists():
        return "written by evalkit"
    # Installed instructions are often ignored by git, and the agent reads them as it starts.
    if _matches(path, ignored) and path.name != INSTRUCTIONS:
        return "ignored"
    if path.is_dir():
        return "a link to a folder" if path.is_symlink() else None
    if not path.is_file():
        return "not a file"
    if path.suffix != ".py" and _matches(path, _KEY_FILES):
        return "a secret"
    return "a secret" if path.suffix not in _CODE and _holds_secret(path.read_bytes()) else None


def _holds_secret(content: bytes) -> bool:
    text = content.decode(errors="replace")
    return bool(_KEY.search(text)) or redact(text) != text


def _ignored_in(folder: Path) -> list[str]:
    """As `adk deploy` reads these files: each line is a pattern for a name at any depth."""
    files = [folder / name for name in _IGNORE_FILES if (folder / name).is_file()]
    lines = (line for path in files for line in read_text(path, "the file").splitlines())
    return [line.strip().strip("/") for line in lines if not line.startswith("#")]


def _matches(path: Path, patterns: tuple[str, ...] | list[str]) -> bool:
    return any(fnmatch(path.name, pattern) for pattern in patterns)
