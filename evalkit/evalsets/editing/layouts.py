"""A file of cases as a list of entries, each a row or an object, and the way back to its text."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from evalkit._util.files import unfenced
from evalkit.evalsets import agents_cli, rows
from evalkit.evalsets.columns import CASE_COLUMNS
from evalkit.evalsets.editing.documents import ABSENT, align, parse_document, patch
from evalkit.evalsets.editing.text_file import LINE_END, Unwritable, find_line_end
from evalkit.evalsets.reading import CSV, JSONL, is_table
from evalkit.evalsets.record import snake

Entry = dict[str, Any]


class Layout(ABC):
    entries: list[Entry]
    """One for each case, in the order in which they are read."""
    is_table = True

    @abstractmethod
    def render(self, entries: Sequence[Entry]) -> str:
        """The file's text with these entries in place of its own."""

    def make_blank(self) -> Entry:
        """A new row, with the headings that the others have."""
        return dict.fromkeys(heading for entry in self.entries for heading in entry)


def find_layout(text: str, path: Path) -> Layout:
    suffix = path.suffix.lower()
    if suffix in CSV:
        return _Csv(text, path)
    if suffix in JSONL and not rows.is_json_list(text):
        return _JsonLines(text, path)
    return _Document(text, path)


def keep_as_text(cell: str) -> str:
    """A leading space keeps a spreadsheet from taking it for a formula. Reading drops the space."""
    return f" {cell}" if cell.startswith(("=", "+", "-", "@")) else cell


class _Document(Layout):
    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path = text, path
        self._data = data = parse_document(text, path)
        if not data:
            name = re.sub(r"\W", "_", path.name.partition(".")[0], flags=re.ASCII)
            data = {"eval_set_id": name, "eval_cases": []}
        self.is_table, self._whole = isinstance(data, list), data
        if self.is_table:
            known = is_table(data) or path.suffix.lower() in JSONL
            found = rows.object_rows(((str(n), item) for n, item in enumerate(data)), str(path))
            self._items, self._places = data, [int(place) for place, _ in found]
        else:
            self._key = next((key for key in data if snake(str(key)) == "eval_cases"), "")
            self._items = data.get(self._key, [])
            known = not agents_cli.is_dataset(self._items)
            self._places = list(range(len(self._items)))
        if not known:
            kind = "ADK's older format" if self.is_table else "the format of agents-cli"
            raise Unwritable(f"{path.name} is in {kind}, which evalkit only reads.")
        self.entries = [self._items[n] for n in self._places]

    def render(self, entries: Sequence[Entry]) -> str:
        items: list[Any] = []
        done = 0
        for place, entry in align(self.entries, entries):
            if place is not None:  # objects that are only comments lie between
                items += self._items[done : self._places[place]]
                done = self._places[place] + 1
            items += [] if entry is ABSENT else [entry]
        items += self._items[done:]
        new = items if self.is_table else self._whole | {self._key: items}
        return patch(self._text, self._path, self._data, new)


class _Lines(Layout):
    """Entries that each start on a line of their own. Notes and blank lines lie between them."""

    def __init__(self, text: str, path: Path) -> None:
        self._text, self._path, self._newline = text, path, find_line_end(text)
        self._plain = unfenced(LINE_END.sub("\n", text))
        self._starts = [0, *(each.end() for each in LINE_END.finditer(text))]

    def _find_start(self, place: str) -> int:
        return self._starts[int(place.removeprefix("line ")) - 1]

    def _join(
        self, head: str, done: int, spans: list[tuple[int, int]], entries: Sequence[Entry]
    ) -> str:
        """`head` stands for the text up to `done`, where a line ends."""
        pieces = [head]
        for place, entry in align(self.entries, entries):
            if place is None:
                pieces += [self._newline * any(pieces), self._write(entry, "", {})]
                if not done:  # before the first line
                    pieces.append(self._newline)
                continue
            start, end = spans[place]
            gap, done = self._text[done:start], end
            if entry is not ABSENT:
                pieces += [gap, self._write(entry, self._text[start:end], self.entries[place])]
            elif gap and any([*pieces, gap]):
                pieces.append(re.sub(r"(\r\n|\r|\n)\Z", "", gap))
            elif after := LINE_END.match(self._text, end):  # it was the first line
                done = after.end()
        return "".join([*pieces, self._text[done:]])

    @abstractmethod
    def _write(self, entry: Entry, written: str, old: Entry) -> str: ...


class _JsonLines(_Lines):
    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text, path)
        self._spans = []
        for place, _ in rows.jsonl_rows(self._plain, str(path)):
            start = self._find_start(place)
            end = LINE_END.search(text, start)
            self._spans.append((text.index("{", start), end.start() if end else len(text)))
        self.entries = [json.loads(text[start:end]) for start, end in self._spans]

    def render(self, entries: Sequence[Entry]) -> str:
        return self._join("", 0, self._spans, entries)

    def _write(self, entry: Entry, written: str, old: Entry) -> str:
        if not written:
            return json.dumps(entry, ensure_ascii=False)
        return written if entry is old else patch(written, self._path, old, entry)


class _Csv(_Lines):
    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text, path)
        if not text.strip():
            raise Unwritable(f"{path.name} has no header.")
        line, delimiter = rows.find_header(self._plain.split("\n"), str(path), CASE_COLUMNS)
        self._cell = re.compile(rf' *"(?:[^"]+|"")*+"|[^{re.escape(delimiter)}\r\n]*')
        self._parts_at = delimiter
        # A table of one column has none yet.
        lone = "\t" if path.suffix.lower() == ".tsv" else ","
        self._delimiter = delimiter if delimiter in rows.DELIMITERS else lone
        self._header = self._find_span(self._starts[line])
        found = list(rows.csv_rows(self._plain, str(path), CASE_COLUMNS))
        self._spans = [self._find_span(self._find_start(place)) for place, _ in found]
        self.entries = [cells for _, cells in found]
        self._own = rows.read_headings(self._plain, str(path), CASE_COLUMNS)
        self._headings = self._own

    def make_blank(self) -> Entry:
        return dict.fromkeys(self._own, "")

    def render(self, entries: Sequence[Entry]) -> str:
        self._headings = list(dict.fromkeys([*self._own, *(key for e in entries for key in e)]))
        start, end = self._header
        own = dict.fromkeys(self._own, "")
        header = self._write({h: h for h in self._headings} | own, self._text[start:end], own)
        return self._join(self._text[:start] + header, end, self._spans, entries)

    def _find_span(self, start: int) -> tuple[int, int]:
        return start, start + len(self._parts_at.join(self._split(self._text, start)))

    def _split(self, text: str, at: int) -> Iterable[str]:
        """A row's cells as they are written, with any quotes."""
        while cell := self._cell.match(text, at):
            yield cell[0]
            if not text.startswith(self._parts_at, cell.end()):
                return
            at = cell.end() + 1

    def _write(self, entry: Entry, written: str, old: Entry) -> str:
        if entry is old and self._headings == self._own:
            return written
        cells = list(self._split(written, 0))
        if self._parts_at != self._delimiter and not written.lstrip().startswith('"'):
            cells = [self._quote(written)]
        cells += [""] * (len(self._headings) - len(cells))
        for n, heading in enumerate(self._headings):
            if (value := entry.get(heading) or "") != old.get(heading, ""):
                cells[n] = self._quote(keep_as_text(value))
        return self._delimiter.join(cells)

    def _quote(self, cell: str) -> str:
        """Another program may divide the row at another delimiter."""
        if re.search(f'[{rows.DELIMITERS}"\n]|^[ #]', cell):
            return '"{}"'.format(cell.replace('"', '""'))
        return cell
