"""The files that travel between the driver and a worker."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from evalkit._util.files import write_bytes
from evalkit._util.ignoring import IgnoreRules
from evalkit.store.folder import MANIFEST, RESULTS

MOST_BYTES = 250 * 2**20

Files = dict[Path, tuple[bytes, int]]
"""The content and mode of each, by its path inside a folder."""


class Change(NamedTuple):
    """A file's content from an offset on."""

    path: Path
    offset: int
    content: bytes

    def apply(self) -> None:
        if not self.offset:
            write_bytes(self.path, self.content)
            return
        with self.path.open("r+b") as file:
            file.seek(self.offset)
            file.write(self.content)


class Mirror:
    """Keeps a folder on the driver equal to one on this node."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source, self._target = source, target
        self._sent: dict[Path, tuple[int, int]] = {}
        """Each file's size and time when it was last sent."""

    def push(self, send: Callable[[list[Change]], object]) -> None:
        """If `send` raises, the next push has the same changes again."""
        changes, now = [], {}
        # The results go last, since they refer to attachments.
        for path in sorted(list_visible(self._source), key=lambda each: each.name == RESULTS):
            stat, sent = path.stat(), self._sent.get(path)
            now[path] = stat.st_size, stat.st_mtime_ns
            if now[path] != sent:
                with path.open("rb") as file:
                    offset = file.seek(sent[0] if sent and path.name == RESULTS else 0)
                    place = self._target / path.relative_to(self._source)
                    changes.append(Change(place, offset, file.read()))
        send(changes)
        self._sent = now


def list_visible(folder: Path) -> Iterator[Path]:
    """Without locks and half-written files, whose names start with a dot."""
    return filter(Path.is_file, folder.rglob("[!.]*"))


def list_project(folder: Path, runs_dir: Path, rules: IgnoreRules | None = None) -> Iterator[Path]:
    """Without hidden files such as `.env`, what git ignores, environments and stored runs."""
    rules = (rules or IgnoreRules.above(folder)).inside(folder)
    for path in sorted(folder.glob("[!.]*")):
        if path == runs_dir or path.name == "__pycache__" or rules.ignores(path):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not _is_generated(path) and not _leads_back(path):
            yield from list_project(path, runs_dir, rules)


def _is_generated(folder: Path) -> bool:
    is_run = (folder / MANIFEST).exists() and (folder / RESULTS).exists()
    return is_run or (folder / "pyvenv.cfg").exists()


def _leads_back(folder: Path) -> bool:
    return any(each.resolve().is_relative_to(folder.resolve()) for each in folder.parents)


def read_files(folder: Path, paths: Iterable[Path], most: float = MOST_BYTES) -> Files | None:
    """`None` if they hold over `most` bytes."""
    listed, size = [], 0
    for path in paths:
        listed.append(path)
        if (size := size + path.stat().st_size) > most:
            return None
    return {path.relative_to(folder): (path.read_bytes(), path.stat().st_mode) for path in listed}


def write_files(folder: Path, files: Files) -> None:
    for name, (content, mode) in files.items():
        write_bytes(folder / name, content)
        (folder / name).chmod(mode)


def holds(folder: Path, files: Files) -> bool:
    """Whether it has each of them, with the same content."""
    try:
        return folder.is_dir() and all(
            (folder / n).read_bytes() == c for n, (c, _) in files.items()
        )
    except OSError:
        return False
