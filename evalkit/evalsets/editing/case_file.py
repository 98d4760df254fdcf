"""Adds, corrects and removes the cases of a file.

Each change is read back before it is offered, so a format that would lose part of it is refused.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evalkit._util.errors import BadInput
from evalkit.core.case import Case, dump_content
from evalkit.evalsets import adk, parquet, rows, workbook
from evalkit.evalsets.editing import table_rows
from evalkit.evalsets.editing.layouts import Entry, find_layout
from evalkit.evalsets.editing.text_file import Rewrite, TextFile, Unwritable
from evalkit.evalsets.reading import CSV
from evalkit.evalsets.record import Record, snake
from evalkit.evalsets.table import read_table
from evalkit.evalsets.writing import to_evalset


class CaseFile:
    """The file as it is now. It need not exist. Nothing is written until a `Rewrite` is applied."""

    def __init__(self, path: Path) -> None:
        check_format(path)
        self.path, self._file = path, TextFile.read(path)
        self._layout = find_layout(self._file.text, path)
        self.entries = self._layout.entries
        self.cases = self._read(self.entries)
        self.places = {case.id: place for place, case in enumerate(self.cases)}

    def add(self, cases: Sequence[Case]) -> Rewrite:
        blank = self._layout.make_blank()
        return self._rewrite([*self.entries, *(self._write(blank, None, each) for each in cases)])

    def replace(self, cases: dict[int, Case]) -> Rewrite:
        """By their places among `cases`."""
        entries = list(self.entries)
        for place, case in cases.items():
            entries[place] = self._write(entries[place], self.cases[place], case)
        return self._rewrite(entries)

    def remove(self, place: int) -> Rewrite:
        return self._rewrite([*self.entries[:place], *self.entries[place + 1 :]])

    def restore(self, place: int, entry: Entry) -> Rewrite:
        """Puts one of `entries` back, with its notes."""
        return self._rewrite([*self.entries[:place], entry, *self.entries[place:]])

    def _read(self, entries: Sequence[Entry]) -> list[Case]:
        file = str(self.path)
        if not self._layout.is_table:
            return [adk.read_case(Record(each, adk.CASE, file)) for each in entries]
        placed = [(f"case {n}", each) for n, each in enumerate(entries, start=1)]
        return read_table(placed if self._is_csv else rows.object_rows(placed, file), file).cases

    @property
    def _is_csv(self) -> bool:
        return self.path.suffix.lower() in CSV

    def _write(self, entry: Entry, old: Case | None, new: Case) -> Entry:
        if self._layout.is_table:
            entry = table_rows.write_row(entry, old, new, only_text=self._is_csv)
        else:
            entry = _merge(entry, self._dump(old), self._dump(new)) if old else self._dump(new)
        try:
            [read] = self._read([entry])
        except BadInput as problem:
            why = str(problem).partition(": ")[2]
            raise Unwritable(f"{self.path.name} cannot hold this case: {why}") from None
        wanted, found = _describe(new), _describe(read)
        if lost := [key for key in wanted | found if wanted.get(key) != found.get(key)]:
            what = "several turns" if len(new.turns) > len(read.turns) else f"the {lost[0]}"
            raise Unwritable(f"{self.path.name} cannot hold {what} of this case.")
        return entry

    def _dump(self, case: Case) -> Entry:
        [entry] = to_evalset(self.path.name.partition(".")[0], [case])["eval_cases"]
        return dict(entry)

    def _rewrite(self, entries: Sequence[Entry]) -> Rewrite:
        text = self._layout.render(entries)
        if self._is_csv:  # where a row may pass for a note or a header, and a heading for another
            try:
                safe = self._read(find_layout(text, self.path).entries) == self._read(entries)
            except BadInput:
                safe = False
            if not safe:
                raise Unwritable(f"{self.path.name} would be read differently after this change.")
        return self._file.rewrite(text)


def check_format(path: Path) -> None:
    """Refuses what is known by its name to be beyond safe writing."""
    if path.exists() and workbook.is_workbook(path):
        raise Unwritable(
            f"{path.name} is a workbook. Writing it could lose charts and the results of formulas."
        )
    if path.suffix.lower() in parquet.SUFFIXES:
        raise Unwritable(f"{path.name} is a Parquet file, which evalkit only reads.")


def _describe(case: Case) -> dict[str, Any]:
    """All that a case means, without what a format is free to order or to name."""
    roles = table_rows.list_roles(case)
    lists = {role: sorted(set(roles[role])) for role in table_rows.LISTS if role in roles}
    rest = dump_content(case, {"turns", "calls", "user_id", "events", "artifacts", "probe"})
    recorded = [len(turn.recorded) for turn in case.turns]
    return roles | lists | rest | {"id": None, "recorded tool responses": recorded}


def _merge(written: Any, old: Any, new: Any) -> Any:
    """Makes in `written` the changes from `old` to `new`, which lack the keys not read."""
    if repr(old) == repr(new):  # `==` takes true for 1
        return written
    if all(isinstance(each, list) and len(each) == len(new) for each in (new, old, written)):
        return list(map(_merge, written, old, new))
    if not all(isinstance(each, dict) for each in (written, old, new)):
        return new
    merged, spelt = dict(written), {snake(str(key)): key for key in written}
    for name in dict.fromkeys([*old, *new]):
        key = name if name in written else spelt.get(name, name)
        if name not in new:
            rest = _merge(written.get(key), old[name], {}) if name == "evalkit" else None
            merged[key] = rest  # with any comment in it
            if not rest:
                del merged[key]
        elif name not in old and name != "evalkit":
            merged[key] = new[name]
        elif repr(old.get(name)) != repr(new[name]):
            # ADK has two spellings of a turn's calls, and several parts may make one text.
            whole = name in ("intermediate_data", "parts")
            base = old.get(name, {})
            merged[key] = new[name] if whole else _merge(written.get(key), base, new[name])
    return merged
