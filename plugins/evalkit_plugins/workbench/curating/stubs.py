"""Adds a stub to the project's stub file, and names such a file if the project has none."""

from typing import Any

from evalkit._util.digest import digest
from evalkit.adk.tools.policy import read_stub_file
from evalkit.core.stubs import Stubs, read_stubs, write_stubs
from evalkit.core.transcript import MISSING_STUB, Transcript
from evalkit.evalsets.editing.documents import edit_document
from evalkit.runner import tool_guard
from evalkit_plugins.workbench.curating.change import Change, find_free
from evalkit_plugins.workbench.guard import Conflict
from evalkit_plugins.workbench.project import Project


def list_unanswered(project: Project) -> list[str]:
    """The tools whose every call would end its attempt."""
    tools, cases = project.tools, list(project.cases.unsealed.values())
    unanswered = tool_guard.list_unanswered(project.inventory, tools, cases)
    return [name for name in unanswered if not tools.lists_as_live(name)]


def find_missing(transcript: Transcript) -> tuple[str, dict[str, Any]] | None:
    """The tool and the arguments of the call that ended the attempt for want of a stub."""
    if not transcript.crash or transcript.crash.type != MISSING_STUB:
        return None
    name = transcript.crash.site.removeprefix("tool ")
    calls = (call for call in transcript.tool_calls if call.name == name and not call.stubbed)
    return name, next((call.args for call in calls), {})


def stamp(stubs: Stubs, tool: str) -> str:
    return digest(write_stubs(stubs).get(tool))


def add(change: Change, tool: str, written: dict[str, Any], version: str) -> None:
    """It takes the place of one for the same calls, and goes before any that would hide it."""
    [new] = read_stubs({tool: written})[tool]
    stubs = read_stub_file(change.settings.tools)
    if stamp(stubs, tool) != version:
        raise Conflict(
            f"The stubs of {tool} were changed after this page was opened. Reload it to see them. "
            "What you typed is kept."
        )
    own = stubs.get(tool, [])
    hiding = (n for n, each in enumerate(own) if each.times is None and each.fits(new.when))
    place = next(hiding, len(own))
    replaced = place < len(own) and own[place].when == new.when

    def edit(data: Any) -> Any:
        listed = (data or {}).get(tool) or []
        is_alone = isinstance(listed, dict)
        listed = [listed] if is_alone else list(listed)
        if replaced:  # its state, its delay and any note stay
            kept = {k: v for k, v in listed[place].items() if k not in ("returns", "raises")}
            listed[place] = kept | written
        else:
            listed.insert(place, written)
        return (data or {}) | {tool: listed[0] if is_alone and replaced else listed}

    path = change.settings.tools.stubs or find_free(change.workbench.home, "tools", ".yaml")
    change.write(edit_document(path, edit))
    if not change.settings.tools.stubs:
        change.set_option("tools.stubs", path)
    change.messages.insert(
        0, f"{'Replaced the' if replaced else 'Added a'} stub of {tool} in {path.name}."
    )
