"""No field that a release stored is dropped or changed on reading, whatever the kind of run."""

import json
import shutil
from pathlib import Path

import pytest

from evalkit.store.folder import MANIFEST, RESULTS, RunFolder
from evalkit.store.shared_values import SharedValues

ARCHIVES = sorted(Path(__file__).parent.glob("*.zip"))


def list_losses(stored, read, place=""):
    """The places at which `read` lacks what `stored` has. A reference need only be resolved."""
    refers = isinstance(stored, str) and stored.startswith("attachment:")
    if refers or (isinstance(stored, dict) and stored.keys() == {"shared"}):
        return [] if read and read != stored else [place]
    if isinstance(stored, list) and isinstance(read, list) and len(stored) == len(read):
        stored, read = dict(enumerate(stored)), dict(enumerate(read))
    if isinstance(stored, dict) and isinstance(read, dict):
        return [
            loss
            for key, value in stored.items()
            for loss in list_losses(value, read.get(key), f"{place}/{key}")
        ]
    return [] if stored == read else [place]


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_every_stored_field_is_read(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path)
    folders = [RunFolder(path.parent) for path in tmp_path.glob(f"*/*/{MANIFEST}")]

    assert folders
    for folder in folders:
        manifest = json.loads((folder.path / MANIFEST).read_bytes())
        assert folder.manifest.case_format == 1 + manifest.pop("extra_columns", False)
        assert list_losses(manifest, folder.manifest.model_dump(mode="json")) == []
        lines = map(json.loads, (folder.path / RESULTS).read_bytes().splitlines())
        for stored, (read, _) in zip(lines, folder.lines(SharedValues()), strict=True):
            stored.pop("attachments", None)  # the list of the line's references
            # It told only that a case came from a table, which no longer makes a difference.
            stored.get("attempt", {}).get("case", {}).pop("extra_columns", None)
            assert list_losses(stored, read.model_dump(mode="json")) == [], folder.path.name
