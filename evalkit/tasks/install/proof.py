"""Whether a `ship` still shows that the winner is better than what it would replace."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from evalkit._util.errors import BadInput
from evalkit._util.files import read_text
from evalkit._util.phrases import listed
from evalkit.adk.agents.under_test import AgentUnderTest
from evalkit.adk.agents.version import digest_instruction, digest_instructions
from evalkit.core.text_ids import TextId
from evalkit.reports.console import shortest
from evalkit.store.folder import RunFolder
from evalkit.store.install_path import Place
from evalkit.store.ledger import Ledger
from evalkit.store.locate import stored_runs
from evalkit.store.records import Instructions, Manifest
from evalkit.tasks.install.changes import text_of
from evalkit.tasks.install.live import find_changes
from evalkit.tasks.install.winner import Winner


def object_to_later_gates(winner: Winner, runs_dir: Path, place: Place) -> Iterator[str]:
    """Any verdict against the same baseline overrules a `ship`, and so does any `reject`."""
    for later in _list_later_gates(winner, runs_dir, place):
        if not (later.decision and later.objection):
            continue
        same_baseline = _digest(later.baseline) == _digest(winner.baseline)
        if same_baseline or later.decision.decision == "reject":
            yield (
                f"the same text was gated again in {shortest(later.run.path)}, and there "
                f"{later.objection} Mend that, run the gate again, and install that run."
            )
            return


def object_to_baseline(winner: Winner, place: Place, agent: AgentUnderTest | None) -> Iterator[str]:
    """What is live must be one of the two sides that the gate compared.

    `agent` is `None` if it cannot be loaded. Its texts are then taken to be those at the gate.
    """
    own = digest_instructions(agent) if agent else winner.own or {}
    sides = [own | _digest(winner.baseline), own | _digest(winner.baseline | winner.texts)]
    files = _read_installed(winner, place, [*sides[1]])
    live = own | _digest(files)
    unmatched = [[n for n in side if live.get(n, side[n]) != side[n]] for side in sides]
    names = unmatched[0] if all(unmatched) else []
    if installed := [name for name in names if name in files]:
        yield (
            f"{_describe(installed)}, as installed at {shortest(place.path)}, was not the gate's "
            "baseline, so the winner was never compared with it. Run the gate with "
            "baseline=installed, or remove a file that nothing reads."
        )
    elif names := names or _list_unreplaced(files, sides, place, agent):
        yield (
            f"{_describe(names)}, as the agent has it, was not the gate's baseline, so the winner "
            "was never compared with it. Run task=gate on the winner, without baseline=."
        )


def _list_later_gates(winner: Winner, runs_dir: Path, place: Place) -> Iterator[Winner]:
    """Those of the same texts on the same version of the agent, newest first."""
    began = winner.run.manifest.created
    for folder in reversed(stored_runs(runs_dir)):
        with suppress(BadInput, OSError):  # another run's damaged folder is no verdict
            if not _is_alike(winner, folder, place):
                continue
            other = Winner.of(folder)
            # By its end, since a gate that began earlier may have been resumed since.
            is_later = (other.ended or folder.manifest.created) > began
            if is_later and _digest(other.texts) == _digest(winner.texts):
                yield other


def _is_alike(winner: Winner, other: RunFolder, place: Place) -> bool:
    mine, theirs = winner.run.manifest, other.manifest
    if mine.id == theirs.id or not other.has_consulted_test() or _name(mine) != _name(theirs):
        return False
    then, later = mine.agent_version, theirs.agent_version
    return not (then and later and find_changes(winner, then, later, place))


def _name(manifest: Manifest) -> tuple[str | None, bool, set[str]]:
    models = {each.name for each in manifest.models if each.role == "agent"}
    return manifest.agent, manifest.simulated, models


def _read_installed(winner: Winner, place: Place, names: list[str]) -> Instructions:
    """An empty file, as a rollback may leave, stands for the agent's own text."""
    found = {}
    for name in winner.texts if place.file else names:
        with suppress(BadInput):
            found[name] = read_text(place.locate(name), "the instruction").strip()
    return {name: text for name, text in found.items() if text}


def _list_unreplaced(
    files: Instructions, sides: list[dict[str, str]], place: Place, agent: AgentUnderTest | None
) -> list[str]:
    """Texts that an agent has in place of its file, and that no gate or install has dealt with."""
    if not (agent and agent.folder):  # a world's agent loads no file
        return []
    ledger = Ledger(place.folder)
    replaced = {
        (change.agent, digest_instruction(text_of(ledger, change.own)))
        for entry in ledger.active_installs().values()
        for change in entry.changes
    }
    return [
        name
        for name, mark in _digest(agent.list_texts()).items()
        if name in files and (name, mark) not in replaced and all(s[name] != mark for s in sides)
    ]


def _digest(texts: Instructions) -> dict[str, str]:
    return {name: digest_instruction(text) for name, text in texts.items()}


def _describe(names: list[str]) -> str:
    return listed([TextId.parse(name).describe() for name in names], 5)
