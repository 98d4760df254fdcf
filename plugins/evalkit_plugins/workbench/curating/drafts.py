"""Cases that wait for a person's yes or no, in files beside the project that no exam reads."""

from collections.abc import Iterator
from contextlib import suppress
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
    used = {each.file for each in (*listing.own, *listing.shown.values()) if each.file}
    folders = {
        workbench.home,
        workbench.home / "evals",
        Path.cwd(),
        *(each.parent for each in used),
    }
    files = {f for folder in folders for kind in ("*.csv", "*.json") for f in folder.glob(kind)}
    found = [
        each
        for path in sorted(files - used)
        if path.is_file()
        for each in _read_drafts(path, path.stat().st_mtime_ns, path.stat().st_size)
        if each.case.id not in listing.ids and each.case.question not in listing.sealed_questions
    ]
    return {each.key: each for each in (*list_old_saved(workbench), *found)}


def list_old_saved(workbench: Workbench) -> list[Listed]:
    """Those that an earlier release saved in a file of the workbench's own."""
    path, world = workbench.old_saved_cases, workbench.project.world
    if not path.exists() or path == world.options.extra_train:
        return []
    if any(file == path for file, _ in world.locate_cases().values()):
        return []
    return [Listed(case, path, None) for case in read_evalset(path)]


@lru_cache(maxsize=64)
def _read_drafts(path: Path, *stamp: int) -> list[Listed]:
    """Other cases may be another exam's sealed ones, so only what evalkit drafted is taken."""
    with suppress(BadInput):  # the folder holds all kinds of file
        return list(_find_drafted(path))
    return []


def _find_drafted(path: Path) -> Iterator[Listed]:
    text = read_text(path, "the drafts")
    if any(sign in text for sign in _SIGNS):
        file = CaseFile(path)
        for case, entry in zip(file.cases, file.entries, strict=True):
            if _MODEL_WRITTEN in case.tags or case.probe or "harvest" in entry:
                yield Listed(case, path, None)
