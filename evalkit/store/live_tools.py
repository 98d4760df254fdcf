"""The `tools.live` of a run's latest resume, which its manifest, written once, cannot hold."""

from pydantic import BaseModel

from evalkit._util.formats import read_run_file
from evalkit.store.folder import RunFolder
from evalkit.store.records import FORMAT

FILE = "live_tools.json"


class _LiveTools(BaseModel):
    format: int = FORMAT
    live: list[str]


def keep_live_tools(folder: RunFolder, live: list[str] | None) -> None:
    """So that the next `resume=` does not run a tool which this one has stopped."""
    if live is not None and live != folder.manifest.config.get("tools", {}).get("live"):
        folder.write(FILE, _LiveTools(live=live).model_dump_json() + "\n")


def read_live_tools(folder: RunFolder) -> list[str] | None:
    if not (path := folder.path / FILE).exists():
        return None
    refusal = f"{path} is damaged. Delete it, and give tools.live on the command line."
    return read_run_file(path, _LiveTools, "the run's tools.live", refusal=refusal).live
