"""Which of a folder's files may be shipped: no secret, no exam, and nothing that is ignored."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.redaction import redact, secrets_in
from evalkit.tasks.deploy.ignoring import IGNORE_FILES, IgnoreRules
from evalkit.tasks.exporting.recipe import INSTRUCTIONS, RECIPE

_CLUTTER = ("__pycache__", "*.pyc", "node_modules", ".git", ".adk", ".*_cache", *IGNORE_FILES)
_EXAMS = ("*.evalset.json", "*.test.json", "test_config.json")
_KEY_FILES = (
    *("env", "env.*", "*.env", "*.env.*"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "id_rsa*", "*secret*", "*credential*"),
)
_CODE = (".py", ".yaml", ".yml")
_KEY = re.compile(
    r"""-----BEGIN [A-Z ]*PRIVATE KEY|AIza[\w-]{35}|\bsk-[\w-]{32,}|\b[sr]k_live_\w{16,}"""
    r"""|"(client_secret|refresh_token)"\s*:\s*"[^"]{16,}"""
)
_ASSIGNMENT = re.compile(r"(?:export\s+)?(\w+)\s*=\s*(.*)")
# Where code builds a URL, this stands for the password and is none.
_PLACEHOLDER = re.compile(r":(\$?\{[^{}]*\}|%(\(\w+\))?s|<[\w-]+>)@")


@dataclass
class Packing:
    avoid: list[Path]
    """evalkit's own output, which may lie inside the agent's folder."""
    left_out: dict[Path, str] = field(default_factory=dict)

    def files_of(self, folder: Path) -> list[Path]:
        return self._walk(folder, IgnoreRules.above(folder))

    def _walk(self, folder: Path, rules: IgnoreRules) -> list[Path]:
        rules = IgnoreRules() if folder.name == INSTRUCTIONS else rules.inside(folder)
        files = []
        for path in sorted(folder.iterdir()):
            if _matches(path, _CLUTTER) or path in self.avoid or (path / "pyvenv.cfg").exists():
                continue
            if why := _why_left_out(path, rules):
                self.left_out[path] = why
            elif path.is_dir():
                files += self._walk(path, rules)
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


def _why_left_out(path: Path, rules: IgnoreRules) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if _matches(path, _EXAMS):
        return "an exam"
    if (path / RECIPE).exists():
        return "written by evalkit"
    # Installed instructions are often ignored by git, and the agent reads them as it starts.
    if rules.ignores(path) and path.name != INSTRUCTIONS:
        return "ignored"
    if path.is_dir():
        return "a link to a folder" if path.is_symlink() else None
    if not path.is_file():
        return "not a file"
    if path.suffix != ".py" and _matches(path, _KEY_FILES):
        return "a secret"
    if path.suffix in _CODE:
        return None
    content = path.read_bytes()
    return "a secret" if _holds_secret(content) or _is_dotenv_with_secret(content) else None


def _holds_secret(content: bytes) -> bool:
    text = _PLACEHOLDER.sub("@", content.decode(errors="replace"))
    return bool(_KEY.search(text)) or redact(text) != text


def _is_dotenv_with_secret(content: bytes) -> bool:
    """Under whatever name it was saved."""
    lines = filter(None, map(str.strip, content.decode("utf-8-sig", "replace").splitlines()))
    variables = {}
    for line in (each for each in lines if not each.startswith("#")):
        if not (assigned := _ASSIGNMENT.fullmatch(line)):
            return False
        variables[assigned[1]] = assigned[2].strip("\"'")
    return bool(secrets_in(variables))


def _matches(path: Path, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(path.name.lower(), pattern) for pattern in patterns)
