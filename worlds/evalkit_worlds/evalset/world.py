"""A user's evalsets as a world."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from evalkit import SPLITS, BadInput, Case, Split, World
from evalkit.evalsets import check_apart
from evalkit.plugin import UserPath
from evalkit_worlds.evalset import sources, splits
from evalkit_worlds.evalset.sources import Entry

CRITERIA_NAME = "test_config.json"


def _absolute(source: str) -> str:
    # Joined as text, because Path would tidy the slashes in case ids.
    return os.path.join(Path.cwd(), os.path.expanduser(source))  # noqa: PTH111, PTH118


Source = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda value: str(value) if isinstance(value, Path) else value),
    AfterValidator(_absolute),
]
"""A file, a folder, or `file:case1,case2`."""


class Evalset(World):
    """Your own ADK evalsets, or a table of prompts and references."""

    name = "evalset"

    class Options(World.Options):
        path: Source | None = None
        train: Source | None = None
        val: Source | None = None
        test: Source | None = None
        sheet: str | None = None
        criteria: UserPath | None = None

    options: Options

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.declares_splits = any(getattr(options, split) for split in SPLITS)

    def default_cases(self) -> list[Case]:
        """Every case, since a plain exam learns nothing and so has nothing to hold back."""
        if not self._entries:
            raise BadInput("There are no cases. Set world.path to an evalset, a table or a folder.")
        return [entry.case for entry in self._entries.values()]

    def cases(self, split: Split) -> list[Case]:
        if split not in self._splits:
            raise BadInput(f"There is no {split} split. Set world.{split} to an evalset.")
        return list(self._splits[split])

    def unsealed_cases(self) -> list[Case]:
        """The cases that are not in `test`, and will not be once there are enough to split."""
        dealt = self._dealt if self._entries else {}
        return [*dealt.get("train", []), *dealt.get("val", [])]

    def criteria_file(self, case: Case) -> Path | None:
        """The criteria that the case is judged by. `None` stands for ADK's defaults."""
        if entry := self._entries.get(case.id):
            return self._criteria_by_file[entry.file]
        # A case from elsewhere, such as `extra_train`, follows the exam where that is of one mind.
        files = self.criteria_files()
        return files[0] if len(files) == 1 else None

    def criteria_files(self) -> list[Path | None]:
        """Each distinct answer of `criteria_file` for this world's cases."""
        return list(dict.fromkeys(self._criteria_by_file.values())) or [self._chosen_criteria]

    def criteria_files_with_final_state(self) -> set[Path | None]:
        """Those of `criteria_files` that have a case which states its final state."""
        cases = (entry.case for entry in self._entries.values())
        return {self.criteria_file(case) for case in cases if case.final_state}

    def describe_columns(self) -> dict[Path, Mapping[str, str]]:
        """What each column of each table became."""
        return {entry.file: entry.columns for entry in self._entries.values() if entry.columns}

    def locate_cases(self) -> dict[str, tuple[Path, Split | None]]:
        dealt = {case.id: split for split, cases in self._dealt.items() for case in cases}
        return {name: (entry.file, dealt.get(name)) for name, entry in self._entries.items()}

    def _load(self, source: str, key: str) -> list[Entry]:
        return sources.load(source, f"world.{key}", self.options.sheet)

    @cached_property
    def _declared(self) -> dict[Split, list[Entry]]:
        given = {split: getattr(self.options, split) for split in SPLITS}
        declared = {s: self._load(source, s) for s, source in given.items() if source}
        check_apart({split: _cases(entries) for split, entries in declared.items()})
        return declared

    @cached_property
    def _entries(self) -> dict[str, Entry]:
        """Every case by its id."""
        pool = self._load(self.options.path, "path") if self.options.path else []
        by_id = {entry.case.id: entry for entry in pool}
        for split, entries in self._declared.items():
            for entry in entries:
                if by_id.setdefault(entry.case.id, entry).case != entry.case:
                    raise BadInput(
                        f"world.path and world.{split} hold different cases under the id "
                        f"{entry.case.id!r}. Rename one."
                    )
                by_id[entry.case.id] = entry
        suffixes = {entry.file.suffix.lower() for entry in by_id.values()}
        if self.options.sheet is not None and suffixes and suffixes.isdisjoint(sources.WORKBOOKS):
            raise BadInput("world.sheet is set, but no case comes from a workbook. Drop it.")
        return by_id

    @cached_property
    def _splits(self) -> dict[Split, list[Case]]:
        """All are checked at once, so that a loop never spends before a gate that cannot run."""
        splits.check_sizes(self._dealt)
        return self._dealt

    @cached_property
    def _dealt(self) -> dict[Split, list[Case]]:
        found = {split: _cases(entries) for split, entries in self._declared.items()}
        taken = {case.id for cases in found.values() for case in cases}
        rest = [case for case in self.default_cases() if case.id not in taken]
        if self.options.path and (undeclared := [s for s in SPLITS if s not in found]):
            earlier = self.recall_splits(self.default_cases()) if self.recall_splits else {}
            found |= splits.deal(rest, undeclared, earlier)
            check_apart(found)
        return found

    @cached_property
    def _chosen_criteria(self) -> Path | None:
        chosen = self.options.criteria
        if chosen and not chosen.is_file():
            raise BadInput(f"There is no criteria file at {chosen}. Check world.criteria.")
        return chosen

    @cached_property
    def _criteria_by_file(self) -> dict[Path, Path | None]:
        files = dict.fromkeys(entry.file for entry in self._entries.values())
        return {file: self._chosen_criteria or _criteria_beside(file) for file in files}


def _cases(entries: list[Entry]) -> list[Case]:
    return [entry.case for entry in entries]


def _criteria_beside(file: Path) -> Path | None:
    beside = file.with_name(CRITERIA_NAME)
    return beside if beside.exists() else None
