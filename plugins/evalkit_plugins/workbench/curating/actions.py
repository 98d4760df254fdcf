"""What a person can do to cases: add, correct, tag, delete, and move them to a writable file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.phrases import counted
from evalkit.core.case import SPLITS, Case, Split
from evalkit.evalsets import read_cases
from evalkit.evalsets.editing.case_file import CaseFile
from evalkit.evalsets.editing.layouts import Entry
from evalkit.evalsets.editing.text_file import ChangedMeanwhile, Rewrite, Unwritable
from evalkit.parts.judge import Skip
from evalkit_plugins.workbench.curating import judges
from evalkit_plugins.workbench.curating.change import Change, find_free, find_place, tag_split
from evalkit_plugins.workbench.curating.listing import Listed, Listing
from evalkit_plugins.workbench.guard import Conflict

_SPLITS: dict[Split | None, str] = {
    "train": "train, which loops learn from",
    "val": "val, which chooses a loop's winner",
}


@dataclass(frozen=True)
class Removal:
    """All that it takes to put a case back."""

    listed: Listed
    place: int
    entry: Entry
    rewrite: Rewrite


def find_target(listing: Listing) -> tuple[str, Path] | None:
    """The option whose source takes new cases, and its file. A source that lists ids takes none."""
    files = [each.file for each in reversed(listing.own) if each.file]
    for key in ("train", "path", "val") if files else ():
        source = getattr(listing.world.options, key, None)
        if source and (file := next((each for each in files if each.is_relative_to(source)), None)):
            return key, file
    extra = listing.world.options.extra_train
    return ("extra_train", extra) if extra else None


def add(change: Change, cases: Sequence[Case], *, convert: bool = False) -> None:
    """The person has seen them, so none is left to a hash that might seal it."""
    listing = change.listing
    for case in cases:
        _check_new(listing, case)
    if not (target := find_target(listing)) and not listing.is_built_in:
        raise BadInput("The project picks its cases by id, so a new one would be in no exam.")
    key, path = target or ("extra_train", change.workbench.own_cases)
    if convert and target:
        path = copy_to_evalset(change, path)
    new = [_fit(listing, case, key) for case in cases]
    change.write(CaseFile(path).add(new))
    if not target:
        change.set_option("world.extra_train", path)
    change.reread()
    if lost := [case.id for case in new if case.id not in change.listing.shown]:
        raise Conflict(f"{lost[0]!r} is too like a case that is sealed for the gate.")
    saved = [change.listing.shown[case.id] for case in new]
    if unused := [each.case.id for each in saved if not each.split]:
        raise Conflict(f"{unused[0]!r} is too like a case of val, so no exam would run it.")
    judges.add_missing(change, [each.case for each in saved])
    what = f"as {new[0].id}" if len(new) == 1 else counted(len(new), "case")
    joined = " and ".join(dict.fromkeys(_SPLITS[each.split] for each in saved))
    change.messages.insert(
        0, f"Saved {what} in {path.name}. {'They join' if new[1:] else 'It joins'} {joined}."
    )
    settings = change.settings
    if key == "extra_train":
        change.messages.insert(
            1, "Loops and the exam of train under Edit run it. The main exam stays as it is."
        )
    elif settings.cases or settings.tags or settings.split:
        change.messages.append(
            "The project's own exam picks some of the cases, and may leave it out."
        )


def accept(change: Change, drafts: Sequence[tuple[Listed, Case]], *, convert: bool) -> None:
    """Takes each draft with the case that it is to become."""
    add(change, [case for _, case in drafts], convert=convert)
    for draft, case in drafts:
        # Otherwise its file keeps it, with where it came from, so that a harvest knows it again.
        if draft.file == change.workbench.old_saved_cases or case.id != draft.case.id:
            file = CaseFile(_get_file(draft))
            change.write(file.remove(find_place(file, draft)))


def correct(change: Change, listed: Listed, case: Case, *, convert: bool = False) -> None:
    if case.question != listed.case.question:
        _check_question(change.listing, case)
    if convert:
        copy_to_evalset(change, _get_file(listed))
        listed = change.listing.get(listed.case.id)
    file = CaseFile(_get_file(listed))
    place = find_place(file, listed)
    change.write(file.replace({place: case.model_copy(update={"id": file.cases[place].id})}))
    change.reread({case.question: listed.split})
    if case.grading_key != listed.case.grading_key:
        judges.add_missing(change, [change.listing.get(case.id).case])
    change.messages.insert(0, f"Corrected {case.id} in {file.path.name}.")


def retag(change: Change, chosen: Sequence[Listed], tags: list[str], *, remove: bool) -> None:
    for path in dict.fromkeys(map(_get_file, chosen)):
        file, changed = CaseFile(path), {}
        for place in (find_place(file, each) for each in chosen if each.file == path):
            own = file.cases[place].tags
            new = [t for t in own if t not in tags] if remove else [*dict.fromkeys([*own, *tags])]
            changed[place] = file.cases[place].model_copy(update={"tags": new})
        change.write(file.replace(changed))
    change.reread()
    done = "Took {} off" if remove else "Put {} on"
    change.messages.append(f"{done.format(', '.join(tags))} {counted(len(chosen), 'case')}.")


def remove(change: Change, listed: Listed) -> Removal:
    """Also for a draft, whose file is no part of the exam."""
    file = CaseFile(_get_file(listed))
    place = find_place(file, listed)
    if len(change.listing.own) == 1 and listed in change.listing.own:
        raise BadInput("This is the exam's only case. Add another first.")
    change.write(rewrite := file.remove(place))
    change.reread()
    return Removal(listed, place, file.entries[place], rewrite)


def restore(change: Change, removal: Removal) -> None:
    listed, path = removal.listed, removal.rewrite.path
    if listed.split:
        _check_id(change.listing, listed.case)
    try:
        change.write(removal.rewrite.reverse())
    except ChangedMeanwhile:
        change.write(CaseFile(path).restore(removal.place, removal.entry))
    known = change.listing.by_question.get(listed.case.question, listed)
    change.reread({listed.case.question: known.split} if listed.split else {})
    change.messages.append(f"{listed.case.id} is back in {path.name}.")


def copy_to_evalset(change: Change, path: Path) -> Path:
    """Copies a file's cases to a new evalset, and has the project read that in its place."""
    world = change.listing.world
    copy = find_free(path.parent, path.name.partition(".")[0], ".evalset.json")
    sheet = getattr(world.options, "sheet", None)
    cases: list[Case] = []
    for key in ("path", *SPLITS, "extra_train"):
        source = str(getattr(world.options, key, None) or "")
        if source == str(path) or source.startswith(f"{path}:"):
            cases = cases or read_cases(path, sheet)
            change.set_option(f"world.{key}", f"{copy}{source.removeprefix(str(path))}")
        elif source and path.is_relative_to(source):  # a folder, which gives one kind of file
            own = change.listing.own
            cases = [each.case for each in own if each.file and each.file.is_relative_to(source)]
            if len({world.criteria_file(case) for case in cases}) > 1:
                raise BadInput(f"The cases in {source} differ in criteria, so no one file can do.")
            change.set_option(f"world.{key}", copy)
    change.write(CaseFile(copy).add(cases))
    if sheet and not any(
        e.file and e.file != path and ".xls" in e.file.suffix for e in change.listing.own
    ):
        change.set_option("world.sheet", None)
    change.reread()
    change.messages.append(
        f"The cases are now in {copy.name}. {path.name} is unchanged, and keeps any notes, but "
        "exams no longer read it."
    )
    return copy


def find_obstacle(path: Path) -> str | None:
    """Why the file cannot be written, if it cannot."""
    return _try_file(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _try_file(path: Path, changed: int) -> str | None:
    try:
        CaseFile(path)
    except Unwritable as why:
        return str(why)
    return None


def _get_file(listed: Listed) -> Path:
    if not listed.file:
        raise BadInput(f"{listed.case.id} is built into the world, and cannot be changed.")
    return listed.file


def _fit(listing: Listing, case: Case, key: str) -> Case:
    if key == "path" and not case.probe:  # which follows the case that it stresses
        return tag_split(case, "train")
    with suppress(Skip):
        return listing.world.recognise(case)
    return case


def _check_new(listing: Listing, case: Case) -> None:
    _check_id(listing, case)
    if not case.probe or case.question in listing.sealed_questions:
        _check_question(listing, case)


def _check_id(listing: Listing, case: Case) -> None:
    if case.id in listing.ids:
        raise Conflict(f"There is a case called {case.id!r} already. Choose another name.")


def _check_question(listing: Listing, case: Case) -> None:
    if twin := listing.by_question.get(case.question):
        other = twin.case.id + (f", in {twin.split}," if twin.split else "")
        raise Conflict(f"The case {other} asks the same as {case.id}. Correct that one instead.")
    if case.question in listing.sealed_questions:
        raise Conflict(
            "A case that is sealed for the gate asks the same, so this one is not saved."
        )
