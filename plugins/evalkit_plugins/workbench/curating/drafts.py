"""Cases that wait for a person's yes or no, in files beside the project that no exam reads."""

from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit.evalsets import read_evalset
from evalkit.evalsets.editing.case_file import CaseFile
from evalkit_plugins.workbench.curating.listing import Listed, Listing
from evalkit_plugins.workbench.workbench import Workbench

_MODEL_WRITTEN = "model-written"
_SIGNS = (_MODEL_WRITTEN, '"harvest"', '"probe"')


def list_drafts(workbench: Workbench, listing: Listing) -> dict[str, Listed]:
    """By a key that names each to a request. None is in the exam, or gives a sealed case away."""
    found = [
        each
        for drafts, _ in _read_files(workbench, listing).values()
        for each in drafts
        if each.case.id not in listing.ids and each.case.question not in listing.sealed_questions
    ]
    return {each.key: each for each in (*list_old_saved(workbench), *found)}


def list_unreadable(workbench: Workbench, listing: Listing) -> dict[Path, str]:
    """The files of drafts that cannot be read, each with the cause."""
    return {path: why for path, (_, why) in _read_files(workbench, listing).items() if why}


def list_old_saved(workbench: Workbench) -> list[Listed]:
    """Those that an earlier release saved in a file of the workbench's own."""
    path, world = workbench.old_saved_cases, workbench.project.world
    if not path.exists() or path == world.options.extra_train:
        return []
    if any(file == path for file, _ in world.locate_cases().values()):
        return []
    return [Listed(case, path, None) for case in read_evalset(path)]


def _read_files(workbench: Workbench, listing: Listing) -> dict[Path, tuple[list[Listed], str]]:
    used = {each.file for each in (*listing.own, *listing.shown.values()) if each.file}
    home = workbench.home
    folders = {home, home / "evals", Path.cwd(), *(each.parent for each in used)}
    files = {f for folder in folders for kind in ("*.csv", "*.json") for f in folder.glob(kind)}
    return {
        path: _read_drafts(path, path.stat().st_mtime_ns, path.stat().st_size)
        for path in sorted(files - used)
        if path.is_file()
    }


@lru_cache(maxsize=64)
def _read_drafts(path: Path, *stamp: int) -> tuple[list[Listed], str]:
    """Other cases may be another exam's sealed ones, so only what evalkit drafted is taken."""
    text = None
    try:
        text = read_text(path, "the drafts")
        return list(_find_drafted(path)) if any(sign in text for sign in _SIGNS) else [], ""
    except BadInput as problem:
        # The folder holds all kinds of file, and a JSON report has the same signs.
        holds_cases = text is not None and (path.suffix == ".csv" or "eval_cases" in text)
        return [], str(problem) if holds_cases or path.name.startswith("drafts") else ""


def _find_drafted(path: Path) -> Iterator[Listed]:
    file = CaseFile(path)
    for case, entry in zip(file.cases, file.entries, strict=True):
        if _MODEL_WRITTEN in case.tags or case.probe or "harvest" in entry:
            yield Listed(case, path, None)
