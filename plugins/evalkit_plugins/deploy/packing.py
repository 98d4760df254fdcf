"""Which of a folder's files may be shipped: what the agent needs, if it is no secret or exam."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from evalkit._util import terminal
from evalkit._util.errors import BadInput
from evalkit._util.files import read_data
from evalkit._util.ignoring import IGNORE_FILES, IgnoreRules
from evalkit._util.redaction import redact, secrets_in
from evalkit.config.project.file import NAME
from evalkit.core.stubs import read_stubs
from evalkit.evalsets.recognising import DATA, holds_cases
from evalkit.export.recipe import INSTRUCTIONS, RECIPE
from evalkit.reports.stale import is_report
from evalkit.store.folder import MANIFEST, RESULTS

UNUSED = "the agent's code does not name it"
EXAM, CASES, STUBS, REPORT = "an exam", "reads as cases", "reads as stubs", "reads as a report"
INCLUDABLE = (UNUSED, EXAM, CASES, STUBS, REPORT)
"""The reasons to leave a file out that `bundle.include` overrides."""

_CLUTTER = ("__pycache__", "*.pyc", "node_modules", ".git", ".adk", ".*_cache", *IGNORE_FILES)
_EXAMS = ("*.evalset.json", "*.test.json", "test_config.json", NAME, "mlflow.db", "mlartifacts")
_RECORDED = tuple(f"{under}??/{'[0-9a-f]' * 64}.json" for under in ("", "tools/"))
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
    exam: Collection[Path] = ()
    """The files and folders that the config names as its cases, stubs and so on."""
    included: Collection[Path] = ()
    """Those that the user wants shipped, though they seem unused or part of the exam.

    A folder among them does not stand for the exam's files in it."""
    left_out: dict[Path, str] = field(default_factory=dict)

    def files_of(self, folder: Path, used: Collection[Path] | None = None) -> list[Path]:
        """`used` are the files that the agent imports or names. `None` stands for all."""
        wanted = None if used is None else {each for path in used for each in (path, *path.parents)}
        return self._walk(folder, IgnoreRules.above(folder), wanted)

    def note_outside(self, unshipped: Collection[Path]) -> None:
        """Of the files that the agent names, lists those that no walk has come across."""
        for path in sorted(unshipped):
            if not any(map(path.is_relative_to, self.left_out)) and not _matches(path, _CLUTTER):
                self.left_out[path] = "not in the agent's folder; move it there"

    def _walk(self, folder: Path, rules: IgnoreRules, wanted: set[Path] | None) -> list[Path]:
        rules = IgnoreRules() if folder.name == INSTRUCTIONS else rules.inside(folder)
        files = []
        for path in sorted(folder.iterdir()):
            if _matches(path, _CLUTTER) or path in self.avoid or (path / "pyvenv.cfg").exists():
                continue
            if why := self._why_unneeded(path, wanted) or _why_unfit(path, rules):
                self.left_out[path] = why
            elif path.is_dir():
                whole = wanted is not None and (path.name == INSTRUCTIONS or path in self.included)
                within = {*(wanted or ()), *path.rglob("*")} if whole else wanted
                files += self._walk(path, rules, within)
            else:
                files.append(path)
        return files

    def _why_unneeded(self, path: Path, wanted: set[Path] | None) -> str | None:
        if path.name.startswith("."):
            return "hidden"
        if (path / RECIPE).exists() or all((path / name).exists() for name in (MANIFEST, RESULTS)):
            return "written by evalkit"
        # A recording's folder is often named on a command line alone.
        if any(next(path.glob(pattern), None) for pattern in _RECORDED):
            return "a recording"
        if any(each.is_relative_to(path) for each in self.included):
            return None
        if path in (wanted or ()) and (path.is_dir() or path.suffix == ".py"):
            return None  # the agent cannot start without its code, wherever that lies
        if any(map(path.is_relative_to, self.exam)) or _matches(path, _EXAMS):
            return EXAM
        if wanted is None or path.name == INSTRUCTIONS:
            return None
        return _recognise(path) if path in wanted else UNUSED


def checked(content: bytes, source: Path | str) -> bytes:
    """For what the agent cannot do without, and so must not hold a secret."""
    if _holds_secret(content):
        raise BadInput(
            f"{source} seems to hold a key or a password, so it cannot be bundled. "
            "Read that from the environment instead."
        )
    return content


def _recognise(path: Path) -> str | None:
    """Today's config does not name the files of other exams, nor what earlier commands wrote."""
    if not path.is_file():
        return None
    if is_report(path):
        return REPORT
    with terminal.silenced(), suppress(BadInput):
        if holds_cases(path):
            return CASES
        if path.suffix.lower() in DATA and read_stubs(read_data(path, "the file")):
            return STUBS
    return None


def _why_unfit(path: Path, rules: IgnoreRules) -> str | None:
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
