"""Earlier teachings, which decide what labels are still unseen."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from evalkit._util.errors import BadInput
from evalkit.store.folder import RunFolder
from evalkit.store.locate import stored_runs
from evalkit.tasks.calibrate.teaching_record import Teaching


def read_teachings(runs_dir: Path, but: RunFolder | None = None) -> Iterator[Teaching]:
    for folder in stored_runs(runs_dir):
        with suppress(BadInput, ValidationError):  # a damaged run shows nothing
            teaches = folder.manifest.config.get("calibrate", {}).get("teach")
            is_other = not but or folder.manifest.id != but.manifest.id
            if teaches and is_other and (found := folder.history().read(Teaching)):
                yield found


def find_seen(teachings: Sequence[Teaching], rubric: Mapping[str, str]) -> set[str]:
    """The cases from which this rubric was written, or one that it descends from."""
    others = [each for each in teachings if each.new_rubric != rubric]
    sources = (each for each in teachings if each.new_rubric == rubric)
    return {c for each in sources for c in (*each.taught_on, *find_seen(others, each.old_rubric))}


def count_tries(teachings: Sequence[Teaching], now: Teaching) -> int:
    """The other rewrites of the same rubric that were tested on any of these held-out cases."""
    rivals = (each for each in teachings if each.agreement and each.old_rubric == now.old_rubric)
    return sum(not set(each.held_out).isdisjoint(now.held_out) for each in rivals)
