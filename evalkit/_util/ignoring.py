"""What `.gitignore` and its kin leave out, read by git's rules."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from evalkit._util.files import read_text

IGNORE_FILES = (".gitignore", ".gcloudignore", ".ae_ignore")


@dataclass(frozen=True)
class IgnoreRules:
    levels: tuple[_Patterns, ...] = ()
    """The nearest first, since it has the last word."""

    @classmethod
    def above(cls, folder: Path) -> IgnoreRules:
        """Those that reach a folder from the rest of its repository."""
        root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        if root is None:
            return cls()
        parents = [each for each in folder.parents if each.is_relative_to(root)]
        levels = [_Patterns(each, ".gitignore") for each in parents]
        levels.append(_Patterns(root, ".git/info/exclude"))
        # The user asked for this folder, so a file that ignores it whole has no say.
        return cls(tuple(each for each in levels if not each.ignores(folder)))

    def inside(self, folder: Path) -> IgnoreRules:
        return IgnoreRules((_Patterns(folder, *IGNORE_FILES), *self.levels))

    def ignores(self, path: Path) -> bool:
        answers = (each.ignores(path) for each in self.levels)
        return next((answer for answer in answers if answer is not None), False)


class _Patterns:
    """Those of some ignore files, which start from one folder."""

    def __init__(self, folder: Path, *names: str) -> None:
        self._folder = folder
        files = filter(Path.is_file, (folder / name for name in names))
        lines = [line for path in files for line in read_text(path, "the file").splitlines()]
        self._for_files = _compile(lines)
        # pathspec judges files, so a folder is put to it as one, with `build/` read as `build`.
        self._for_folders = _compile([re.sub(r"/ *$", "", line) for line in lines])

    def ignores(self, path: Path) -> bool | None:
        """`None` if no pattern speaks of it."""
        if path == self._folder:
            return None
        spec = self._for_folders if path.is_dir() else self._for_files
        return spec.check_file(path.relative_to(self._folder).as_posix()).include


def _compile(lines: list[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(_is_well_formed, lines))


def _is_well_formed(line: str) -> bool:
    """To git, a malformed pattern matches nothing."""
    try:
        GitIgnoreSpec.from_lines([line])
    except ValueError:
        return False
    return True
