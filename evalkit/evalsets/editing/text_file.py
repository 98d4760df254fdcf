"""A user's text file, written back with its own encoding, byte order mark and line ends."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from evalkit._util.errors import BadInput
from evalkit._util.files import detect_encoding, read_text, write_bytes

LINE_END = re.compile(r"\r\n|\r|\n")

_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")


class Unwritable(BadInput):
    """The file's format cannot take this change without loss. An evalset in UTF-8 could."""


class ChangedMeanwhile(BadInput):
    """Someone else wrote the file first, and their change stays."""


@dataclass(frozen=True)
class Rewrite:
    """A file's bytes before and after a change. `None` stands for no file."""

    path: Path
    before: bytes | None
    after: bytes | None

    def apply(self) -> None:
        path = self.path.resolve()  # through a link, which the rename would replace
        try:
            if (path.read_bytes() if path.exists() else None) != self.before:
                raise ChangedMeanwhile(f"{path.name} was changed just now. Try again.")
            if self.after is None:
                path.unlink()
                return
            if self.before is not None:
                path.open("r+b").close()  # a rename would replace a read-only file too
            write_bytes(path, self.after, keep_mode=True)
        except OSError as error:
            raise BadInput(
                f"Cannot write {path}: {error.strerror}. If a spreadsheet has it open, close that."
            ) from None

    def reverse(self) -> "Rewrite":
        return Rewrite(self.path, self.after, self.before)


@dataclass(frozen=True)
class TextFile:
    path: Path
    raw: bytes | None = None
    encoding: str = "utf-8"
    mark: str = ""
    text: str = ""
    """With its line ends as they are."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """One that does not exist yet is empty."""
        if not path.exists():
            return cls(path)
        read_text(path, "the file")  # refuses what is too large or no text
        raw = path.read_bytes()
        marked = (each for each in _MARKED if raw.startswith("\ufeff".encode(each)))
        encoding = next(marked, None) or ("utf-8" if raw.isascii() else detect_encoding(raw))
        whole = raw.decode(encoding)
        text = whole.lstrip("\ufeff")
        return cls(path, raw, encoding, whole[: len(whole) - len(text)], text)

    def rewrite(self, text: str) -> Rewrite:
        try:
            after = (self.mark + text).encode(self.encoding)
        except UnicodeEncodeError as error:
            raise Unwritable(
                f"{self.path.name} is saved as {self.encoding}, which has no "
                f"{error.object[error.start]!r}."
            ) from None
        # Without a mark, the encoding is guessed from the bytes.
        if not self.mark and after.decode(detect_encoding(after), "replace") != text:
            raise Unwritable(f"{self.path.name} would no longer be read as {self.encoding}.")
        return Rewrite(self.path, self.raw, after)


def find_line_end(text: str) -> str:
    return found[0] if (found := LINE_END.search(text)) else "\n"
